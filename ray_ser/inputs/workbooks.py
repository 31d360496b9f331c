"""The cells of an Excel workbook, as a CSV of it would show them."""

import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import dropwhile, islice
from typing import Any, BinaryIO, NamedTuple
from zipfile import BadZipFile

from ray_ser.errors import RecordingError

_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, SyntaxError, LookupError, ValueError, TypeError)
"""openpyxl passes on whatever its zip and XML readers raise."""

Likeness = Callable[[Sequence[Any]], tuple[bool, int, int]]
"""Whether a row is surely a header, and then how much it looks like one."""


class Worksheet(NamedTuple):
    title: str
    header: list[Any]
    rows: list[tuple[int, list[Any]]]
    """Those below the header, each with its number."""


def read_worksheets(file: BinaryIO, likeness: Likeness, top: int) -> list[Worksheet]:
    """The visible worksheets with a sure header among their `top` rows, or else the likeliest one."""
    # It takes a fifth of a second, which only a run with a workbook should pay.
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            headers = {
                sheet: max(islice(_rows(sheet), top), key=likeness, default=[])
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
            sure = [sheet for sheet, header in headers.items() if likeness(header)[0]]
            chosen = sure or [max(headers, key=lambda sheet: likeness(headers[sheet]))]
            return [_below(sheet, headers[sheet]) for sheet in chosen]
    except _DAMAGE as error:
        message = "it is damaged, has a password or is no Excel workbook; save it as .xlsx or CSV UTF-8"
        raise RecordingError("read", "corrupt", message) from error


def _below(sheet: Any, header: list[Any]) -> Worksheet:
    rows = dropwhile(lambda row: row[1] != header, enumerate(_rows(sheet), 1))
    return Worksheet(sheet.title, header, [row for row in rows if row[1] != header])


def _rows(sheet: Any) -> Iterator[list[Any]]:
    # Some programs state a size of one cell, whatever the worksheet holds.
    sheet.reset_dimensions()
    return ([_shown(cell) for cell in row] for row in sheet.iter_rows())


def _shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    if isinstance(value, time | timedelta) and "s" not in cell.number_format:
        # Excel takes a typed 1:23 for hours and minutes, and shows it as typed.
        minutes = value.hour * 60 + value.minute if isinstance(value, time) else value // timedelta(minutes=1)
        return f"{minutes // 60}:{minutes % 60:02}"
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return f"{value:0{len(cell.number_format)}}"
    return value
