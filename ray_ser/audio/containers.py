"""Open a file for FFmpeg, which may then read nothing else."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer

from ray_ser.audio import formats
from ray_ser.audio.formats import RawFormat
from ray_ser.audio.headers import Header, inspect
from ray_ser.errors import RecordingError

_ILBC_FRAME_BYTES = {30: 50, 20: 38}
"""By a frame's milliseconds. Asterisk writes the first."""
_WAVE_FORMAT_OKI_ADPCM = 0x10


@contextmanager
def open_container(
    file: BinaryIO, name: str, raw_format: RawFormat | None
) -> Iterator[tuple[InputContainer, Header]]:
    """Raises RecordingError, also for what FFmpeg raises inside the block."""
    header = inspect(file)
    if not header.size_bytes:
        raise RecordingError("decode", "empty", "the file is empty")
    formats.check_size(header.size_bytes)
    if header.is_document:
        raise RecordingError("decode", "not_audio", "the file holds text or a document, not audio")
    raw = None if header.is_audio else formats.headerless_format(name, raw_format)
    try:
        with _open(file, header, raw) as container:
            yield container, header
    except av.FFmpegError as error:
        if header.is_audio or raw:
            raise RecordingError("decode", "corrupt", f"the file is damaged: {error.strerror}") from error
        raise RecordingError("decode", "not_audio", "the content is in no known audio format") from error


def _open(file: BinaryIO, header: Header, raw: RawFormat | None) -> InputContainer:
    demuxer, lead_in, options = raw.demuxer if raw else None, b"", {}
    if raw and demuxer == "vox":
        demuxer, lead_in = "wav", _vox_header(raw.sample_rate, header.size_bytes)
    elif demuxer == "ilbc":
        lead_in = _ilbc_header(file, header.size_bytes)
    elif raw and demuxer not in formats.FIXED:
        options = {"sample_rate": str(raw.sample_rate), "ch_layout": f"{raw.channels}C"}
    options |= {"protocol_whitelist": "none", "format_whitelist": demuxer or formats.DEMUXERS}
    if header.understates_length:
        options["ignore_length"] = "1"
    return av.open(_Unnamed(file, lead_in), "r", demuxer, container_options=options)


def _vox_header(rate: int, size_bytes: int) -> bytes:
    """FFmpeg has the codec, but reads it only from a WAV."""
    size_bytes = min(size_bytes, 2**32 - 37)
    layout = struct.pack("<HHIIHH", _WAVE_FORMAT_OKI_ADPCM, 1, rate, rate // 2, 1, 4)
    return struct.pack(
        "<4sI8sI16s4sI", b"RIFF", size_bytes + 36, b"WAVEfmt ", 16, layout, b"data", size_bytes
    )


def _ilbc_header(file: BinaryIO, size_bytes: int) -> bytes:
    """RFC 3952's, which Asterisk leaves out. Each frame ends in a 0 bit, which shows their size."""
    head = file.read(2**16)
    file.seek(0)

    def misfit(frame_ms: int) -> tuple[float, bool]:
        size = _ILBC_FRAME_BYTES[frame_ms]
        last_bytes = head[size - 1 :: size]
        return sum(byte & 1 for byte in last_bytes) / max(len(last_bytes), 1), size_bytes % size > 0

    return b"" if head.startswith(b"#!iLBC") else b"#!iLBC%d\n" % min(_ILBC_FRAME_BYTES, key=misfit)


class _Unnamed:
    """A file without its name, so that the content alone picks the format, after the bytes of `lead_in`."""

    def __init__(self, file: BinaryIO, lead_in: bytes) -> None:
        self._file, self._lead_in, self._at = file, lead_in, 0

    def tell(self) -> int:
        return self._at

    def read(self, count: int) -> bytes:
        data = self._lead_in[self._at : self._at + count]
        data += self._file.read(count - len(data))
        self._at += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            if whence == os.SEEK_END:
                target = self._file.seek(offset, whence) + len(self._lead_in)
            else:
                target = offset + (self._at if whence == os.SEEK_CUR else 0)
                if target < 0:
                    return -1
                self._file.seek(max(target - len(self._lead_in), 0))
        except OSError, OverflowError, ValueError:
            # A damaged header can point anywhere. FFmpeg expects to hear so from the result.
            return -1
        self._at = target
        return target
