"""The numbered Parquet files of which an output table is made."""

import re
from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from ray_ser.errors import StorageError
from ray_ser.storage.conditional import Files

SCHEMA_PART = 0
"""Has no rows. Readers take a table's columns from its first file, which is this one."""

_PART_NAME = re.compile(r"part-(\d{8})\.parquet")


def conform(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The rows with the schema's columns, null where they had none, followed by any others that they had."""
    own = dict(zip(rows.column_names, rows.columns, strict=True))
    columns = {f.name: own.pop(f.name) if f.name in own else pa.nulls(len(rows), f.type) for f in schema}
    return pa.table(columns | own)


class Parts:
    def __init__(self, files: Files, table: str) -> None:
        self._files = files
        self._table = table

    def numbers(self) -> list[int]:
        matches = map(_PART_NAME.fullmatch, self._files.names(self._table))
        return [int(match[1]) for match in matches if match]

    def read(self, number: int, columns: Sequence[str] | None = None) -> pa.Table | None:
        data = self._files.read(self._name(number))
        return None if data is None else self._parse(number, data, columns)

    def create(self, number: int, rows: pa.Table) -> bool:
        """Write a part unless it exists. Says whether it did."""
        return self._files.swap(self._name(number), _serialise(rows), None)

    def rewrite(self, number: int, change: Callable[[pa.Table], pa.Table]) -> None:
        """Drop rows from a part or add columns to it, without undoing what another writer did meanwhile."""
        while True:
            data, tag = self._files.read_tagged(self._name(number))
            if data is None:
                return
            old = self._parse(number, data)
            new = change(old)
            if new.shape == old.shape or self._files.swap(self._name(number), _serialise(new), tag):
                return

    def _name(self, number: int) -> str:
        return f"{self._table}/part-{number:08d}.parquet"

    def _parse(self, number: int, data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
        try:
            return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise StorageError(f"{self._files.root}/{self._name(number)} is damaged: {error}") from error


def _serialise(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, compression="zstd")
    return sink.getvalue().to_pybytes()
