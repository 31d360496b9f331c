"""Acoustic features from the lower layers of a frozen Whisper encoder, run without padding."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from ray_ser.errors import UsageError
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.checkpoint import load_whisper
from ray_ser.pretrained.sequences import Sequences, grouped
from ray_ser.pretrained.whisper_encoder import WhisperEncoder, frames_of
from ray_ser.records import SAMPLE_RATE, Waveform

# Longer speech is averaged over pieces as long as training clips, so that length cannot pass for emotion.
PIECE_SAMPLES = int(3.5 * SAMPLE_RATE)


class EncoderFeatures:
    def __init__(
        self, name: str, depth: int | None, pooled: Sequence[int] | None, arithmetic: Arithmetic
    ) -> None:
        source = load_whisper(name)
        layers = source.config["encoder_layers"]
        depth = depth or max(1, round(2 * layers / 3))
        if depth > layers:
            raise UsageError(f"the encoder {name} has {layers} layers, so its depth cannot be {depth}")
        self._encoder = WhisperEncoder(source, arithmetic, depth)
        self._pooled = set(pooled or (round(depth * share) for share in (0.5, 0.75, 1)))

    @torch.inference_mode()
    def __call__(self, waveforms: Sequence[Waveform]) -> list[np.ndarray]:
        """A single row for each whole waveform."""
        divided = [np.array_split(own, max(1, -(-len(own) // PIECE_SAMPLES))) for own in waveforms]
        groups = grouped(chain(*divided), frames_of, self._encoder.arithmetic.frames_at_once)
        rows = (row for group in groups for row in self._pool(group).cpu())
        return [torch.stack([next(rows) for _ in pieces]).mean(0, keepdim=True).numpy() for pieces in divided]

    def _pool(self, pieces: Sequence[Waveform]) -> Tensor:
        embedded = self._encoder.embed(pieces)
        lengths = list(map(len, embedded))
        states = torch.cat([own + self._encoder.positions[: len(own)] for own in embedded])
        sequences, blocks = Sequences(lengths, states.new_zeros(len(states))), self._encoder.blocks

        def pool(statistic: Callable[[Tensor, int], Tensor], values: Tensor) -> Tensor:
            return torch.stack([statistic(own, 0) for own in values.split(lengths)])

        statistics: list[Tensor] = []
        for number, block in enumerate(blocks, 1):
            states = block.attend(states, sequences)
            neurons = block.neurons(states)
            if number in self._pooled:
                # The last product is linear, so its mean needs only one row.
                firing = pool(torch.mean, neurons)
                mean = block.narrow(firing, pool(torch.mean, states))
                # Feed-forward neurons fire on few frames, so they lose less to pooling than the states do.
                statistics += mean, firing, pool(torch.amax, neurons)
            if number < len(blocks):
                states = block.narrow(neurons, states)
        return torch.cat(statistics, 1).float()
