"""Take out of an OUTPUT the passwords that 0.2.0 stored with a URL. The rows keep their `recording_id`."""

from collections.abc import Collection

import pyarrow as pa

from ray_ser.inputs.recording import without_password
from ray_ser.tables.output import RUNS_FOLDER, TABLES, Output, output_files
from ray_ser.tables.schemas import carried_columns
from ray_ser.tables.selection import EVERYTHING
from ray_ser.tables.steps import ids_in


def remove_passwords(output: Output, parts: Collection[int]) -> None:
    if not parts:
        return
    # These come first, since it is the tables that show the next run what is left to do.
    files = output_files(output.location)
    for name in (f"{RUNS_FOLDER}/{name}" for name in files.names(RUNS_FOLDER) if name.endswith(".json")):
        text = (files.read(name) or b"").decode()
        if without_password(text) != text:
            files.write(name, without_password(text).encode())
    for part in parts:
        found = {table: output.read(table, part, EVERYTHING) for table in TABLES}
        rows = {table: _cleaned(table, some) for table, some in found.items() if some is not None}
        output.commit(rows, {part: sorted(ids_in(*rows.values()))})


def _cleaned(table: str, rows: pa.Table) -> pa.Table:
    others = {"segments": [], "recordings": carried_columns(rows.column_names), "errors": ["message"]}
    for name in ("source", *others[table]):
        values = [value and without_password(value) for value in rows[name].to_pylist()]
        rows = rows.set_column(rows.column_names.index(name), name, pa.array(values, pa.string()))
    return rows
