"""Find the files that a location names, as a stream, with what the listing itself tells about each."""

import fnmatch
import os
import re
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from fsspec.utils import glob_translate

from ray_ser.audio.formats import extension
from ray_ser.errors import RecordingError, StorageError
from ray_ser.storage.failures import REFUSAL_PATIENCE_S
from ray_ser.storage.filesystem import is_local, is_s3, join, resolve, with_retries

_MAGIC = re.compile(r"[*?\[]")


@dataclass(frozen=True, slots=True)
class Entry:
    location: str
    size_bytes: int = 0
    version: str = ""
    modified: datetime | None = None
    is_folder: bool = False
    problem: RecordingError | None = None


def look_up(location: str, *, refusal_s: float = REFUSAL_PATIENCE_S) -> Entry | None:
    """The file or folder at an absolute location, or None."""

    def look() -> Entry:
        if is_local(location):
            return _local_entry(location)
        filesystem, path = resolve(location)
        return _remote_entry(location, filesystem.info(path))

    try:
        return with_retries(look, f"read {location}", refusal_s=refusal_s)
    except FileNotFoundError:
        return None


def is_s3_prefix(location: str) -> bool:
    """Whether a name without an extension has objects under it.

    This asks by listing. A role that may read only `calls/*` is refused any other question about `calls`.
    """
    if not is_s3(location) or extension(location):
        return False
    bucket, _, key = location.partition("://")[2].partition("/")
    try:
        return bool(
            list_s3_page(location, Bucket=bucket, Prefix=key and f"{key}/", MaxKeys=1).get("Contents")
        )
    except FileNotFoundError:
        return False


def list_s3_page(location: str, **request: object) -> dict[str, Any]:
    return with_retries(
        lambda: resolve(location)[0].call_s3("list_objects_v2", **request), f"read {location}"
    )


def is_hidden(relative: str) -> bool:
    """Whether a path is, or lies in, something like .snapshot/ or the ._ twin that macOS gives a file."""
    return relative.startswith((".", "__MACOSX/")) or "/." in relative or "/__MACOSX/" in relative


def walk(folder: str, prefix: str = "", enter: Callable[[str], bool] = lambda _: True) -> Iterator[Entry]:
    """Every file below a folder whose path from there starts with `prefix`, in a stable order.

    `enter` is a hint: a local sub-folder for which it is false is not read.
    """
    if is_local(folder):
        return _walk_local(folder, prefix, enter, ())
    return _walk_s3(folder, prefix) if is_s3(folder) else _walk_other(folder, prefix)


def split_glob(pattern: str) -> tuple[str, str] | None:
    """The folder that a glob starts from and the rest of it. A folder's own brackets are no pattern."""
    parts = pattern.split("/")
    for index, part in enumerate(parts):
        if _MAGIC.search(part) and not ("*" not in part and look_up("/".join(parts[: index + 1]))):
            return "/".join(parts[:index]) or "/", "/".join(parts[index:])
    return None


def walk_glob(folder: str, pattern: str) -> Iterator[Entry]:
    """The files that match, and those in folders that match."""
    start = len(join(folder, ""))
    matches = re.compile("|".join(glob_translate(each) for each in (pattern, f"{pattern}/**"))).match
    fixed_depth = pattern.partition("**")[0].split("/")[: -1 if "**" in pattern else None]

    def enter(location: str) -> bool:
        return all(map(fnmatch.fnmatchcase, location[start:].split("/"), fixed_depth, strict=False))

    entries = walk(folder, _MAGIC.split(pattern)[0], enter)
    return (entry for entry in entries if matches(entry.location[start:]))


def _local_entry(path: str) -> Entry:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each of a million files doubles the listing's time)
    except PermissionError:
        return _forbidden(path)
    except NotADirectoryError, ValueError:
        raise FileNotFoundError(path) from None
    if stat.S_ISDIR(status.st_mode):
        return Entry(path, is_folder=True)
    if not stat.S_ISREG(status.st_mode):
        return Entry(
            path, problem=RecordingError("read", "not_audio", "this is a pipe or device, not a file")
        )
    modified = datetime.fromtimestamp(status.st_mtime, UTC)
    return Entry(path, status.st_size, f"{status.st_size}-{status.st_mtime_ns}", modified)


def _forbidden(path: str, is_folder: bool = False) -> Entry:
    problem = RecordingError("read", "forbidden", f"no permission to read {path!r}", retryable=True)
    return Entry(path, is_folder=is_folder, problem=problem)


def _walk_local(
    folder: str, prefix: str, enter: Callable[[str], bool], above: tuple[str, ...]
) -> Iterator[Entry]:
    real = os.path.realpath(folder)
    if real in above:
        return
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208
    except FileNotFoundError:
        return
    except PermissionError:
        yield _forbidden(folder, is_folder=True)
        return
    except OSError as error:
        raise StorageError(f"cannot list {folder}: {error}") from error
    base, start = join(folder, ""), prefix.partition("/")[0]
    for name in names:
        if not name.startswith(start):
            continue
        try:
            entry = _local_entry(base + name)
        except OSError as error:
            message = f"the file cannot be opened: {error.strerror}"
            entry = Entry(base + name, problem=RecordingError("read", "not_found", message, retryable=True))
        if not entry.is_folder:
            yield entry
        elif enter(entry.location):
            yield from _walk_local(entry.location, "", enter, (*above, real))


def _walk_s3(folder: str, prefix: str) -> Iterator[Entry]:
    scheme, _, path = folder.partition("://")
    bucket, _, key = path.rstrip("/").partition("/")
    request = {"Bucket": bucket, "Prefix": f"{key}/{prefix}" if key else prefix}
    while True:
        page = list_s3_page(folder, **request)
        for item in page.get("Contents", ()):
            if not item["Key"].endswith("/"):
                yield _remote_entry(f"{scheme}://{bucket}/{item['Key']}", item)
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]


def _walk_other(folder: str, prefix: str) -> Iterator[Entry]:
    filesystem, path = resolve(folder)
    for name, info in sorted(
        with_retries(lambda: filesystem.find(path, detail=True), f"list {folder}").items()
    ):
        relative = name.removeprefix(path).lstrip("/")
        if relative.startswith(prefix):
            yield _remote_entry(join(folder, relative), info)


def _remote_entry(location: str, info: dict[str, Any]) -> Entry:
    if info.get("type") == "directory":
        return Entry(location, is_folder=True)
    size = info.get("Size") or info.get("size") or 0
    modified = (
        info.get("LastModified") or info.get("mtime") or info.get("last_modified") or info.get("created")
    )
    tag = str(info.get("ETag") or info.get("etag") or modified).strip('"')
    if isinstance(modified, int | float):
        modified = datetime.fromtimestamp(modified, UTC)
    return Entry(
        location, size, f"{size}-{tag}", modified.astimezone(UTC) if isinstance(modified, datetime) else None
    )
