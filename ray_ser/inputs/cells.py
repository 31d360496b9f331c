"""A sheet's row, and its values as text."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

_MISSING = frozenset(("", "NULL", "null", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "NaT", "\\N"))


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """The line in a text file or the row in any other, from 1."""
    cells: dict[str, str]
    """Trimmed, and without those that are blank."""
    problem: str | None = None
    worksheet: str | None = None
    """Its name, in a workbook that has several to read."""

    def get(self, column: str | None) -> str | None:
        """A cell whose value the product acts on, where an export's NULL or #N/A is a blank."""
        value = self.cells.get(column or "", "")
        return None if value in _MISSING else value


def column_key(name: str) -> str:
    """`Call ID`, `call-id` and `CALL_ID` are all `call_id`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", name).lower()).strip("_")


def plain_word(cell: str) -> str:
    """A cell that makes a choice, in lower case. `1.0` is `1`: pandas writes so once any cell is blank."""
    word = unicodedata.normalize("NFKC", cell).lower()
    number = re.fullmatch(r"\+?0*(\d+)([.,]0*)?", word)
    return number[1] if number else word


def text_cells(items: Iterable[tuple[str, Any]]) -> dict[str, str]:
    return {key: text for key, value in items if key and (text := as_text(value))}


def as_text(value: Any) -> str:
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
