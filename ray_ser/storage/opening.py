"""Open a file wherever it is, keeping a failure of storage apart from a fault of the file."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from ray_ser.errors import RecordingError, StorageError
from ray_ser.storage.entries import Entry, list_s3_page, look_up
from ray_ser.storage.failures import DENIED_S3_CODES, s3_error
from ray_ser.storage.filesystem import is_local, is_s3, resolve, with_retries

BLOCK_BYTES = 8 * 2**20
GLANCE_BYTES = 2**16
"""Enough for a header or a footer."""

_SHORT_GAP_BYTES = 2**20
"""It takes less time to fetch this much than to make another request."""
_KEY_FAULTS = ("KMS.DisabledException", "KMS.KMSInvalidStateException", "KMS.NotFoundException")


def find_file(location: str) -> Entry:
    """The file at a location as it is now, or RecordingError."""

    def find() -> Entry:
        if entry := look_up(location, refusal_s=0):
            return entry
        raise FileNotFoundError(location)

    entry = _blaming_the_file(location, find)
    if entry.is_folder:
        raise RecordingError("read", "not_audio", "this is a folder, not a file")
    if entry.problem:
        raise entry.problem
    return entry


def open_entry(entry: Entry, block_bytes: int = BLOCK_BYTES) -> BinaryIO:
    """A seekable file. A remote one is fetched `block_bytes` at a time, each block with its own retries."""
    if is_local(entry.location):
        return _blaming_the_file(entry.location, lambda: Path(entry.location).open("rb"))  # noqa: SIM115
    return io.BufferedReader(_RemoteFile(entry), block_bytes)


def open_to_skim(entry: Entry) -> BinaryIO:
    """For reading a little here and there, from start to end."""
    if is_local(entry.location):
        return open_entry(entry)
    return io.BufferedReader(_SkimmedFile(entry), 512)


def _blaming_the_file[T](location: str, action: Callable[[], T]) -> T:
    """Run `action`. A missing or refused file is a RecordingError only while its bucket still answers.

    `action` should not wait out a refusal: the question to the bucket does, where credentials are to blame.
    """
    cause = ""
    for _ in range(2):
        try:
            return action()
        except FileNotFoundError:
            _check_bucket(location)
            raise RecordingError("read", "not_found", "the file does not exist", retryable=True) from None
        except PermissionError:
            break
        except StorageError as error:
            status, code = s3_error(error) or (0, "")
            if code == "InvalidObjectState":
                message = "the object is in an archive storage class; restore it first"
                raise RecordingError("read", "archived", message, retryable=True) from None
            if status == 416:
                raise changed() from None
            if isinstance(error.__cause__, PermissionError) and not is_s3(location):
                break
            if code not in DENIED_S3_CODES and not (status == 400 and code in _KEY_FAULTS):
                raise
            # S3 says which right or key is lacking, such as kms:Decrypt. An answer to HEAD says nothing.
            cause = "" if code == "403" else f": {' '.join(str(error.__cause__).split())}"
            # The credentials may have come back just now, which the second round shows.
            _check_bucket(location)
    raise RecordingError("read", "forbidden", f"no permission to read the file{cause}", retryable=True)


def changed() -> RecordingError:
    return RecordingError("read", "changed", "the file was replaced during the run", retryable=True)


def _check_bucket(location: str) -> None:
    if not is_s3(location):
        return
    bucket, _, key = location.partition("://")[2].partition("/")
    try:
        list_s3_page(location, Bucket=bucket, Prefix=key, MaxKeys=1)
    except FileNotFoundError:
        raise StorageError(f"cannot read {location}: the bucket does not exist") from None


class _RemoteFile(io.RawIOBase):
    def __init__(self, entry: Entry) -> None:
        self._location, self._size, self._at = entry.location, entry.size_bytes, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        stop = min(self._at + len(buffer), self._size)
        if stop <= self._at:
            return 0
        data = self._fetch(self._at, stop)
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)

    def _fetch(self, start: int, stop: int) -> bytes:
        def fetch() -> bytes:
            filesystem, path = resolve(self._location)
            return filesystem.cat_file(path, start=start, end=stop)

        return _blaming_the_file(
            self._location, lambda: with_retries(fetch, f"read {self._location}", refusal_s=0)
        )


class _SkimmedFile(_RemoteFile):
    """Its blocks grow while the gaps between reads are short, and so it reads through those."""

    _start, _block = 0, b""

    def _fetch(self, start: int, stop: int) -> bytes:
        end = self._start + len(self._block)
        if not self._start <= start < end:
            is_near = 0 <= start - end < _SHORT_GAP_BYTES
            size = min(max(4 * len(self._block) if is_near else 0, GLANCE_BYTES), BLOCK_BYTES)
            self._start, self._block = start, super()._fetch(start, min(start + size, self._size))
        return self._block[start - self._start : stop - self._start]
