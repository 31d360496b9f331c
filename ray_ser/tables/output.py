"""The three output tables, changed by one writer in steps that are safe to interrupt.

Each change is noted in the state file first, and whoever holds the lease next settles one that was left
open. No step takes a recording's scores away before their successors are safe:

- Rows for a new part go straight there. Settling keeps them if `recordings` got its part. If not, it
  creates that part empty, which takes the name that the old writer would need to go on.
- Rows for the open part, or for one that holds their predecessors, go to the journal and from there into
  the part, in one swap for each table. Settling finishes a commit that reached the journal, and gives up
  one that did not.
- Removals, merges and new columns are carried out again.

Only a merge moves a row to another part or deletes a file, and no scoring run begins one.
"""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from ray_ser.errors import UsageError
from ray_ser.storage.conditional import Files, files_at
from ray_ser.storage.filesystem import absolute, is_local, is_sftp
from ray_ser.tables import steps
from ray_ser.tables.journal import Journal, Replacement
from ray_ser.tables.lease import FORMAT_VERSION, STATE_FILE, Lease, hold
from ray_ser.tables.open_part import OpenPart, is_small
from ray_ser.tables.parts import SCHEMA_PART, Parts
from ray_ser.tables.selection import Selection, conform, split
from ray_ser.tables.widening import Delegate, Widening, widen_here, widenings

TABLES = ("segments", "recordings", "errors")
"""In the order of writing, so that a row in `recordings` always has its segments."""

RUNS_FOLDER = "runs"


