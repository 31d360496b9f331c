"""Any recording as a WAV file that a browser can seek in. Its bytes are made as they are asked for."""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from starlette.responses import Response, StreamingResponse

from ray_ser.records import SAMPLE_RATE
from ray_ser.redaction.silence import Span
from ray_ser.review.sound import Sound

PIECE_SAMPLES = 10 * SAMPLE_RATE
OPEN_RANGE_BYTES = 4 * 2**20
"""A browser asks for all the rest, and would hold one of its six connections for the whole call."""

_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_SAMPLE_BYTES = 2


@dataclass(frozen=True)
class Playback:
    """Samples `start` to `stop` of one channel, or of all mixed, without the sound of `silenced`."""

    sound: Sound
    silenced: Sequence[Span]
    start: int
    stop: int
    channel: int | None = None

    @property
    def size(self) -> int:
        return _HEADER.size + (self.stop - self.start) * _SAMPLE_BYTES

    def respond(self, wanted: str | None) -> Response:
        """`wanted` is the Range header. One that is not a single range gets the whole file."""
        status, first, stop, headers = 200, 0, self.size, {"Accept-Ranges": "bytes"}
        if match := re.fullmatch(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))", wanted or ""):
            first = int(match[1]) if match[1] else max(0, self.size - int(match[3]))
            stop = min(self.size, int(match[2]) + 1 if match[2] else first + OPEN_RANGE_BYTES)
            if first >= stop:
                return Response(status_code=416, headers={"Content-Range": f"bytes */{self.size}"})
            status, headers["Content-Range"] = 206, f"bytes {first}-{stop - 1}/{self.size}"
        headers["Content-Length"] = str(stop - first)
        return StreamingResponse(self._bytes(first, stop), status, headers, "audio/wav")

    def _bytes(self, first: int, stop: int) -> Iterator[bytes]:
        layout = (1, 1, SAMPLE_RATE, SAMPLE_RATE * _SAMPLE_BYTES, _SAMPLE_BYTES, 8 * _SAMPLE_BYTES)
        header = _HEADER.pack(
            b"RIFF", self.size - 8, b"WAVEfmt ", 16, *layout, b"data", self.size - _HEADER.size
        )
        yield header[first:stop]
        first, stop = max(first - _HEADER.size, 0), stop - _HEADER.size
        last_sample = -(-stop // _SAMPLE_BYTES)
        for sample in range(first // _SAMPLE_BYTES, last_sample, PIECE_SAMPLES):
            piece = self._samples(self.start + sample, self.start + min(sample + PIECE_SAMPLES, last_sample))
            at = sample * _SAMPLE_BYTES
            yield piece[max(first - at, 0) : stop - at]

    def _samples(self, start: int, stop: int) -> bytes:
        if self.channel is not None:
            waveform = self.sound.read(self.channel, start, stop)
        else:
            # People take turns, so a mean would make each too quiet; copies add up, so a sum could clip.
            waveform = self.sound.block(start, stop).sum(1) / self.sound.info.channels**0.5
        for span in self.silenced:
            first, last = (max(0, round(edge_s * SAMPLE_RATE) - start) for edge_s in span)
            waveform[first:last] = 0
        return (waveform.clip(-1, 1) * 32767).round().astype("<i2").tobytes()
