"""Decode one open file with FFmpeg, a few seconds at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from ray_ser.audio import formats
from ray_ser.audio.containers import open_container
from ray_ser.audio.formats import RawFormat
from ray_ser.audio.headers import Header, is_mp3_filler, is_partial_mp3_frame
from ray_ser.audio.resample import Block, Resampler, Sink
from ray_ser.errors import RecordingError
from ray_ser.records import AudioInfo

BLOCK_VALUES = 2**17
SLACK_S = 0.25
"""How far stated and decoded times may differ through codec delay and padding alone."""

_STATES_LENGTH = {"aiff", "au", "caf", "flac", "matroska", "mov", "nistsphere"}
_PAUSES_IN_SILENCE = {"matroska", "ogg"}
"""WebRTC recorders send no packets while nobody speaks, and only the timestamps show it."""
_AMR_SILENCE_BYTES = 6
"""A phone marks silence with frames this short, which FFmpeg's decoder takes for damage."""
_AMR_FRAME_S = 0.02


def decode_stream(file: BinaryIO, name: str, raw_format: RawFormat | None, sink: Sink) -> AudioInfo:
    """Pass the file's samples to `sink` at SAMPLE_RATE, or raise RecordingError."""
    with open_container(file, name, raw_format) as (container, header):
        return _Decoding(container, header).run(sink)


class _Decoding:
    def __init__(self, container: InputContainer, header: Header) -> None:
        tracks = container.streams.audio
        if not tracks:
            raise RecordingError("decode", "not_audio", "the file has no audio track")
        if len(tracks) > 1:
            message = f"the file has {len(tracks)} audio tracks; merge them into the channels of one"
            raise RecordingError("decode", "unsupported", message)
        if tracks[0].codec_context is None:
            raise RecordingError("decode", "unsupported", "there is no decoder for the file's codec")
        self._container, self._track, self._header = container, tracks[0], header
        self._demuxer = container.format.name.partition(",")[0]
        self._good_packets = self._bad_packets = 0
        self._broken = False

    def run(self, sink: Sink) -> AudioInfo:
        context = self._track.codec_context
        stated_s = self._stated_s()
        # FFmpeg takes a WAV's length from its size where the header is unfinished, and so for raw PCM.
        if self._demuxer not in ("aac", "mp3") or self._header.counts_mp3_frames:
            formats.check_length(0 if self._header.cut_short else stated_s, context.channels)
        resampler = None
        for block, rate in self._blocks():
            resampler = resampler or Resampler(rate, block.shape[1], sink)
            resampler.add(block, rate)
        if resampler is None and not (self._bad_packets or self._broken or self._header.cut_short):
            raise RecordingError("decode", "empty", "the file has a header but no samples")
        if resampler is None or self._bad_packets > self._good_packets:
            raise RecordingError("decode", "corrupt", "the file is damaged: little or none of it decodes")
        exact = self._demuxer in _STATES_LENGTH or (self._demuxer == "mp3" and self._header.counts_mp3_frames)
        ends_early = exact and resampler.duration_s < stated_s - SLACK_S
        truncated = ends_early or self._header.cut_short or self._broken or self._bad_packets > 0
        return resampler.finish(context.codec.canonical_name, truncated)

    def _stated_s(self) -> float:
        if self._track.duration and self._track.time_base:
            return float(self._track.duration * self._track.time_base)
        # With a video track, the container's length need not be the audio's.
        return 0 if self._container.streams.video else (self._container.duration or 0) / av.time_base

    def _blocks(self) -> Iterator[tuple[Block, int]]:
        """Frames, some as short as 2.5 ms, gathered into blocks that are worth a call into numpy."""
        fifo, shape, layout, limit = av.AudioFifo(), None, None, 0
        to_float = av.AudioResampler()
        for frame in self._frames():
            if isinstance(frame, float):
                yield from _drain(fifo, to_float)
                context = self._track.codec_context
                layout = layout or context.layout
                yield from _silence(frame, shape[0] if shape else context.sample_rate, layout.nb_channels)
                continue
            frame_shape = (frame.sample_rate, frame.format.name, frame.layout.name)
            if frame_shape != shape:
                # Joined MP3 files change rate or channels midway. The first layout is kept.
                yield from _drain(fifo, to_float)
                formats.check_layout(frame.sample_rate, frame.layout.nb_channels)
                fifo, shape, layout = av.AudioFifo(), frame_shape, layout or frame.layout
                to_float, limit = av.AudioResampler("flt", layout), BLOCK_VALUES // frame.layout.nb_channels
            frame.pts = None
            fifo.write(frame)
            if fifo.samples >= limit:
                yield from _drain(fifo, to_float)
        yield from _drain(fifo, to_float)

    def _frames(self) -> Iterator[av.AudioFrame | float]:
        """Decoded frames, and the seconds that are missing between them, so that later times stay right."""
        tick_s = float(self._track.time_base or 0)
        may_pause = self._demuxer in _PAUSES_IN_SILENCE
        decode = self._track.codec_context.decode
        is_amr = self._track.codec_context.codec.canonical_name in ("amr_nb", "amr_wb")
        lost_s, end_s = 0.0, None
        for packet in self._packets():
            if is_amr and 0 < packet.size <= _AMR_SILENCE_BYTES:
                self._good_packets += 1
                lost_s += _AMR_FRAME_S
                continue
            try:
                frames = decode(packet)
            except av.FFmpegError:
                if self._demuxer == "mp3" and is_mp3_filler(bytes(packet)):
                    continue
                self._bad_packets += 1
                lost_s += (packet.duration or 0) * tick_s
                continue
            self._good_packets += bool(frames)
            for frame in frames:
                if may_pause and frame.pts is not None:
                    start_s = frame.pts * tick_s
                    if end_s is not None and start_s > end_s + SLACK_S:
                        lost_s = start_s - end_s
                    end_s = start_s + frame.samples / frame.sample_rate
                if lost_s:
                    yield lost_s
                    lost_s = 0.0
                yield frame
        if is_amr and lost_s:
            yield lost_s

    def _packets(self) -> Iterator[av.Packet]:
        last = None
        try:
            for packet in self._container.demux(self._track):
                last = packet if packet.size else last
                yield packet
        except av.FFmpegError, IndexError:
            # PyAV raises IndexError when a damaged file seems to start a new track.
            self._broken = True
        if last and self._demuxer == "mp3" and is_partial_mp3_frame(bytes(last)):
            self._broken = True


def _drain(fifo: av.AudioFifo, to_float: av.AudioResampler) -> Iterator[tuple[Block, int]]:
    if frame := fifo.read():
        frame.pts = None
        for packed in to_float.resample(frame):
            yield np.asarray(packed.to_ndarray(), np.float32).reshape(packed.samples, -1), packed.sample_rate


def _silence(duration_s: float, rate: int, channels: int) -> Iterator[tuple[Block, int]]:
    formats.check_layout(rate, channels)
    formats.check_length(duration_s, channels)
    samples = round(duration_s * rate)
    for start in range(0, samples, rate):
        yield np.zeros((min(rate, samples - start), channels), np.float32), rate
