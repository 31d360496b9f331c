"""Locations, which are paths or fsspec URLs, and what to do when their storage fails."""

import functools
import os
import random
import re
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import fsspec
from fsspec import AbstractFileSystem
from fsspec.dircache import DirCache
from fsspec.implementations.local import LocalFileSystem

from ray_ser.errors import StorageError, UsageError
from ray_ser.storage.failures import REFUSAL_PATIENCE_S, patience_for, s3_error

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_S3_SETTINGS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_PROFILE", "AWS_ACCESS_KEY_ID")


def is_local(location: str) -> bool:
    return location.startswith("file://") or not _URL.match(location)


def is_s3(location: str) -> bool:
    return location.startswith(("s3://", "s3a://"))


def is_sftp(location: str) -> bool:
    return location.startswith(("sftp://", "ssh://"))


def absolute(location: str) -> str:
    """A local path made absolute, with its links kept; a URL unchanged."""
    if not is_local(location):
        return location
    return os.path.normpath(Path(location.removeprefix("file://")).expanduser().absolute())


def join(location: str, *parts: str) -> str:
    return "/".join([location.rstrip("/"), *(part.strip("/") for part in parts)])


def resolve(location: str) -> tuple[AbstractFileSystem, str]:
    """The filesystem that holds a location, and its path there. Listings are never cached."""
    if is_local(location):
        return LocalFileSystem(), absolute(location)
    if is_s3(location):
        settings = (os.getpid(), *map(os.environ.get, _S3_SETTINGS))
        return _s3(settings), location.partition("://")[2].rstrip("/")
    try:
        if is_sftp(location):
            from ray_ser.storage.sftp import CheckedSFTP

            filesystem = CheckedSFTP(**CheckedSFTP._get_kwargs_from_urls(location))
            path = filesystem._strip_protocol(location)
        else:
            filesystem, path = fsspec.url_to_fs(location)
    except (ImportError, ValueError) as error:
        raise UsageError(f"cannot open {location}: {error}") from error
    # Not as an argument, which SFTP and others would hand on to their own client.
    filesystem.dircache = DirCache(use_listings_cache=False)
    return filesystem, path


@functools.cache
def _s3(_settings: tuple[object, ...]) -> AbstractFileSystem:
    config = {
        "connect_timeout": 10,
        "read_timeout": 30,
        "max_pool_connections": 32,
        "retries": {"mode": "standard", "total_max_attempts": 2},
        **fsspec.config.conf.get("s3", {}).get("config_kwargs", {}),
    }
    s3 = fsspec.filesystem("s3", use_listings_cache=False, skip_instance_cache=True, config_kwargs=config)
    # s3fs nests its retry loops, which would multiply the wait that with_retries allows.
    s3.retries = 1
    return s3


def with_retries[T](action: Callable[[], T], what: str, *, refusal_s: float = REFUSAL_PATIENCE_S) -> T:
    """Run `action` through an outage, throttling or expired credentials, or raise StorageError.

    `what` names the step, as in "read s3://calls/a.wav". FileNotFoundError and FileExistsError are
    answers, not failures, and pass through. An action that calls `resolve` itself gets fresh credentials.
    """
    first_failure, pause_s = None, 0.25
    while True:
        try:
            return action()
        except FileNotFoundError, FileExistsError:
            raise
        except Exception as error:
            patience_s = patience_for(error, refusal_s)
            if patience_s is None:
                raise
            first_failure = first_failure or time.monotonic()
            left_s = first_failure + patience_s - time.monotonic()
            answer = s3_error(error)
            if left_s <= 0:
                cause = " ".join(str(error).split()) or type(error).__name__
                code = f" ({answer[1]})" if answer else ""
                is_refusal = answer and (answer[0] in (401, 403) or answer[1] == "400")
                advice = "; check the credentials and what they allow" if is_refusal else ""
                raise StorageError(f"cannot {what}: {cause}{code}{advice}") from error
            if answer and answer[0] in (400, 401, 403):
                _s3.cache_clear()
            time.sleep(min(left_s, pause_s * random.uniform(0.5, 1.5)))
            pause_s = min(2 * pause_s, 8)


def read_bytes(location: str) -> bytes:
    def read() -> bytes:
        filesystem, path = resolve(location)
        return filesystem.cat_file(path)

    return with_retries(read, f"read {location}")


def write_bytes(location: str, data: bytes) -> None:
    """Write a file and the folders above it. A reader meets the old content or the new, never a part."""

    def write() -> None:
        filesystem, path = resolve(location)
        if is_local(location):
            _replace_local(Path(path), data)
        else:
            filesystem.pipe_file(path, data)

    try:
        with_retries(write, f"write {location}")
    except (FileNotFoundError, FileExistsError) as error:
        raise StorageError(f"cannot write {location}: {error}") from error


def _replace_local(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Parquet readers pass over a name that starts with a dot, and globs over one that ends in .tmp.
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_file(location: str) -> None:
    """It need not be there."""

    def remove() -> None:
        filesystem, path = resolve(location)
        filesystem.rm_file(path)

    with suppress(FileNotFoundError):
        with_retries(remove, f"remove {location}")


def exists(location: str) -> bool:
    """Whether a file or folder is there. Storage that does not answer is an error, not a no."""

    def look() -> None:
        filesystem, path = resolve(location)
        filesystem.info(path)

    try:
        with_retries(look, f"look for {location}")
    except FileNotFoundError:
        return False
    return True
