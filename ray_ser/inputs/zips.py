"""The files in a zip archive."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import BinaryIO

from ray_ser.errors import RecordingError
from ray_ser.storage.opening import BLOCK_BYTES

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


def files_in(file: BinaryIO) -> dict[str, zipfile.ZipInfo]:
    """By name. Of two with one name the later counts, as it does when the archive is unpacked."""
    with zipfile.ZipFile(file) as archive:
        named = {_name(info): info for info in archive.infolist()}
    return {name: info for name, info in named.items() if not name.endswith("/")}


def _name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_NAME:
        # macOS and Info-ZIP write UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").removeprefix("./")


def modified(info: zipfile.ZipInfo) -> datetime | None:
    """None for 1980, which stands for no time, and for nonsense."""
    try:
        return datetime(*info.date_time, tzinfo=UTC) if info.date_time[0] > 1980 else None
    except ValueError:
        return None


def obstacle(info: zipfile.ZipInfo) -> RecordingError | None:
    if info.flag_bits & _ENCRYPTED:
        return RecordingError("read", "unsupported", "the zip archive needs a password; unpack it first")
    if info.compress_type not in _METHODS:
        method = zipfile.compressor_names.get(info.compress_type, "an unknown method")  # type: ignore[attr-defined]
        return RecordingError("read", "unsupported", f"the file is packed with {method}; unpack it first")
    return None


def read_zip(file: BinaryIO, positions: Sequence[int]) -> Iterator[Iterator[bytes]]:
    def pieces(info: zipfile.ZipInfo) -> Iterator[bytes]:
        if problem := obstacle(info):
            raise problem
        with archive.open(info) as content:
            while piece := content.read(BLOCK_BYTES):
                yield piece

    with zipfile.ZipFile(file) as archive:
        by_position = {info.header_offset: info for info in archive.infolist()}
        for position in positions:
            yield pieces(by_position[position])
