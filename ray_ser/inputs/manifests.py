"""A table that names the recordings to score, and says more about each."""

import itertools
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from ray_ser.errors import UsageError
from ray_ser.inputs.cells import Row
from ray_ser.inputs.details import DETAIL_COLUMNS, Details
from ray_ser.inputs.pairs import join_sides, joined
from ray_ser.inputs.path_columns import PAIR_COLUMNS, PATH_COLUMNS, find_pair_columns, find_path_column
from ray_ser.inputs.recording import Recording, printable
from ray_ser.inputs.references import ListShard, find_recordings, locate
from ray_ser.inputs.sheets import Sheet
from ray_ser.storage.entries import Entry

_FILE_COLUMNS = (*PATH_COLUMNS, *itertools.chain(*PAIR_COLUMNS))
KNOWN_COLUMNS = frozenset((*_FILE_COLUMNS, *DETAIL_COLUMNS))


class Manifest:
    def __init__(self, entry: Entry, recall: ListShard | None = None) -> None:
        self._recall = recall
        self._sheet = Sheet(entry, KNOWN_COLUMNS, anchors=_FILE_COLUMNS)
        self._pair_columns = pair = find_pair_columns(self._sheet) or ()
        self._path_column = find_path_column(self._sheet, besides=pair, optional=bool(pair))
        if not (self._path_column or pair):
            found = ", ".join(self._sheet.columns[:10]) or "none"
            raise UsageError(
                f"{entry.location} needs a header with a `path` column, "
                f"or `customer_path` and `agent_path`; it has: {found}"
            )
        self._details = Details(self._sheet)
        self.notes = tuple(self._details.notes)
        used = (*([self._path_column] if self._path_column else pair), "recorded_at", "customer_channel")
        self.columns = tuple(column for column in self._sheet.columns if column not in used)

    def __iter__(self) -> Iterator[Recording]:
        return join_sides(self._recordings(), is_sorted=False)

    def _recordings(self) -> Iterator[Recording]:
        rows, ahead = itertools.tee(self._first_mentions())
        found = find_recordings((each for _, named in ahead for each in named.values()), self._recall)
        for row, locations in rows:
            recording = self._call(row, {column: next(found) for column in locations})
            columns = {column: row.cells.get(column) for column in self.columns}
            yield self._details.apply(replace(recording, columns=columns), row)

    def _call(self, row: Row, files: dict[str, Recording]) -> Recording:
        """What a row's files are, by the columns that name them."""
        if not files:
            return Recording(printable(self._sheet.name(row)), "", 0)
        column, *_ = files
        is_customers, is_agents = (
            column != self._path_column and column.startswith(role) for role in ("customer", "agent")
        )
        if len(files) == 2:
            return replace(joined(*files.values()), customer_channel="left" if is_customers else None)
        return replace(files[column], role="customer" if is_customers else "agent" if is_agents else None)

    def _first_mentions(self) -> Iterator[tuple[Row, dict[str, str]]]:
        """Each row with its files' locations by column, unless earlier rows have named them all."""
        seen: set[str] = set()
        for row in self._sheet:
            columns = [self._path_column] if row.get(self._path_column) else self._pair_columns
            locations = {
                column: locate(cell, self._sheet.location)
                for column in columns
                if column and (cell := row.get(column))
            }
            keys = {unicodedata.normalize("NFC", location) for location in locations.values()}
            if not keys:
                problem = f"{self._path_column or ' and '.join(self._pair_columns)} is blank"
            elif keys <= seen:
                continue
            elif len(keys) < len(locations):
                problem = f"{' and '.join(locations)} name the same file"
            elif keys & seen:
                problem = "one of its two files is in an earlier row too"
            else:
                seen |= keys
                yield row, locations
                continue
            yield replace(row, problem=row.problem or problem), {}
