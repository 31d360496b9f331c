"""A scored recording's sound, read from anywhere in it."""

import threading
import weakref
from contextlib import ExitStack, suppress
from typing import BinaryIO, cast

import av
import numpy as np

from ray_ser.audio.containers import open_container
from ray_ser.audio.decode import Decoder
from ray_ser.audio.formats import parse_raw_format
from ray_ser.audio.resample import Block
from ray_ser.audio.seeking import Track
from ray_ser.errors import RecordingError
from ray_ser.inputs.decoding import decode_stored
from ray_ser.inputs.stored import open_stored
from ray_ser.records import SAMPLE_RATE, Audio, AudioInfo, Waveform

SAME_END_S = 0.05
"""Far less than the margin of silence around a masked word."""


class Sound:
    """Raises RecordingError if the recording is gone, or is not the one that was scored."""

    def __init__(self, source: str, info: AudioInfo, raw_format: str | None) -> None:
        self.info, duration_s = info, info.duration_s
        self.samples = round(duration_s * SAMPLE_RATE)
        self._turn = threading.Lock()
        self._tracks: list[Track] = []
        self._whole: Audio | None = None
        held = ExitStack()
        # A response may still be reading when the cache lets go of this.
        weakref.finalize(self, held.close)
        files = held.enter_context(open_stored(source))
        raw = parse_raw_format(raw_format) if raw_format else None
        with suppress(RecordingError, av.FFmpegError):
            opened = (open_container(cast(BinaryIO, file), name, raw) for file, name in files)
            self._tracks = [Track(held.enter_context(each)[0]) for each in opened]
        # If the timestamps lead to the end that scoring counted, they lead to the masked words too.
        end_s = max((track.end_s(duration_s) for track in self._tracks), default=np.inf)
        if abs(end_s - duration_s) > SAME_END_S:
            held.close()
            with Decoder(raw_format) as decoder:
                self._whole = held.enter_context(decode_stored(source, decoder))
            end_s = self._whole.info.duration_s
        if abs(end_s - duration_s) > SAME_END_S or self.block(0, 1).shape[1] != info.channels:
            raise RecordingError("read", "changed", "the recording has changed since it was scored")

    def read(self, channel: int, start: int, stop: int) -> Waveform:
        return self.block(start, stop)[:, channel].copy()

    def block(self, start: int, stop: int) -> Block:
        """Every channel, with silence past the end."""
        if whole := self._whole:
            block = np.stack([whole.read(channel, start, stop) for channel in range(whole.info.channels)], 1)
            return np.pad(block, ((0, stop - start - len(block)), (0, 0)))
        with self._turn:
            blocks = [track.read(start, stop) for track in self._tracks]
        if len(blocks) == 1:
            return blocks[0]
        # One side's file may have a second channel that is silent, or the same.
        return np.stack([block[:, np.square(block).sum(0).argmax()] for block in blocks], 1)
