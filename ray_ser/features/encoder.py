"""Acoustic features from the lower layers of a frozen Whisper encoder, run without padding."""

import numpy as np
import torch
from torch import Tensor

from ray_ser.errors import UsageError
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.whisper_checkpoint import load_whisper
from ray_ser.pretrained.whisper_encoder import WhisperEncoder
from ray_ser.records import SAMPLE_RATE, Waveform

# Longer speech is averaged over pieces as long as training clips, so that length cannot pass for emotion.
PIECE_SAMPLES = int(3.5 * SAMPLE_RATE)


class EncoderFeatures:
    def __init__(self, name: str, depth: int | None, arithmetic: Arithmetic) -> None:
        source = load_whisper(name).model.encoder
        layers = len(source.layers)
        self._depth = depth or max(1, round(2 * layers / 3))
        if self._depth > layers:
            raise UsageError(f"the encoder {name} has {layers} layers, so its depth cannot be {depth}")
        self._encoder = WhisperEncoder(source, arithmetic, self._depth)
        self._pooled = {round(self._depth * share) for share in (0.5, 0.75, 1)}

    @torch.inference_mode()
    def __call__(self, waveform: Waveform) -> np.ndarray:
        """A single row for the whole waveform."""
        pieces = np.array_split(waveform, max(1, -(-len(waveform) // PIECE_SAMPLES)))
        return torch.stack([self._pool(piece) for piece in pieces]).mean(0, keepdim=True).cpu().numpy()

    def _pool(self, waveform: Waveform) -> Tensor:
        frames = self._encoder.embed(waveform)
        states, statistics = frames + self._encoder.positions[: len(frames)], []
        for number, block in enumerate(self._encoder.blocks, 1):
            states = self._encoder.attend(block, states)
            neurons = block.neurons(states)
            if number == self._depth:  # Only the mean is wanted, and what is left of the layer is linear.
                states = block.narrow(neurons.mean(0, keepdim=True)) + states.mean(0)
            else:
                states = block.narrow(neurons).add_(states)
            if number in self._pooled:
                # Feed-forward neurons fire on few frames, so they lose less to pooling than the states do.
                statistics += [states.mean(0), neurons.mean(0), neurons.amax(0)]
        return torch.cat(statistics).float()
