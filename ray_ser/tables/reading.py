"""Read some columns and rows of an output table, without taking the writer's lease."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ray_ser.errors import StorageError, UsageError
from ray_ser.storage.filesystem import is_local, join, resolve, with_retries

FRAME_ROWS = 200_000
_REMOTE_THREADS = 16

ColumnPicker = Callable[[Sequence[str]], Sequence[str]]


def read_table(
    output: str,
    table: str,
    columns: Sequence[str],
    *,
    also: ColumnPicker | None = None,
    recordings: Sequence[str] | None = None,
) -> pd.DataFrame:
    """The named columns and those that `also` picks, of all rows or those of some recording ids."""
    return _frame(list(_parts(output, table, columns, also, recordings)))


def scan_table(output: str, table: str, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
    """The table in one or more pieces, so that memory does not grow with it."""
    held: list[pa.Table] = []
    rows = 0
    for part in _parts(output, table, columns, None, None):
        if rows >= FRAME_ROWS:
            yield _frame(held)
            held, rows = [], 0
        held.append(part)
        rows += len(part)
    yield _frame(held)


def _frame(parts: Sequence[pa.Table]) -> pd.DataFrame:
    return pa.concat_tables(parts, promote_options="permissive").to_pandas(ignore_metadata=True)


def _parts(
    output: str, table: str, columns: Sequence[str], also: ColumnPicker | None, ids: Sequence[str] | None
) -> Iterator[pa.Table]:
    files = _files(output, table)
    read = partial(_read, columns=columns, also=also, ids=None if ids is None else pa.array(ids, pa.string()))
    threads = 1 if is_local(output) else _REMOTE_THREADS
    with ThreadPoolExecutor(threads) as pool:
        # `map` alone would read every file ahead of the consumer.
        for start in range(0, len(files), 4 * threads):
            yield from pool.map(read, files[start : start + 4 * threads])


def _files(output: str, table: str) -> list[str]:
    folder = join(output, table)

    def look() -> list[str]:
        filesystem, path = resolve(folder)
        try:
            return filesystem.ls(path, detail=False)
        except (FileNotFoundError, NotADirectoryError):
            return []

    names = sorted(path.rpartition("/")[2] for path in with_retries(look, f"list {folder}"))
    files = [join(folder, name) for name in names if name.endswith(".parquet") and name[0] not in "._"]
    if not files:
        raise UsageError(f"{output} is not an OUTPUT of `ray-ser score`: it has no {table} table")
    return files


def _read(location: str, columns: Sequence[str], also: ColumnPicker | None, ids: pa.Array | None) -> pa.Table:
    def read() -> pa.Table:
        filesystem, path = resolve(location)
        # Without read-ahead, only the wanted columns cross the network; `words` is most of a file.
        with filesystem.open(path, "rb", cache_type="none") as file:
            parquet = pq.ParquetFile(file, pre_buffer=not is_local(location))
            present = parquet.schema_arrow.names
            if missing := [column for column in columns if column not in present]:
                raise UsageError(f"{location} has no column {missing[0]!r}")
            wanted = [*columns, *(also(present) if also else ())]
            if ids is None:
                return parquet.read(wanted, use_threads=False)
            found = [parquet.schema_arrow.empty_table().select(wanted)]
            for group in range(parquet.num_row_groups):
                matches = pc.is_in(parquet.read_row_group(group, ["recording_id"])[0], ids)
                if pc.any(matches).as_py():
                    found.append(parquet.read_row_group(group, wanted).filter(matches))
            return pa.concat_tables(found)

    try:
        return with_retries(read, f"read {location}")
    except (pa.ArrowException, FileNotFoundError) as error:
        raise StorageError(f"cannot read {location}: {error}") from error
