"""What each shard held when it was last listed, kept in OUTPUT so that an unchanged one is not read again.

It stands in for reading only. Whether a member is scored is still decided from the tables, and an entry that
is missing, empty or damaged costs one reading of its shard.
"""

import gzip
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from datetime import datetime
from typing import Any

from ray_ser.errors import RecordingError, StorageError
from ray_ser.inputs.links import RealNames
from ray_ser.inputs.recording import Member, Recording, printable, recording_id
from ray_ser.inputs.shard_contents import Contents, read_contents
from ray_ser.storage.conditional import PRIVATE_FOLDER, Files
from ray_ser.storage.entries import Entry
from ray_ser.storage.opening import find_file

FORMAT_VERSION = 2
FOLDER = f"{PRIVATE_FOLDER}/shards"

_PLAIN = {
    field.name: field.default
    for field in fields(Recording)
    if field.name not in ("source", "recorded_at", "columns", "container", "member", "problem")
}
"""The fields that JSON holds as they are, with their defaults. No member has `columns` or `sides`."""


Reader = Callable[[Entry], tuple[Contents, bool]]


def read_for_index(shard: Entry) -> tuple[Contents, bool]:
    """What a shard holds, and whether that may be remembered. What looks like damage may pass."""
    contents = read_contents(shard)
    return contents, contents.is_whole and _is_unchanged(shard)


class ShardIndex:
    def __init__(self, output: Files) -> None:
        self._files = output
        self._real_names = RealNames()
        self._unwritten: list[tuple[Entry, Contents]] = []
        self._writers_reader: Reader | None = None

    def contents(self, shard: Entry) -> Contents:
        if known := self.known(shard):
            return known
        contents, is_lasting = (self._writers_reader or read_for_index)(shard)
        if is_lasting:
            if self._writers_reader:
                self._write(shard, contents)
            else:
                self._unwritten.append((shard, contents))
        return contents

    def members(self, shard: Entry) -> list[Recording]:
        return self.contents(shard).recordings

    def known(self, shard: Entry) -> Contents | None:
        # An OUTPUT that cannot be read is reported when the run opens it.
        with suppress(StorageError, ValueError, EOFError, gzip.BadGzipFile, zlib.error):
            if not shard.problem and (data := self._files.read(self._name(shard))):
                stored = json.loads(gzip.decompress(data))
                if (stored["format"], stored["version"]) == (FORMAT_VERSION, shard.version):
                    return Contents([_recording(shard, row) for row in stored["members"]], stored["skipped"])
        return None

    @contextmanager
    def writing(self, reader: Reader) -> Iterator[None]:
        """For as long as the caller is OUTPUT's writer. A listing begins before that."""
        self._writers_reader = reader
        try:
            while self._unwritten:
                self._write(*self._unwritten.pop())
            yield
        finally:
            self._writers_reader = None

    def erase(self, real_names: Iterable[str]) -> None:
        """Empty the entries of these shards, under any link's name. A writer may lack the right to delete."""
        wanted = set(map(recording_id, real_names))
        for name in self._files.names(FOLDER) if wanted else ():
            if name.partition("-")[0] in wanted:
                self._files.write(f"{FOLDER}/{name}", b"")

    def _write(self, shard: Entry, contents: Contents) -> None:
        start = len(printable(shard.location))
        stored = {
            "format": FORMAT_VERSION,
            "version": shard.version,
            "skipped": contents.skipped,
            "members": [_row(member, start) for member in contents.recordings],
        }
        self._files.write(self._name(shard), gzip.compress(json.dumps(stored).encode(), 3))

    def _name(self, shard: Entry) -> str:
        source = printable(shard.location)
        return f"{FOLDER}/{recording_id(self._real_names(source))}-{recording_id(source)}"


def _is_unchanged(shard: Entry) -> bool:
    try:
        return find_file(shard.location).version == shard.version
    except RecordingError:
        return False


def _row(recording: Recording, start: int) -> list[Any]:
    assert recording.member
    return [
        recording.source[start:],
        recording.member.position,
        recording.recorded_at and recording.recorded_at.isoformat(),
        recording.problem and recording.problem.args,
        {name: value for name, default in _PLAIN.items() if (value := getattr(recording, name)) != default},
    ]


def _recording(shard: Entry, row: list[Any]) -> Recording:
    name, position, recorded_at, problem, plain = row
    return Recording(
        printable(shard.location) + name,
        recorded_at=recorded_at and datetime.fromisoformat(recorded_at),
        container=shard.location,
        member=Member(shard.version, position),
        problem=problem and RecordingError(*problem),
        **plain,
    )
