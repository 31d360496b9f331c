"""Whisper's audio encoder, for sequences of any length up to 30 s."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers.audio_utils import mel_filter_bank

from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.whisper_blocks import Block, Norm
from ray_ser.records import SAMPLE_RATE, Waveform

FFT_SAMPLES = 400
HOP_SAMPLES = 160
FRAME_SAMPLES = 2 * HOP_SAMPLES
FRAME_S = FRAME_SAMPLES / SAMPLE_RATE
WINDOW_FRAMES = 1500


@cache
def _mel_filters(bands: int) -> Tensor:
    filters = mel_filter_bank(
        FFT_SAMPLES // 2 + 1, bands, 0, SAMPLE_RATE / 2, SAMPLE_RATE, "slaney", "slaney"
    )
    return torch.from_numpy(filters).float()


def log_mel(waveform: Waveform, bands: int) -> Tensor:
    """Whisper's input, [time, bands], for a waveform padded to a whole number of frames."""
    frames = max(2, -(-len(waveform) // FRAME_SAMPLES))
    samples = F.pad(torch.tensor(waveform), (0, frames * FRAME_SAMPLES - len(waveform)))
    window = torch.hann_window(FFT_SAMPLES)
    spectrum = torch.stft(samples, FFT_SAMPLES, HOP_SAMPLES, window=window, return_complex=True).T[:-1]
    power = spectrum.real.square() + spectrum.imag.square()
    levels = (power @ _mel_filters(bands)).clamp_min_(1e-10).log10_()
    return (levels.clamp_min_(levels.max() - 8) + 4) / 4


class WhisperEncoder:
    def __init__(self, source: Any, arithmetic: Arithmetic, depth: int | None = None) -> None:
        self.arithmetic = arithmetic
        self.bands: int = source.conv1.in_channels
        # The convolutions run as linear layers over unfolded frames. The first stays in floating
        # point: it is cheap, and every later layer would inherit its rounding.
        self._conv1 = arithmetic.place(source.conv1.weight.flatten(1).clone())
        self._conv1_bias = arithmetic.place(source.conv1.bias.clone())
        self._conv2 = arithmetic.linear(source.conv2.weight.mT.flatten(1), source.conv2.bias)
        self.positions = arithmetic.place(source.embed_positions.weight.clone())
        self.blocks = [Block(layer, arithmetic) for layer in source.layers[:depth]]
        self._norm = Norm(source.layer_norm, arithmetic)

    def embed(self, waveform: Waveform) -> Tensor:
        """One vector per frame, without its position."""
        mel = F.pad(self.arithmetic.place(log_mel(waveform, self.bands)), (0, 0, 1, 1))
        hidden = F.gelu(F.linear(mel.unfold(0, 3, 1).flatten(1), self._conv1, self._conv1_bias))
        return F.gelu(self._conv2(F.pad(hidden, (0, 0, 1, 1)).unfold(0, 3, 2).mT.flatten(1)))

    def layers(self, states: Tensor, bias: Tensor | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        """Each layer's output and hidden activations."""
        for block in self.blocks:
            queries, keys, values = block.qkv(states)
            mixed = self.arithmetic.attention(queries, keys, values, bias)
            states = block.merge(mixed.flatten(1)).add_(states)
            neurons = block.neurons(states)
            states = block.narrow(neurons).add_(states)
            yield states, neurons

    def encode(self, states: Tensor, bias: Tensor | None = None) -> Tensor:
        for output, _ in self.layers(states, bias):
            states = output
        return self._norm(states)
