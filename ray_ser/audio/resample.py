"""Turn blocks of samples at any rate into checked samples at SAMPLE_RATE."""

from collections.abc import Callable

import numpy as np
import soxr
from numpy.typing import NDArray

from ray_ser.audio.channels import ChannelComparison
from ray_ser.audio.formats import check_layout, check_length
from ray_ser.errors import RecordingError
from ray_ser.records import SAMPLE_RATE, AudioInfo

Block = NDArray[np.float32]
"""Samples shaped (time, channel), full scale at 1."""
Sink = Callable[[Block], object]

MAX_AMPLITUDE = 4096.0
"""Past this, the bytes are not float samples at this scale. A valid Opus stream can spike to 1,000."""
CLIP_AMPLITUDE = 2.0
"""Float files may pass full scale a little. A spike past this is cut off."""


class Resampler:
    """Passes a recording to `sink` piece by piece, and describes it at the end."""

    def __init__(self, sample_rate: int, channels: int, sink: Sink) -> None:
        check_layout(sample_rate, channels)
        self._first_rate = sample_rate
        self._channels = channels
        self._sink = sink
        self._comparison = ChannelComparison(channels)
        self._earlier_s = 0.0
        self._start(sample_rate)

    @property
    def duration_s(self) -> float:
        return self._earlier_s + self._taken / self._rate

    def add(self, block: Block, sample_rate: int) -> None:
        # Written this way round, the comparison fails for NaN too.
        if not (peak := np.abs(block).max(initial=0)) <= MAX_AMPLITUDE:
            message = "the audio has samples that are NaN, infinite or far past full scale"
            raise RecordingError("decode", "invalid_samples", message)
        if peak > CLIP_AMPLITUDE:
            block = block.clip(-CLIP_AMPLITUDE, CLIP_AMPLITUDE)
        if sample_rate != self._rate:
            check_layout(sample_rate, self._channels)
            self._flush()
            self._earlier_s = self.duration_s
            self._start(sample_rate)
        self._taken += len(block)
        check_length(self.duration_s, self._channels)
        self._emit(block if sample_rate == SAMPLE_RATE else self._stream.resample_chunk(block))

    def finish(self, codec: str, truncated: bool = False) -> AudioInfo:
        self._flush()
        if not self.duration_s:
            raise RecordingError("decode", "empty", "the recording has no samples")
        distinct = self._comparison.distinct()
        return AudioInfo(self.duration_s, self._channels, self._first_rate, codec, distinct, truncated)

    def _start(self, sample_rate: int) -> None:
        self._rate = sample_rate
        self._taken = 0
        self._stream = soxr.ResampleStream(sample_rate, SAMPLE_RATE, self._channels, dtype="float32")

    def _flush(self) -> None:
        self._emit(self._stream.resample_chunk(np.empty((0, self._channels), np.float32), last=True))

    def _emit(self, block: Block) -> None:
        self._comparison.add(block)
        self._sink(np.ascontiguousarray(block))
