"""Read some columns and rows of an output table, without taking the writer's lease."""

import json
from collections.abc import Iterator, Sequence

import pandas as pd
import pyarrow as pa

from ray_ser.errors import UsageError
from ray_ser.storage.conditional import files_at
from ray_ser.storage.filesystem import absolute
from ray_ser.tables.lease import STATE_FILE
from ray_ser.tables.parts import Parts
from ray_ser.tables.selection import ColumnPicker, Selection

FRAME_ROWS = 200_000


def open_table(output: str, table: str) -> Parts:
    parts = Parts(files_at(absolute(output)), table)
    if not parts.numbers():
        raise UsageError(f"{output} is not an OUTPUT of `ray-ser score`: it has no {table} table")
    return parts


def read_table(
    output: str,
    table: str,
    columns: Sequence[str],
    *,
    also: ColumnPicker | None = None,
    recordings: Sequence[str] | None = None,
) -> pd.DataFrame:
    """The named columns and those that `also` picks, of all rows or those of some recording ids."""
    return _frame([rows for _, rows in open_table(output, table).scan(Selection(columns, also, recordings))])


def scan_table(output: str, table: str, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
    """The table in one or more pieces, so that memory does not grow with it."""
    held: list[pa.Table] = []
    rows = 0
    for _, part in open_table(output, table).scan(Selection(columns)):
        if rows >= FRAME_ROWS:
            yield _frame(held)
            held, rows = [], 0
        held.append(part)
        rows += len(part)
    yield _frame(held)


def released_language(output: str, settings_id: str) -> str:
    """The language of a recording that 0.2.0 scored, which it kept only among the OUTPUT's settings."""
    state = json.loads(files_at(absolute(output)).read(STATE_FILE) or "{}")
    known = state.get("kept_settings", {}) | state.get("known_settings", {})
    unlisted = {} if "known_settings" in state else state.get("settings", {})
    return known.get(settings_id.partition("-")[0], unlisted).get("language", "en")


def _frame(parts: Sequence[pa.Table]) -> pd.DataFrame:
    return pa.concat_tables(parts, promote_options="permissive").to_pandas(ignore_metadata=True)
