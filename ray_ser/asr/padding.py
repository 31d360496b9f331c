"""Encodes windows with a few frames in place of the silence up to 30 s, and half as many for their speech."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ray_ser.asr.packing import Window
from ray_ser.pretrained.sequences import Sequences, grouped
from ray_ser.pretrained.whisper_encoder import FRAME_SAMPLES, WINDOW_FRAMES, WhisperEncoder

WHOLE_FRAMES, LONGEST_STRETCH = 12, 64
AFTER_SPEECH, BEFORE_END = 0.2, 0.35
"""How long a stretch may be, for its distance from each."""
SINKS = 16


@dataclass(frozen=True)
class Layout:
    whole: int
    """The frames of speech, and a few more."""
    positions: Tensor
    """Of the frames that stand for the rest."""
    bias: Tensor
    """For every frame, the logarithm of how many it stands for."""
    last_bias: Tensor
    """The same for the upper layers and the decoder, where one frame stands for several whole ones."""

    def __len__(self) -> int:
        return len(self.bias)


class Padding:
    """Whisper needs to see that silence fills the rest of its window, but not every frame of that silence.

    One frame stands for each stretch of them, and draws as much attention as they would together, in the
    encoder and in the decoder. With less, short texts are said twice. Stretches grow with their distance
    from the speech and from the window's end.

    At a few fixed positions the encoder turns silence into huge states, on which spare attention rests.
    These sinks stand for themselves: a window that has none of them can end its text after a word or two.

    In the upper layers, one frame likewise stands for each two of speech. If `exact`, every frame is kept.
    """

    def __init__(self, encoder: WhisperEncoder, exact: bool = False) -> None:
        self._encoder = encoder
        self._longest, self.stride = (1, 1) if exact else (LONGEST_STRETCH, 2)
        self._sinks = _strongest_sinks_first(encoder)

    def lay_out(self, window: Window) -> Layout:
        edges = [min(WINDOW_FRAMES, window.frames + -window.frames % self.stride + WHOLE_FRAMES)]
        while left := WINDOW_FRAMES - edges[-1]:
            allowed = min(AFTER_SPEECH * (edges[-1] - window.frames), BEFORE_END * left)
            edges.append(edges[-1] + max(1, min(int(allowed), self._longest)))
        bounds, sinks = np.array(edges), self._sinks[self._sinks >= edges[0]][:SINKS]
        positions = np.concatenate([(bounds[:-1] + bounds[1:]) // 2, sinks])
        counts = np.diff(bounds) - np.diff(np.searchsorted(np.sort(sinks), bounds))
        counts = np.concatenate([counts, np.ones_like(sinks)])
        rest = torch.from_numpy(counts[counts > 0]).log()
        biases = (F.pad(rest, (edges[0] // each, 0), value=math.log(each)) for each in (1, self.stride))
        return Layout(edges[0], torch.from_numpy(positions[counts > 0]), *biases)

    def encode(self, windows: Sequence[Window], layouts: Sequence[Layout]) -> Iterator[Tensor]:
        """The states of as many windows at a time as suits the machine, end to end."""
        encoder, laid_out = self._encoder, zip(windows, layouts, strict=True)
        for group in grouped(laid_out, lambda pair: len(pair[1]), encoder.arithmetic.frames_at_once):
            heard = encoder.embed([window.waveform(layout.whole) for window, layout in group])
            parts = []
            for frames, (_, layout) in zip(heard, group, strict=True):
                parts.append(frames + encoder.positions[: len(frames)])
                parts.append(_silence(frames) + encoder.positions[layout.positions])
            states = torch.cat(parts)
            lower, upper = (
                Sequences(list(map(len, biases)), torch.cat(biases).to(states))
                for biases in zip(*((layout.bias, layout.last_bias) for _, layout in group), strict=True)
            )
            for output in encoder.layers(states, lower, upper):
                states = output
            yield states


def _silence(frames: Tensor) -> Tensor:
    """The last two frames feel the convolutions' own padding."""
    return frames[-3]


@torch.inference_mode()
def _strongest_sinks_first(encoder: WhisperEncoder) -> np.ndarray:
    """Every position, by the size of its state in a silent window. Sinks form in the middle layers."""
    [frames] = encoder.embed([np.zeros(WHOLE_FRAMES * FRAME_SAMPLES, np.float32)])
    states = _silence(frames) + encoder.positions
    layers = encoder.layers(states, Sequences([len(states)], states.new_zeros(len(states))))
    states = next(islice(layers, math.ceil(2 * len(encoder.blocks) / 3) - 1, None))
    return states.float().norm(dim=1).argsort(descending=True, stable=True).cpu().numpy()
