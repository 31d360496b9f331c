"""Pick columns and recordings from a part, or from rows in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ray_ser.storage.parquet import ParquetFile
from ray_ser.tables.schemas import current_names, table_schemas

ColumnPicker = Callable[[Sequence[str]], Sequence[str]]


@dataclass(frozen=True)
class Selection:
    """Which columns and rows to read. None means all."""

    columns: Sequence[str] | None = None
    also: ColumnPicker | None = None
    """Picks more columns from those that a part has."""
    recordings: Sequence[str] | None = None
    """The `recording_id` of each."""


EVERYTHING = Selection()


def conform(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The rows with the schema's columns, null where they had none, followed by any others that they had."""
    own = dict(zip(rows.column_names, rows.columns, strict=True))
    columns = {f.name: own.pop(f.name) if f.name in own else pa.nulls(len(rows), f.type) for f in schema}
    return pa.table(columns | own)


def is_among(rows: pa.Table, ids: Sequence[str]) -> pa.ChunkedArray:
    """For each row, whether it belongs to one of these recordings."""
    return pc.is_in(rows["recording_id"], pa.array(ids, pa.string()))


def split(rows: pa.Table, ids: Sequence[str]) -> tuple[pa.Table, pa.Table]:
    """The rows of these recordings, and the others. Where one side has them all, nothing is copied."""
    among = is_among(rows, ids)
    if not pc.any(among).as_py():
        return rows.schema.empty_table(), rows
    if pc.all(among).as_py():
        return rows, rows.schema.empty_table()
    return rows.filter(among), rows.filter(pc.invert(among))


def select(parquet: ParquetFile, selection: Selection, table: str) -> pa.Table:
    in_file = current_names(parquet.schema_arrow)
    present = list(in_file)
    named = present if selection.columns is None else selection.columns
    wanted = [*named, *(selection.also(present) if selection.also else ())]
    found_names = [name for name in wanted if name in in_file]
    stored = [in_file[name] for name in found_names]
    if selection.recordings is None:
        rows = parquet.read(stored)
    else:
        found = [parquet.schema_arrow.empty_table().select(stored)]
        for group in range(parquet.num_row_groups):
            matches = is_among(parquet.read_row_group(group, ["recording_id"]), selection.recordings)
            if pc.any(matches).as_py():
                found.append(parquet.read_row_group(group, stored).filter(matches))
        rows = pa.concat_tables(found)
    if stored != found_names:
        rows = rows.rename_columns(found_names).replace_schema_metadata(rows.schema.metadata)
    if len(stored) == len(wanted):
        return rows
    # An OUTPUT that an earlier release wrote lacks the newer columns until it is next scored into.
    own = table_schemas(())[table]
    return conform(rows, pa.schema((rows.schema if name in present else own).field(name) for name in wanted))
