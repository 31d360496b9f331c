"""Packs short utterances into Whisper's 30 s windows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ray_ser.asr.language import CallLanguage
from ray_ser.asr.transcriber import Utterance
from ray_ser.pretrained.whisper_encoder import FRAME_SAMPLES, WINDOW_FRAMES
from ray_ser.records import Waveform

GAP_FRAMES = 8
PACKED_FRAMES = 1000
"""Attention costs the square of a window's length, so past 20 s a new window is cheaper."""
BATCH_FRAMES = 21_000
"""It bounds the decoder's memory. Each step reads all of its weights, however few windows share it."""


@dataclass
class Window:
    """Utterances of one voice, so that no word can land in another speaker's rows."""

    utterances: list[Utterance] = field(default_factory=list)
    extents: list[tuple[int, int]] = field(default_factory=list)
    """Each utterance's first frame and the frame after its last."""

    @property
    def frames(self) -> int:
        return self.extents[-1][1] if self.extents else 0

    @property
    def language(self) -> CallLanguage | None:
        return self.utterances[0].language

    @property
    def sample(self) -> bool:
        return self.utterances[0].sample

    def add(self, utterance: Utterance) -> bool:
        """Adds the utterance, unless it belongs in a new window."""
        first = self.frames + GAP_FRAMES if self.utterances else 0
        last = first + max(1, -(-len(utterance.waveform) // FRAME_SAMPLES))
        if self.utterances and (last > PACKED_FRAMES or utterance.voice != self.utterances[0].voice):
            return False
        self.utterances.append(utterance)
        self.extents.append((first, min(last, WINDOW_FRAMES)))
        return True

    def waveform(self, frames: int) -> Waveform:
        samples = np.zeros(frames * FRAME_SAMPLES, np.float32)
        for utterance, (first, last) in zip(self.utterances, self.extents, strict=True):
            part = utterance.waveform[: (last - first) * FRAME_SAMPLES]
            samples[first * FRAME_SAMPLES :][: len(part)] = part
        return samples


def pack(utterances: Iterable[Utterance]) -> Iterator[Window]:
    window = Window()
    for utterance in utterances:
        if not window.add(utterance):
            yield window
            window = Window()
            window.add(utterance)
    if window.utterances:
        yield window


def batches(windows: Iterable[Window], size: int) -> Iterator[list[Window]]:
    """A batch grows past its size, or BATCH_FRAMES, only to keep a call's sample together."""
    batch: list[Window] = []
    for window in windows:
        is_full = len(batch) >= size or sum(own.frames for own in batch) >= BATCH_FRAMES
        if is_full and not (window.sample and window.language is batch[-1].language):
            yield batch
            batch = []
        batch.append(window)
    if batch:
        yield batch
