"""The numbered Parquet files of which an output table is made."""

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from ray_ser.errors import StorageError
from ray_ser.storage.conditional import Files
from ray_ser.storage.entries import Entry, walk
from ray_ser.storage.filesystem import is_local, join, remove_file, resolve, with_retries
from ray_ser.storage.parquet import ParquetFile
from ray_ser.tables.selection import EVERYTHING, Selection, conform, select, split

SCHEMA_PART = 0
"""Has no rows. Readers take a table's columns from its first file, which is this one."""

_PART_NAME = re.compile(r"part-(\d{8})\.parquet")
_REMOTE_THREADS = 16
_STEP_KEY = b"ray-ser.step"
_GROUP_ROWS = 8192
"""Small enough that reading one call does not mean reading a whole part."""


def part_files(output: str, table: str) -> dict[int, Entry]:
    """By number."""
    folder = join(output, table)
    named = ((_PART_NAME.fullmatch(entry.location, len(folder) + 1), entry) for entry in walk(folder))
    return {int(match[1]): entry for match, entry in named if match}


class Parts:
    def __init__(self, files: Files, table: str) -> None:
        self._files = files
        self._table = table

    def numbers(self) -> list[int]:
        matches = map(_PART_NAME.fullmatch, self._files.names(self._table))
        return [int(match[1]) for match in matches if match]

    def read(self, number: int, selection: Selection = EVERYTHING) -> pa.Table | None:
        """None if there is no such part."""
        location = join(self._files.root, self._name(number))

        def read() -> pa.Table:
            filesystem, path = resolve(location)
            # Without read-ahead, only the wanted columns cross the network; `words` is most of a file.
            with filesystem.open(path, "rb", cache_type="none") as file:
                return self._parse(number, file, selection)

        try:
            return with_retries(read, f"read {location}")
        except FileNotFoundError:
            return None

    def as_stored(self, number: int) -> pa.Table | None:
        """The whole part, with the names that its columns have in the file."""
        data = self._files.read(self._name(number))
        return None if data is None else self._parse(number, pa.BufferReader(data), None)

    def delete(self, numbers: Sequence[int]) -> None:
        with ThreadPoolExecutor(_REMOTE_THREADS) as pool:
            list(pool.map(remove_file, (join(self._files.root, self._name(number)) for number in numbers)))

    def scan(self, selection: Selection) -> Iterator[tuple[int, pa.Table]]:
        """Each part's number and selected rows, in order. Memory does not grow with the table."""
        numbers, threads = self.numbers(), 2 if is_local(self._files.root) else _REMOTE_THREADS
        with ThreadPoolExecutor(threads) as pool:
            # `map` alone would read every file ahead of the consumer.
            for start in range(0, len(numbers), 4 * threads):
                some = numbers[start : start + 4 * threads]
                tables = pool.map(partial(self.read, selection=selection), some)
                yield from ((n, rows) for n, rows in zip(some, tables, strict=True) if rows is not None)

    def create(self, number: int, rows: pa.Table) -> bool:
        """Write a part unless it exists. Says whether it did."""
        return self._files.swap(self._name(number), _serialise(rows), None)

    def widen(self, number: int, schema: pa.Schema) -> bool:
        """Add the columns that a part lacks, without undoing another writer's work. Says if it exists."""

        def changed(old: pa.Table | None) -> pa.Table | None:
            if old is None or (new := conform(old, schema)).shape == old.shape:
                return None
            return new.replace_schema_metadata(old.schema.metadata)

        return self._swap(number, changed, EVERYTHING)

    def replace(
        self, number: int, step: tuple[int, int], ids: Sequence[str], rows: pa.Table | None = None
    ) -> None:
        """Take recordings out of a part and put `rows` in, at once.

        `step` is a commit's number and a step within it. The part remembers it, and passes over that step
        and earlier ones. So this is safe to repeat, even by a writer that has lost its lease unawares.
        """

        def changed(old: pa.Table | None) -> pa.Table | None:
            pieces = [rows] if rows is not None and len(rows) else []
            if old is not None:
                if json.loads((old.schema.metadata or {}).get(_STEP_KEY, "[]")) >= list(step):
                    return None
                kept = split(old, ids)[1]
                if pieces or len(kept) < len(old):
                    pieces.insert(0, kept)
            if not pieces:
                return None
            new = pa.concat_tables(pieces, promote_options="permissive")
            return new.replace_schema_metadata({_STEP_KEY: json.dumps(step)})

        # Columns keep the names in the file, or `forget` would leave 0.2.0's parts with two schemas.
        self._swap(number, changed, None)

    def _swap(
        self, number: int, change: Callable[[pa.Table | None], pa.Table | None], selection: Selection | None
    ) -> bool:
        """Says whether the part was there."""
        while True:
            data, tag = self._files.read_tagged(self._name(number))
            new = change(None if data is None else self._parse(number, pa.BufferReader(data), selection))
            if new is None or self._files.swap(self._name(number), _serialise(new), tag):
                return data is not None

    def _name(self, number: int) -> str:
        return f"{self._table}/part-{number:08d}.parquet"

    def _parse(self, number: int, file: IO[bytes], selection: Selection | None) -> pa.Table:
        try:
            parquet = ParquetFile(file, pre_buffer=not is_local(self._files.root))
            return select(parquet, selection, self._table) if selection else parquet.read()
        except (pa.ArrowException, OSError) as error:
            # Arrow reports bad bytes as a bare OSError. Any other is the storage's, and may be retried.
            if not isinstance(error, pa.ArrowException) and (type(error) is not OSError or error.errno):
                raise
            raise StorageError(f"{self._files.root}/{self._name(number)} is damaged: {error}") from error


def _serialise(rows: pa.Table) -> bytes:
    sink = io.BytesIO()
    pq.write_table(rows, sink, compression="zstd", row_group_size=_GROUP_ROWS)
    return sink.getvalue()
