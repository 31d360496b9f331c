"""Encodes windows with a few frames in place of the silence that would fill them up to 30 s."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ray_ser.asr.packing import Window
from ray_ser.pretrained.sequences import Sequences, grouped
from ray_ser.pretrained.whisper_encoder import WINDOW_FRAMES, WhisperEncoder

WHOLE_FRAMES = 12


@dataclass(frozen=True)
class Padding:
    """Whisper needs to see that silence fills the rest of its window, but not every frame of that silence.

    One frame stands for each stretch of them, and draws as much attention as they would together, in the
    encoder and in the decoder. With less, short texts are said twice. Stretches grow with their distance
    from the speech and from the window's end.
    """

    longest: int = 64
    after_speech: float = 0.2
    before_end: float = 0.35

    def edges(self, window: Window) -> list[int]:
        """Where each stretch of the padding starts, and then the end. Frames before the first are whole."""
        edges = [min(WINDOW_FRAMES, window.frames + WHOLE_FRAMES)]
        while left := WINDOW_FRAMES - edges[-1]:
            allowed = min(self.after_speech * (edges[-1] - window.frames), self.before_end * left)
            edges.append(edges[-1] + max(1, min(int(allowed), self.longest)))
        return edges

    def bias(self, window: Window) -> Tensor:
        """For each frame, the logarithm of how many it stands for."""
        edges = self.edges(window)
        return F.pad(torch.tensor(edges).diff().log(), (edges[0], 0))

    def length(self, window: Window) -> int:
        edges = self.edges(window)
        return edges[0] + len(edges) - 1


def encode(encoder: WhisperEncoder, windows: Sequence[Window], padding: Padding) -> Iterator[Tensor]:
    """The states of as many windows at a time as suits the machine, end to end."""
    for group in grouped(windows, padding.length, encoder.arithmetic.frames_at_once):
        edges = [torch.tensor(padding.edges(window)) for window in group]
        heard = encoder.embed(
            [window.waveform(int(own[0])) for window, own in zip(group, edges, strict=True)]
        )
        parts = []
        for frames, own in zip(heard, edges, strict=True):
            silence = frames[-3]  # The last two frames feel the convolutions' own padding.
            parts.append(frames + encoder.positions[: len(frames)])
            parts.append(silence + encoder.positions[(own[:-1] + own[1:]) // 2])
        states = torch.cat(parts)
        bias = torch.cat(list(map(padding.bias, group))).to(states)
        for output, _ in encoder.layers(states, Sequences(list(map(padding.length, group)), bias)):
            states = output
        yield states
