"""Rows of text from a CSV, Excel, JSONL or Parquet file, as people and spreadsheets save them."""

import csv
import io
import itertools
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import pyarrow as pa

from ray_ser.audio.formats import extension
from ray_ser.errors import RecordingError, UsageError
from ray_ser.inputs.cells import Row, as_text, column_key, text_cells
from ray_ser.inputs.parquet_files import column_names, records
from ray_ser.inputs.workbooks import read_worksheets
from ray_ser.storage.entries import Entry
from ray_ser.storage.opening import open_entry
from ray_ser.storage.parquet import ParquetFile

WORKBOOK_EXTENSIONS = ("xlsx", "xlsm")
SHEET_EXTENSIONS = frozenset(("csv", "tsv", "txt", "jsonl", "ndjson", "parquet", *WORKBOOK_EXTENSIONS))
HEADER_SEARCH_LINES = 50


def find_columns(columns: Collection[str], names: Iterable[str]) -> list[str]:
    """Those of `columns` that have these names, in the names' order. `StartTime` is `start_time` too."""
    spellings = {_run_together(column): column for column in columns}
    found = (name if name in columns else spellings.get(_run_together(name)) for name in names)
    return list(dict.fromkeys(filter(None, found)))


def _run_together(key: str) -> str:
    return key.replace("_", "")


class Sheet:
    """A table that can be read more than once.

    `known` are column names by which to find its header. A worksheet counts if it has one of `anchors`.
    """

    def __init__(self, entry: Entry, known: Collection[str], anchors: Collection[str] = ()) -> None:
        self._anchors = anchors
        self.location = entry.location
        self.delimiter = ""
        self.columns: tuple[str, ...] = ()
        self._entry, self._known = entry, frozenset(map(_run_together, known))
        self._workbook: list[Row] | None = None
        self._format = extension(entry.location)
        rows = iter(self)
        next(rows, None)
        if self._format in ("jsonl", "ndjson"):
            # Any line may bring a new key.
            for _ in rows:
                pass

    def find(self, names: Iterable[str]) -> str | None:
        """The first of `names` that is a column."""
        return next(iter(find_columns(self.columns, names)), None)

    def place(self, row: Row) -> str:
        unit = "row" if self._format in ("parquet", *WORKBOOK_EXTENSIONS) else "line"
        return ", ".join(filter(None, (self.location, row.worksheet, f"{unit} {row.number}")))

    def name(self, row: Row) -> str:
        """For a row that names no file."""
        return f"{self.location}#{f'{row.worksheet}!' if row.worksheet else ''}{row.number}"

    def __iter__(self) -> Iterator[Row]:
        try:
            with open_entry(self._entry, 2**20) as file:
                rows: Iterable[Row]
                if self._format == "parquet":
                    rows = self._parquet_rows(ParquetFile(file))
                elif self._format in WORKBOOK_EXTENSIONS:
                    # Parsing is slow and the format ends at a million rows, so they are kept.
                    rows = self._workbook = self._workbook or self._workbook_rows(file)
                else:
                    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
                    rows = (
                        self._json_rows(text) if self._format in ("jsonl", "ndjson") else self._csv_rows(text)
                    )
                yield from (row for row in rows if row.cells or row.problem)
        except UnicodeDecodeError:
            raise UsageError(
                f"{self.location} is not UTF-8 text; save it as UTF-8 (in Excel: CSV UTF-8)"
            ) from None
        except (pa.ArrowException, OSError, RecordingError) as error:
            raise UsageError(f"cannot read {self.location}: {' '.join(str(error).split())}") from error

    def _name_columns(self, names: Iterable[str]) -> list[str]:
        keys = [column_key(name) for name in names]
        self.columns = tuple(filter(None, keys))
        if twice := sorted({key for key in self.columns if self.columns.count(key) > 1}):
            raise UsageError(f"{self.location} has more than one column called {twice[0]!r}")
        return keys

    def _csv_rows(self, text: io.TextIOWrapper) -> Iterator[Row]:
        top = list(itertools.islice(text, HEADER_SEARCH_LINES))
        if not top:
            return

        def likeness(candidate: tuple[int, str]) -> tuple[int, int]:
            keys = [column_key(cell) for cell in top[candidate[0]].split(candidate[1])]
            found = self._count_known(keys)
            return found, sum(map(bool, keys)) if found or not candidate[0] else 0

        # Tab is first so that, in a file of one column, a comma stays part of its name.
        header, self.delimiter = max(itertools.product(range(len(top)), "\t,;|"), key=likeness)
        lines = (line.rstrip(" \r\n") + "\n" for line in itertools.chain(top[header:], text))
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        number = header + 1
        try:
            names = [name.strip() for name in next(reader)]
            keys = self._name_columns(names)
            number = header + reader.line_num + 1
            for cells in reader:
                values = [cell.strip().strip("\ufeff\0 ") for cell in cells]
                extra = any(values[len(keys) :])
                problem = f"more cells than the header's {len(keys)}; quote any that holds a separator"
                if values != names:
                    filled = {key: value for key, value in zip(keys, values, strict=False) if key and value}
                    yield Row(number, filled, problem if extra else None)
                number = header + reader.line_num + 1
        except csv.Error as error:
            raise UsageError(
                f"{self.location}, line {number}: a quote is misplaced or not closed ({error})"
            ) from None

    def _json_rows(self, text: io.TextIOWrapper) -> Iterator[Row]:
        keys: dict[str, str] = {}
        problem = "not a JSON object; JSONL has one whole object on each line"
        for number, line in enumerate(text, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except ValueError, RecursionError:
                record = None
            if not isinstance(record, dict):
                yield Row(number, {}, problem)
                continue
            if not keys.keys() >= record.keys():
                keys |= {name: column_key(name) for name in record}
                self.columns = tuple(dict.fromkeys((*self.columns, *filter(None, keys.values()))))
            yield Row(number, text_cells((keys[name], value) for name, value in record.items()))
        if not keys:
            raise UsageError(f"{self.location} is empty or {problem}")

    def _parquet_rows(self, parquet: ParquetFile) -> Iterator[Row]:
        names = column_names(parquet)
        keys = dict(zip(names, self._name_columns(names), strict=True))
        for number, record in enumerate(records(parquet), 1):
            yield Row(number, text_cells((keys[name], value) for name, value in record.items()))

    def _workbook_rows(self, file: BinaryIO) -> list[Row]:
        def likeness(cells: Sequence[Any]) -> tuple[bool, int, int]:
            keys = [column_key(as_text(cell)) for cell in cells]
            return bool(find_columns(keys, self._anchors)), self._count_known(keys), sum(map(bool, keys))

        worksheets = read_worksheets(file, likeness, HEADER_SEARCH_LINES)
        rows: list[Row] = []
        columns: dict[str, None] = {}
        for title, header, lines in worksheets:
            keys = self._name_columns(map(as_text, header))
            columns |= dict.fromkeys(self.columns)
            shown = title if len(worksheets) > 1 else None
            rows += [Row(at, text_cells(zip(keys, cells, strict=False)), None, shown) for at, cells in lines]
        self.columns = tuple(columns)
        return rows

    def _count_known(self, keys: Iterable[str]) -> int:
        return len(self._known.intersection(map(_run_together, keys)))
