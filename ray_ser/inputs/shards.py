"""Many recordings in one file: tar (WebDataset), zip and Parquet."""

import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from compression.zstd import ZstdError
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import BinaryIO

import pyarrow as pa

from ray_ser.errors import RecordingError
from ray_ser.inputs import zips
from ray_ser.inputs.cells import column_key
from ray_ser.inputs.dates import date_in_path
from ray_ser.inputs.parquet_files import audio_leaf, read_parquet
from ray_ser.inputs.recording import Member, Recording, printable
from ray_ser.inputs.tars import TarReader, is_compressed_tar, is_tar
from ray_ser.storage.entries import Entry
from ray_ser.storage.opening import GLANCE_BYTES, open_entry, open_to_skim
from ray_ser.storage.parquet import ParquetFile

_IN_SHARD = re.compile(r"(.+?\.(?:parquet|zip|tgz|tar(?:\.\w+)?))(#.+)", re.IGNORECASE | re.DOTALL)
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, pa.ArrowException, zlib.error, lzma.LZMAError, ZstdError),
    *(EOFError, OSError, UnicodeDecodeError, NotImplementedError),
)


def is_parquet(location: str) -> bool:
    return location.lower().endswith(".parquet")


def is_zip(location: str) -> bool:
    return location.lower().endswith(".zip")


def is_archive(location: str) -> bool:
    return is_tar(location) or is_zip(location)


def is_shard(location: str) -> bool:
    return is_archive(location) or is_parquet(location)


def split_member(source: str) -> tuple[str, str]:
    """The shard and `#member`, or a plain file's source and nothing."""
    match = _IN_SHARD.fullmatch(source) if "#" in source else None
    return (match[1], match[2]) if match else (source, "")


@contextmanager
def _blaming_the_shard() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise RecordingError(
            "read", "corrupt_shard", f"the shard is damaged or cut short: {cause}"
        ) from error


def _member(shard: Entry, name: str, position: int, size_bytes: int, modified: datetime | None) -> Recording:
    source = printable(f"{shard.location}#{name}")
    recorded_at = date_in_path(source) or modified
    member = Member(shard.version, position)
    return Recording(source, shard.version, size_bytes, recorded_at, container=shard.location, member=member)


def list_shard(shard: Entry) -> Iterator[Recording]:
    """Every member of a shard of any kind, audio or not."""
    if is_archive(shard.location):
        return (member for _, member in list_archive(shard))
    return iter(list_parquet(shard) or ())


def list_archive(shard: Entry) -> Iterator[tuple[str, Recording]]:
    """Every file of a tar or zip, by name. Past those that can be listed, damage raises RecordingError."""
    return list_tar(shard) if is_tar(shard.location) else _list_zip(shard)


def _list_zip(shard: Entry) -> Iterator[tuple[str, Recording]]:
    with _blaming_the_shard(), open_entry(shard, GLANCE_BYTES) as file:
        files = zips.files_in(file)
    for name, info in files.items():
        member = _member(
            shard, name, info.header_offset, info.file_size, zips.modified(info) or shard.modified
        )
        problem = zips.obstacle(info)
        # With a checksum for each member, adding one to the archive leaves the others' scores alone.
        version = shard.version if problem else f"{info.file_size}-{info.CRC:08x}"
        yield name, replace(member, version=version, problem=problem)


def _as_tar(file: BinaryIO) -> tarfile.TarFile:
    """tarfile would first try each decompressor, and each try fetches the start anew."""
    is_plain = file.read(tarfile.BLOCKSIZE)[257:].startswith(b"ustar")
    file.seek(0)
    return tarfile.open(fileobj=file, mode="r:" if is_plain else "r:*")


def list_tar(shard: Entry) -> Iterator[tuple[str, Recording]]:
    members: dict[str, Recording] = {}
    # A plain tar's members can be skipped, but a compressed one has to be read through.
    open_tar = open_entry if is_compressed_tar(shard.location) else open_to_skim
    try:
        with _blaming_the_shard(), open_tar(shard) as file, _as_tar(file) as tar:
            for info in tar:
                name = info.name.removeprefix("./")
                # Shard writers often zero the times.
                modified = (
                    datetime.fromtimestamp(info.mtime, UTC) if 1e8 < info.mtime < 1e10 else shard.modified
                )
                if info.isreg():
                    members[name] = _member(shard, name, info.offset, info.size, modified)
                elif info.islnk() and (same := members.get(info.linkname.removeprefix("./"))) and same.member:
                    members[name] = _member(shard, name, same.member.position, same.size_bytes, modified)
            # tarfile takes a bad or missing header for the end of the archive.
            assert tar.fileobj
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError(f"no header or end mark at byte {tar.offset}")
    except RecordingError:
        yield from members.items()
        raise
    yield from members.items()


def list_parquet(shard: Entry) -> list[Recording] | None:
    """A recording for each row, in order, or None if the file holds no audio. The audio stays unread."""
    with _blaming_the_shard(), open_entry(shard, GLANCE_BYTES) as file:
        parquet = ParquetFile(file)
        leaf = audio_leaf(parquet)
        if leaf is None:
            return None
        leaves = [column.path for column in parquet.schema]
        own = leaf.removesuffix(".bytes") + ".path"
        named_by = [each for each in leaves if each == own] or [e for e in leaves if column_key(e) == "path"]
        rows = parquet.metadata.num_rows
        names = parquet.read(named_by[:1]).flatten()[0].to_pylist() if named_by else [None] * rows
    recordings, seen = [], set()
    for row, name in enumerate(names):
        name = name or f"row-{row}"
        while name in seen:
            name = f"row-{row}/{name}"
        seen.add(name)
        recordings.append(_member(shard, name, row, shard.size_bytes // rows, shard.modified))
    return recordings


def read_members(
    shard: Entry, positions: Sequence[int], tars: TarReader | None = None
) -> Iterator[Iterator[bytes]]:
    """The bytes of each member in pieces, in one pass. `positions` ascend. Raises RecordingError."""
    with _blaming_the_shard(), ExitStack() as stack:
        if is_tar(shard.location):
            members = (tars or stack.enter_context(closing(TarReader()))).read(shard, positions)
        else:
            read = zips.read_zip if is_zip(shard.location) else read_parquet
            members = read(stack.enter_context(open_entry(shard)), positions)
        yield from map(_blamed, members)


def _blamed(pieces: Iterator[bytes]) -> Iterator[bytes]:
    with _blaming_the_shard():
        yield from pieces
