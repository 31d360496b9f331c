"""Acoustic features from the lower layers of a frozen Whisper encoder, run without padding."""

from collections.abc import Sequence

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
    def __init__(
        self, name: str, depth: int | None, pooled: Sequence[int] | None, arithmetic: Arithmetic
    ) -> None:
        source = load_whisper(name).model.encoder
        layers = len(source.layers)
        depth = depth or max(1, round(2 * layers / 3))
        if depth > layers:
            raise UsageError(f"the encoder {name} has {layers} layers, so its depth cannot be {depth}")
        self._encoder = WhisperEncoder(source, arithmetic, depth)
        self._pooled = set(pooled or (round(depth * share) for share in (0.5, 0.75, 1)))

    @torch.inference_mode()
    def __call__(self, waveform: Waveform) -> np.ndarray:
        """A single row for the whole waveform."""
        pieces = np.array_split(waveform, max(1, -(-len(waveform) // PIECE_SAMPLES)))
        return torch.stack([self._pool(piece) for piece in pieces]).mean(0, keepdim=True).cpu().numpy()

    def _pool(self, waveform: Waveform) -> Tensor:
        frames = self._encoder.embed(waveform)
        layers = self._encoder.layers(frames + self._encoder.positions[: len(frames)])
        # Feed-forward neurons fire on few frames, so they lose less to pooling than the states do.
        return torch.cat(
            [
                statistic.float()
                for number, (states, neurons) in enumerate(layers, 1)
                if number in self._pooled
                for statistic in (states.mean(0), neurons.mean(0), neurons.amax(0))
            ]
        )
