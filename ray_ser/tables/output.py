"""The three output tables, changed by one writer in steps that are safe to interrupt.

A commit has a number, and its rows go to the part of that number in each table. A part is created once
and can then only lose rows or gain empty columns. Each change is noted in the state file first, and
whoever holds the lease next settles a change that was left open:

- Removals and new columns are carried out again. Both are safe to repeat, even by a writer that has lost
  its lease and does not know it yet.
- New parts are emptied, or created empty. That undoes the commit, and takes the names that the old writer
  would need to finish it.
"""

import base64
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ray_ser.errors import UsageError
from ray_ser.storage.conditional import Files, files_at
from ray_ser.storage.filesystem import absolute, is_local, resolve
from ray_ser.tables.lease import STATE_FILE, Lease, hold
from ray_ser.tables.parts import SCHEMA_PART, Parts, Selection, conform

TABLES = ("segments", "recordings", "errors")
"""In the order of writing, so that a row in `recordings` always has its segments."""

_THREADS = 8


class Output:
    def __init__(self, files: Files, lease: Lease) -> None:
        self.location = files.root
        self.lease = lease
        self._parts = {table: Parts(files, table) for table in TABLES}
        self._schemas: dict[str, pa.Schema] = {}

    def schema(self, table: str) -> pa.Schema:
        """A table's columns; none if it is yet to be made."""
        if table not in self._schemas:
            rows = self._parts[table].read(SCHEMA_PART)
            self._schemas[table] = pa.schema([]) if rows is None else rows.schema
        return self._schemas[table]

    def scan(self, table: str, columns: Sequence[str]) -> Iterator[tuple[int, pa.Table]]:
        """Some columns of each part, with the part's number."""
        return self._parts[table].scan(Selection(columns))

    def widen(self, schemas: Mapping[str, pa.Schema]) -> None:
        """Make the tables, or give every part of them the columns that they lack."""
        wider = {}
        for table, wanted in schemas.items():
            present = self.schema(table)
            if missing := [field for field in wanted if field.name not in present.names]:
                wider[table] = base64.b64encode(pa.schema([*present, *missing]).serialize()).decode()
        if wider:
            self.lease.save(pending={"schemas": wider})
            self.settle()

    def commit(self, rows: Mapping[str, pa.Table], remove: Mapping[int, Sequence[str]]) -> None:
        """Take recordings out of the parts that hold them, then add rows. `remove` has ids by part number."""
        self.settle()
        number = self.lease.state.get("last_part", SCHEMA_PART) + 1
        tables = [table for table in TABLES if len(rows.get(table, ()))]
        removals = {str(part): list(ids) for part, ids in remove.items()}
        self.lease.save(last_part=number, pending={"remove": removals, "part": number, "tables": tables})
        self._remove(removals)
        for table in tables:
            if not self._parts[table].create(number, conform(rows[table], self.schema(table))):
                raise self.lease.lost()
        self.lease.save(pending=None)

    def settle(self) -> None:
        """Close a change that was left open."""
        if not self.lease.state.get("pending"):
            return
        # Saving reads the state anew. A save that seemed to fail may have closed the change after all.
        self.lease.save()
        pending: dict[str, Any] = self.lease.state["pending"] or {}
        for table in reversed(pending.get("tables", ())):
            self._parts[table].create(pending["part"], self.schema(table).empty_table())
            self._parts[table].rewrite(pending["part"], lambda rows: rows.slice(0, 0))
        self._remove(pending.get("remove", {}))
        for table, encoded in pending.get("schemas", {}).items():
            self._add_columns(table, pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded))))
        self.lease.save(pending=None)

    def _remove(self, removals: Mapping[str, Sequence[str]]) -> None:
        def remove_from(part: str) -> None:
            ids = pa.array(removals[part], pa.string())
            for table in reversed(TABLES):
                self._parts[table].rewrite(
                    int(part), lambda rows: rows.filter(pc.invert(pc.is_in(rows["recording_id"], ids)))
                )

        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(remove_from, removals))

    def _add_columns(self, table: str, schema: pa.Schema) -> None:
        parts = self._parts[table]
        widen = partial(parts.rewrite, change=partial(conform, schema=schema))
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(widen, set(parts.numbers()) - {SCHEMA_PART}))
        # The first file comes last: readers pass over extra columns in later files, but not missing ones.
        parts.create(SCHEMA_PART, schema.empty_table())
        widen(SCHEMA_PART)
        self._schemas.pop(table, None)


@contextmanager
def open_output(location: str, *, create: bool = True) -> Iterator[Output]:
    """Become the writer of an OUTPUT, and settle whatever a dead run left open."""
    location = absolute(location).rstrip("/")
    filesystem, path = resolve(location)
    if is_local(location) and filesystem.isfile(path):
        raise UsageError(f"{location} is a file, and OUTPUT must be a folder")
    files = files_at(location)
    # In this order, tables that another run is making at this moment are not taken for a stranger's.
    occupied = [table for table in TABLES if files.names(table)]
    if files.read(STATE_FILE) is None:
        if occupied:
            raise UsageError(f"{location} has a {occupied[0]} folder but no {STATE_FILE}; use another OUTPUT")
        if not create:
            raise UsageError(f"{location} is not an OUTPUT of `ray-ser score`")
    with hold(files) as lease:
        output = Output(files, lease)
        output.settle()
        yield output
