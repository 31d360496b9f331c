"""Files under one folder, each replaced whole and only if nobody else has changed it."""

import hashlib
import os
import uuid
from pathlib import Path

from ray_ser.errors import StorageError
from ray_ser.storage.failures import s3_error
from ray_ser.storage.filesystem import (
    is_local,
    is_s3,
    join,
    read_bytes,
    resolve,
    with_retries,
    write_bytes,
)

PRIVATE_FOLDER = "_state"


class Files:
    """For any fsspec filesystem. Checking and writing are two steps here, so a writer needs a lock too."""

    def __init__(self, root: str) -> None:
        self.root = root

    def names(self, folder: str) -> list[str]:
        """The sorted names in a folder, which may be missing."""

        def look() -> list[str]:
            filesystem, path = resolve(join(self.root, folder))
            return filesystem.ls(path, detail=False)

        try:
            paths = with_retries(look, f"list {join(self.root, folder)}")
        except FileNotFoundError, NotADirectoryError:
            return []
        return sorted(path.rpartition("/")[2] for path in paths)

    def read(self, name: str) -> bytes | None:
        try:
            return read_bytes(join(self.root, name))
        except FileNotFoundError:
            return None

    def read_tagged(self, name: str) -> tuple[bytes, str] | tuple[None, None]:
        """A file's content and a tag that changes with it."""
        data = self.read(name)
        return (None, None) if data is None else (data, hashlib.sha256(data).hexdigest())

    def swap(self, name: str, data: bytes, tag: str | None) -> bool:
        """Write a file if it still has this tag (None: if there is no such file). Says whether it did."""
        if self.read_tagged(name)[1] != tag:
            return False
        self._write(name, data)
        return True

    def write(self, name: str, data: bytes) -> None:
        """Whatever the file holds now."""
        self._write(name, data)

    def _write(self, name: str, data: bytes) -> None:
        write_bytes(join(self.root, name), data)


class LocalFiles(Files):
    def _write(self, name: str, data: bytes) -> None:
        # The draft lies outside the tables, so that even a reader that globs `*` never meets it.
        draft = Path(self.root, PRIVATE_FOLDER, f".{uuid.uuid4().hex}.tmp")
        write_bytes(str(draft), data)
        target = Path(self.root, name)

        def move() -> None:
            target.parent.mkdir(exist_ok=True)
            draft.replace(target)
            # Without this, a power cut could keep a later step of a commit and lose this one.
            _sync_folder(target.parent)

        with_retries(move, f"write {target}")


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class S3Files(Files):
    """S3 checks and writes in one request."""

    def read(self, name: str) -> bytes | None:
        location = join(self.root, name)

        def read() -> bytes:
            filesystem, path = resolve(location)
            # In one request. Pieces could come from two versions of the file.
            return filesystem.cat_file(path, max_concurrency=1)

        try:
            return with_retries(read, f"read {location}")
        except FileNotFoundError:
            return None

    def read_tagged(self, name: str) -> tuple[bytes, str] | tuple[None, None]:
        location = join(self.root, name)

        def read() -> tuple[bytes, str]:
            filesystem, path = resolve(location)
            # The tag comes first: paired with newer content it fails a swap, which is safe.
            tag = filesystem.info(path).get("ETag", "")
            return filesystem.cat_file(path, max_concurrency=1), tag

        try:
            return with_retries(read, f"read {location}")
        except FileNotFoundError:
            return None, None

    def swap(self, name: str, data: bytes, tag: str | None) -> bool:
        location = join(self.root, name)
        condition = {"IfNoneMatch": "*"} if tag is None else {"IfMatch": tag}

        def put() -> bool:
            filesystem, path = resolve(location)
            bucket, _, key = path.partition("/")
            try:
                filesystem.call_s3("put_object", Bucket=bucket, Key=key, Body=data, **condition)
            except OSError as error:
                if (s3_error(error) or (0, ""))[1] in ("PreconditionFailed", "NoSuchKey"):
                    return False
                raise
            return True

        try:
            # A retry fails its condition when the first try was stored and only its answer was lost.
            return with_retries(put, f"write {location}") or self.read(name) == data
        except FileNotFoundError as error:
            raise StorageError(f"cannot write {location}: {error}") from error


def files_at(root: str) -> Files:
    if is_local(root):
        return LocalFiles(root)
    return S3Files(root) if is_s3(root) else Files(root)
