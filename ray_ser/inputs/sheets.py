"""Rows of text from a CSV, JSONL or Parquet file, as people and spreadsheets save them."""

import csv
import io
import itertools
import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ray_ser.audio.formats import extension
from ray_ser.errors import RecordingError, UsageError
from ray_ser.storage.entries import Entry
from ray_ser.storage.opening import open_entry

SHEET_EXTENSIONS = frozenset(("csv", "tsv", "txt", "jsonl", "ndjson", "parquet"))
HEADER_SEARCH_LINES = 50
_MISSING = frozenset(("", "NULL", "null", "NaN", "nan", "N/A", "n/a", "#N/A", "\\N"))


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """The line in a text file or the row in a Parquet file, from 1."""
    cells: dict[str, str]
    """Trimmed, and without those that are blank."""
    problem: str | None = None

    def get(self, column: str | None) -> str | None:
        """A cell whose value the product acts on, where an export's NULL or #N/A is a blank."""
        value = self.cells.get(column or "", "")
        return None if value in _MISSING else value


def column_key(name: str) -> str:
    """`Call ID`, `call-id` and `CALL_ID` are all `call_id`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", name).lower()).strip("_")


class Sheet:
    """A table that can be read more than once. `known` are column names by which to find a CSV's header."""

    def __init__(self, entry: Entry, known: Collection[str]) -> None:
        self.location = entry.location
        self.delimiter = ""
        self.columns: tuple[str, ...] = ()
        self._entry, self._known = entry, known
        self._format = extension(entry.location)
        rows = iter(self)
        next(rows, None)
        if self._format in ("jsonl", "ndjson"):
            # Any line may bring a new key.
            for _ in rows:
                pass

    def find(self, names: Iterable[str]) -> str | None:
        """The first of `names` that is a column."""
        return next((name for name in names if name in self.columns), None)

    def place(self, row: Row) -> str:
        return f"{self.location}, {'row' if self._format == 'parquet' else 'line'} {row.number}"

    def __iter__(self) -> Iterator[Row]:
        try:
            with open_entry(self._entry, 2**20) as file:
                if self._format == "parquet":
                    rows = self._parquet_rows(pq.ParquetFile(file))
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
            found = len(set(keys).intersection(self._known))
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
            except (ValueError, RecursionError):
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

    def _parquet_rows(self, parquet: pq.ParquetFile) -> Iterator[Row]:
        fields = [field for field in parquet.schema_arrow if not field.name.startswith("__index_level_")]
        keys = dict(
            zip(
                (field.name for field in fields),
                self._name_columns(field.name for field in fields),
                strict=True,
            )
        )
        # Audio bytes stay unread: of a Hugging Face audio column, only the path is a cell.
        wanted = [
            f"{field.name}.path" if is_audio_struct(field.type) else field.name
            for field in fields
            if not is_bytes(field.type)
        ]
        classes = _class_names(parquet.schema_arrow)
        records = (
            record for batch in parquet.iter_batches(4096, columns=wanted) for record in batch.to_pylist()
        )
        for number, record in enumerate(records, 1):
            for name, names in classes.items():
                record[name] = names.get(record[name])
            yield Row(number, text_cells((keys[name], value) for name, value in record.items()))


def is_bytes(kind: pa.DataType) -> bool:
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind)


def is_audio_struct(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and "bytes" in kind.names


def _class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    """Hugging Face stores a label as a number, and its names in the schema."""
    features = (
        json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    )
    return {
        field.name: dict(enumerate(features[field.name]["names"]))
        for field in schema
        if pa.types.is_integer(field.type) and "names" in features.get(field.name, ())
    }


def text_cells(items: Iterable[tuple[str, Any]]) -> dict[str, str]:
    return {key: text for key, value in items if key and (text := _text(value))}


def _text(value: Any) -> str:
    if isinstance(value, dict) and value.keys() <= {"path", "bytes"}:
        value = value.get("path")
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        return str(int(value))
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    # JSON can spell half a character, which nothing downstream can store.
    return str(value).encode(errors="replace").decode().strip().strip("\0")
