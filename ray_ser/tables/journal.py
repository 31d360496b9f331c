"""The rows of a commit that replaces others, kept until every table has them.

It is one file, which is overwritten and never deleted, since a writer's role may lack that right. A line of
JSON comes first. While the commit is open, an Arrow stream for each table follows.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from ray_ser.errors import StorageError
from ray_ser.storage.conditional import PRIVATE_FOLDER, Files

FORMAT_VERSION = 1
JOURNAL_FILE = f"{PRIVATE_FOLDER}/journal"


@dataclass(frozen=True)
class Replacement:
    commit: int
    remove: Mapping[int, Sequence[str]]
    """Ids by part. New rows go to the part that has their id here."""
    rows: Mapping[str, pa.Table]


class Journal:
    def __init__(self, files: Files) -> None:
        self._files = files

    def tag(self) -> str | None:
        return self._files.read_tagged(JOURNAL_FILE)[1]

    def write(self, replacement: Replacement, tag: str | None) -> bool:
        """From here on the commit will be carried out. False if it was given up since `tag` was read."""
        return self._files.swap(JOURNAL_FILE, _serialise(replacement), tag)

    def close(self, commit: int, carry_out: Callable[[Replacement], None]) -> None:
        """Carry a commit out if it was written, and see that it can never be written from now on."""
        while True:
            data, tag = self._files.read_tagged(JOURNAL_FILE)
            found = self._parse(data) if data else None
            if found and found.commit > commit:
                return
            if found and found.commit == commit and found.rows:
                carry_out(found)
            if self.write(Replacement(commit, {}, {}), tag):
                return

    def _parse(self, data: bytes) -> Replacement:
        try:
            line = data[: data.index(b"\n")]
            head, streams = json.loads(line), pa.BufferReader(memoryview(data)[len(line) + 1 :])
            if head["format"] != FORMAT_VERSION:
                raise ValueError(f"it has format {head['format']}, and this ray-ser reads {FORMAT_VERSION}")
            rows = {table: pa.ipc.open_stream(streams).read_all() for table in head["tables"]}
            return Replacement(head["commit"], {int(part): ids for part, ids in head["remove"].items()}, rows)
        except (ValueError, KeyError, OSError) as error:
            raise StorageError(f"cannot use {self._files.root}/{JOURNAL_FILE}: {error}") from error


def _serialise(replacement: Replacement) -> bytes:
    head = {"format": FORMAT_VERSION, "commit": replacement.commit, "remove": replacement.remove}
    sink = pa.BufferOutputStream()
    sink.write(json.dumps(head | {"tables": list(replacement.rows)}).encode() + b"\n")
    for rows in replacement.rows.values():
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_stream(sink, rows.schema, options=options) as stream:
            stream.write_table(rows.combine_chunks())
    return sink.getvalue().to_pybytes()
