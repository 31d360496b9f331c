"""Decode a few seconds from anywhere in a file, by its timestamps, without decoding what comes before."""

import functools
import itertools
import math
from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np
import soxr
from av.container import InputContainer

from ray_ser.audio.formats import check_layout
from ray_ser.audio.resample import Block
from ray_ser.errors import RecordingError
from ray_ser.records import SAMPLE_RATE

RUN_UP_S = 1
"""A codec and the resampler both need some sound before the part that is wanted."""
JITTER_S = 0.03
"""Some containers round their timestamps. A frame this close to the last one follows on from it."""


class Track:
    """Timestamps can be wrong. Compare `end_s` with the length of a whole decoding before trusting them."""

    def __init__(self, container: InputContainer) -> None:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise RecordingError("decode", "not_audio", "the file has no audio track that can be decoded")
        self._container, self._stream = container, container.streams.audio[0]
        context = self._stream.codec_context
        self._rate, self._layout = context.sample_rate, context.layout
        self.channels = self._layout.nb_channels
        check_layout(self._rate, self.channels)
        self._tick_s = float(self._stream.time_base or 1)
        self._origin_s, self._first_byte, self._byte_s, self._seek_scale = 0.0, 0, 0.0, 1.0
        packets = container.demux(self._stream)
        first = next(packets)
        if container.format.name == "wav" and context.name.startswith("adpcm") and first.size:
            # FFmpeg seeks by the header's bytes a second, which these round or get wrong. So count bytes.
            self._first_byte = first.pos or 0
            self._byte_s = (first.duration or 0) * self._tick_s / first.size
            self._seek_scale = 8 / ((self._byte_s * (self._stream.codec_context.bit_rate or 0)) or 8)
        self._origin_s = next(self._blocks(itertools.chain([first], packets)), (0.0,))[0]

    def end_s(self, expected_s: float) -> float:
        """Where the sound ends, or some time past `expected_s` if it goes on."""
        end_s = 0.0
        for near_s in (expected_s, (self._container.duration or 0) / av.time_base):
            for start_s, block in self._blocks_from(near_s - RUN_UP_S):
                end_s = start_s + len(block) / self._rate
                if end_s > expected_s + RUN_UP_S:
                    break
            if end_s:
                break
        return end_s

    def read(self, start: int, stop: int) -> Block:
        """Samples `start` to `stop` at SAMPLE_RATE, with silence where the file has none."""
        # On whole seconds, the two rates' samples line up, and so pieces join without a click.
        first_s, last_s = max(0, start // SAMPLE_RATE - RUN_UP_S), math.ceil(stop / SAMPLE_RATE) + RUN_UP_S
        native = np.zeros(((last_s - first_s) * self._rate, self.channels), np.float32)
        follows = None
        for start_s, block in self._blocks_from(first_s):
            at = round((start_s - first_s) * self._rate)
            if follows is not None and abs(at - follows) < JITTER_S * self._rate:
                at = follows
            if at >= len(native):
                break
            follows = at + len(block)
            if follows > 0:
                native[max(at, 0) : follows] = block[max(-at, 0) : len(native) - at]
        offset = first_s * SAMPLE_RATE
        return soxr.resample(np.nan_to_num(native), self._rate, SAMPLE_RATE)[start - offset : stop - offset]

    def _blocks_from(self, time_s: float) -> Iterator[tuple[float, Block]]:
        tick = round((max(time_s, 0) * self._seek_scale + self._origin_s) / self._tick_s)
        try:
            self._container.seek(tick, stream=self._stream)
        except av.FFmpegError:
            # Some demuxers refuse a time past the end.
            return iter(())
        return self._blocks(self._container.demux(self._stream))

    def _blocks(self, packets: Iterator[av.Packet]) -> Iterator[tuple[float, Block]]:
        """Each frame's start and samples. A packet that does not decode is silence, as in scoring."""
        converter = functools.cache(lambda *_shape: av.AudioResampler("flt", self._layout, self._rate))
        time_s = None
        # Scoring stopped at the same damage.
        with suppress(av.FFmpegError, IndexError):
            for packet in packets:
                try:
                    frames = self._stream.codec_context.decode(packet)
                except av.FFmpegError:
                    if packet.pts is not None and packet.duration:
                        silence = np.zeros(
                            (round(packet.duration * self._tick_s * self._rate), self.channels)
                        )
                        yield packet.pts * self._tick_s - self._origin_s, silence.astype(np.float32)
                    continue
                for frame in frames:
                    if self._byte_s and packet.pos is not None:
                        time_s = (packet.pos - self._first_byte) * self._byte_s
                    elif frame.pts is not None:
                        time_s = frame.pts * self._tick_s - self._origin_s
                    elif time_s is None:
                        continue
                    frame.pts = None
                    for packed in converter(frame.format.name, frame.layout.name, frame.rate).resample(frame):
                        yield time_s, np.asarray(packed.to_ndarray(), np.float32).reshape(packed.samples, -1)
                        time_s += packed.samples / self._rate