class Output:
    def __init__(self, files: Files, lease: Lease, *, compact: bool = True) -> None:
        self.location = files.root
        self.lease = lease
        self._parts = {table: Parts(files, table) for table in TABLES}
        self._journal = Journal(files)
        self._compact = compact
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

    def read(self, table: str, part: int, selection: Selection) -> pa.Table | None:
        return self._parts[table].read(part, selection)

    def widen(self, schemas: Mapping[str, pa.Schema], delegate: Delegate = list) -> None:
        """Make the tables, or give every part of them the columns that they lack."""
        wider = {}
        for table, wanted in schemas.items():
            present = self.schema(table)
            if missing := [field for field in wanted if field.name not in present.names]:
                wider[table] = pa.schema([*present, *missing])
        if wider:
            self.lease.save(format=FORMAT_VERSION)
            left = delegate(self._widenings(wider))
            note = {table: base64.b64encode(schema.serialize()).decode() for table, schema in wider.items()}
            self.lease.save(pending={"schemas": note})
            self._add_columns(wider, left)
            self.lease.save(pending=None)

    def commit(self, rows: Mapping[str, pa.Table], remove: Mapping[int, Sequence[str]]) -> None:
        """Take recordings out of the parts that hold them, and add rows. `remove` has ids by part number.

        A row whose id is in `remove` goes to that part, and then every removal depends on it.
        """
        self.settle()
        ids = [id_ for some in remove.values() for id_ in some]
        replacing, new = {}, {}
        for table in (table for table in TABLES if table in rows):
            replacing[table], new[table] = split(conform(rows[table], self.schema(table)), ids)
        if any(map(len, replacing.values())):
            self._replace(replacing, remove)
        elif ids:
            self._begin({"remove": {str(part): list(some) for part, some in remove.items()}})
            self.settle()
        if new := {table: some for table, some in new.items() if len(some)}:
            self._add(new)

    def merge(self, parts: Sequence[int]) -> None:
        """Put one new part in the place of these."""
        self.settle()
        self._begin({"merge": list(parts)})
        self.settle()
        # Outside the note, since whoever settles that may lack the right to delete. They are empty by now.
        for table in self._parts.values():
            table.delete(parts)

    def settle(self) -> None:
        """Close a change that was left open."""
        if not self.lease.state.get("pending"):
            return
        # Saving reads the state anew. A save that seemed to fail may have closed the change after all.
        self.lease.save()
        pending: dict[str, Any] = self.lease.state["pending"] or {}
        number = pending.get("part", SCHEMA_PART)
        remove = {int(part): ids for part, ids in pending.get("remove", {}).items()}
        if pending.get("journal"):
            self._journal.close(number, partial(steps.carry_out, self._parts))
        elif tables := pending.get("tables"):
            for table in reversed(tables):
                self._parts[table].create(number, self.schema(table).empty_table())
            # 0.2.0 removed old rows before it added their successors. Those that it had not reached stay.
            for part in (number, *remove):
                steps.drop_stray_segments(self._parts, part, number)
        elif remove:
            steps.carry_out(self._parts, Replacement(number, remove, {}))
        elif sources := pending.get("merge"):
            steps.merge(self._parts, sources, number)
        wider = {
            table: pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded)))
            for table, encoded in pending.get("schemas", {}).items()
        }
        self._add_columns(wider, self._widenings(wider))
        self.lease.save(pending=None)

    def _next_number(self) -> int:
        return self.lease.state.get("last_part", SCHEMA_PART) + 1

    def _begin(self, note: Mapping[str, object], **state: object) -> int:
        number = self._next_number()
        self.lease.save(format=FORMAT_VERSION, last_part=number, pending={"part": number, **note}, **state)
        return number

    def _add(self, rows: Mapping[str, pa.Table]) -> None:
        size_bytes, part = sum(table.nbytes for table in rows.values()), OpenPart.of(self.lease.state)
        if self._compact and part.takes(size_bytes):
            grown = OpenPart(part.number, part.size_bytes + size_bytes)
            self._replace(rows, {part.number: sorted(steps.ids_in(*rows.values()))}, open_part=grown)
            return
        if is_small(size_bytes):
            part = OpenPart(self._next_number(), size_bytes)
        number = self._begin({"tables": list(rows)}, open_part=part)
        for table in rows:
            if not self._parts[table].create(number, rows[table]):
                raise self.lease.lost()
        self.lease.save(pending=None)

    def _replace(
        self, rows: Mapping[str, pa.Table], remove: Mapping[int, Sequence[str]], **state: object
    ) -> None:
        # Read before the note is saved: whoever settles that note changes the tag.
        tag = self._journal.tag()
        if not self._journal.write(Replacement(self._begin({"journal": True}, **state), remove, rows), tag):
            raise self.lease.lost()
        self.settle()

    def _widenings(self, schemas: Mapping[str, pa.Schema]) -> list[Widening]:
        return [batch for table, schema in schemas.items() for batch in widenings(self._parts[table], schema)]

    def _add_columns(self, schemas: Mapping[str, pa.Schema], batches: Iterable[Widening]) -> None:
        widen_here(batches)
        # The first file comes last: readers pass over extra columns in later files, but not missing ones.
        for table, schema in schemas.items():
            self._parts[table].create(SCHEMA_PART, schema.empty_table())
            self._parts[table].widen(SCHEMA_PART, schema)
            self._schemas.pop(table, None)


def output_files(location: str) -> Files:
    location = absolute(location).rstrip("/")
    if is_local(location) and Path(location).is_file():
        raise UsageError(f"{location} is a file, and OUTPUT must be a folder")
    if is_sftp(location):
        raise UsageError("OUTPUT cannot be on SFTP, where a killed run would leave half a file")
    return files_at(location)


@contextmanager
def open_output(location: str, *, create: bool = True, compact: bool = True) -> Iterator[Output]:
    """Become the writer of an OUTPUT, and settle whatever a dead run left open."""
    files = output_files(location)
    location = files.root
    # In this order, tables that another run is making at this moment are not taken for a stranger's.
    occupied = [table for table in TABLES if files.names(table)]
    if files.read(STATE_FILE) is None:
        if occupied:
            raise UsageError(f"{location} has a {occupied[0]} folder but no {STATE_FILE}; use another OUTPUT")
        if not create:
            raise UsageError(f"{location} is not an OUTPUT of `ray-ser score`")
    with hold(files) as lease:
        output = Output(files, lease, compact=compact)
        output.settle()
        yield output
