"""Whisper's audio encoder, for sequences of any length up to 30 s."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.checkpoint import Checkpoint
from ray_ser.pretrained.sequences import Sequences
from ray_ser.pretrained.whisper_blocks import Block
from ray_ser.records import SAMPLE_RATE, Waveform

FFT_SAMPLES = 400
HOP_SAMPLES = 160
FRAME_SAMPLES = 2 * HOP_SAMPLES
FRAME_S = FRAME_SAMPLES / SAMPLE_RATE
WINDOW_FRAMES = 1500
PAIRING_DEPTH, LOWEST_PAIRING = 2 / 3, 4
"""A share of the layers, and a number. Below either, noisy speech needs each frame on its own."""


@cache
def _mel_filters(bands: int) -> Tensor:
    """Slaney's triangles [bins, bands]. A library for them would be a seventh of a worker's imports."""
    # The scale is linear up to 15 mels, which is 1,000 Hz. Each 27 more multiply that by 6.4.
    mels = np.linspace(0, 15 + 27 * np.log(SAMPLE_RATE / 2000) / np.log(6.4), bands + 2)
    corners = np.where(mels < 15, 1000 * mels / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(FFT_SAMPLES, 1 / SAMPLE_RATE)
    threes = np.lib.stride_tricks.sliding_window_view(corners, 3)
    filters = [np.interp(hertz, own, (0, 2 / (own[2] - own[0]), 0)) for own in threes]
    return torch.from_numpy(np.stack(filters, 1)).float()


def frames_of(waveform: Waveform) -> int:
    return max(2, -(-len(waveform) // FRAME_SAMPLES))


def log_mel(waveform: Waveform, bands: int) -> Tensor:
    """Whisper's input, [time, bands], for a waveform padded to a whole number of frames."""
    samples = F.pad(torch.tensor(waveform), (0, frames_of(waveform) * FRAME_SAMPLES - len(waveform)))
    window = torch.hann_window(FFT_SAMPLES)
    spectrum = torch.stft(samples, FFT_SAMPLES, HOP_SAMPLES, window=window, return_complex=True).T[:-1]
    power = spectrum.real.square() + spectrum.imag.square()
    levels = (power @ _mel_filters(bands)).clamp_min_(1e-10).log10_()
    return (levels.clamp_min_(levels.max() - 8) + 4) / 4


class EncoderBlock(Block):
    def __init__(self, source: Checkpoint, heads: int, arithmetic: Arithmetic) -> None:
        super().__init__(source, heads, arithmetic)
        self._arithmetic = arithmetic

    def attend(self, states: Tensor, sequences: Sequences) -> Tensor:
        return self.merge(self._arithmetic.attention(self.qkv(states), sequences), states)


class WhisperEncoder:
    def __init__(self, whisper: Checkpoint, arithmetic: Arithmetic, depth: int | None = None) -> None:
        source, config = whisper / "encoder", whisper.config
        self.arithmetic = arithmetic
        self.bands: int = config["num_mel_bins"]
        # The convolutions run as linear layers over unfolded frames. The first stays in floating
        # point: it is cheap, and every later layer would inherit its rounding.
        self._conv1 = arithmetic.unrounded_gelu(source["conv1.weight"].mT.flatten(1), source["conv1.bias"])
        self._conv2 = arithmetic.linear(source["conv2.weight"].mT.flatten(1), source["conv2.bias"], gelu=True)
        self.positions = arithmetic.place(source["embed_positions.weight"].clone())
        self.blocks = [
            EncoderBlock(source / f"layers.{number}", config["encoder_attention_heads"], arithmetic)
            for number in range(depth or config["encoder_layers"])
        ]

    def embed(self, waveforms: Sequence[Waveform]) -> list[Tensor]:
        """For each waveform, one vector per frame, without its position."""
        # Two steps of padding lie before each waveform's, which makes a frame that is then dropped.
        mels = [F.pad(log_mel(waveform, self.bands), (0, 0, 2, 0)) for waveform in waveforms]
        frames = [len(mel) // 2 for mel in mels]
        hidden = self._conv1(_threes(self.arithmetic.place(F.pad(torch.cat(mels), (0, 0, 2, 1))), 1))
        hidden[2 * torch.tensor([0, *frames[:-1]]).cumsum(0) + 2] = 0
        return [own[1:] for own in self._conv2(_threes(hidden, 2)).split(frames)]

    def layers(
        self, states: Tensor, sequences: Sequences, paired: Sequences | None = None
    ) -> Iterator[Tensor]:
        """Each layer's output. The last norm is left to the decoder.

        The upper layers see the `paired` sequences, if there are any.
        """
        pairing = min(len(self.blocks), max(LOWEST_PAIRING, math.ceil(PAIRING_DEPTH * len(self.blocks))))
        for number, block in enumerate(self.blocks, 1):
            states = block.attend(states, sequences)
            if paired and number == pairing:
                states, sequences = sequences.pair_up(states, paired), paired
            states = block.feed_forward(states)
            yield states


def _threes(steps: Tensor, stride: int) -> Tensor:
    """What a convolution of three taps sees, as overlapping rows."""
    return steps.flatten().unfold(0, 3 * steps.shape[1], stride * steps.shape[1])
