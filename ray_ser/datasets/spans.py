"""The part of a recording that a labelled row means."""

import math
import re
import unicodedata

from ray_ser.inputs.cells import Row
from ray_ser.inputs.dates import looks_like_date
from ray_ser.inputs.sheets import find_columns

_UNITS = ("_s", "", "_sec", "_secs", "_seconds", "_ms")


def _with_units(*names: str) -> tuple[str, ...]:
    return tuple(name + unit for name in names for unit in _UNITS)


_STARTS = _with_units("start", "start_time", "begin", "begin_time", "segment_start", "onset", "offset")
_ENDS = _with_units("end", "end_time", "stop", "stop_time", "segment_end")
_LENGTHS = _with_units("duration")


class Spans:
    """Reads a start and an end, or a start and a duration, from rows with these columns."""

    def __init__(self, columns: tuple[str, ...], decimal_comma: bool = False) -> None:
        self._starts, self._ends, self._lengths = (
            find_columns(columns, names) for names in (_STARTS, _ENDS, _LENGTHS)
        )
        if self._starts and self._starts[0].startswith("onset"):
            self._ends += find_columns(columns, _with_units("offset"))
        self._starts = [column for column in self._starts if column not in self._ends]
        self._decimal_comma = decimal_comma

    def read(self, row: Row) -> tuple[float | None, float | None]:
        """Start and end in seconds. Raises ValueError."""
        start, end = (_first_filled(row, columns) for columns in (self._starts, self._ends))
        start_s = self._seconds(row, start) if start else None
        if end:
            end_s = self._seconds(row, end)
            if start_s is None:
                raise ValueError(f"{end} is {row.cells[end]}, but the row has no start")
            if end_s <= start_s:
                raise ValueError(f"{end} is {row.cells[end]}, so {start} must be a smaller number")
            return start_s, end_s
        if start_s is not None and (length := _first_filled(row, self._lengths)):
            return start_s, start_s + self._seconds(row, length)
        return start_s, None

    def _seconds(self, row: Row, column: str) -> float:
        """Seconds as 83.5, 83,5, 1:23.5, 1,283.5 or 83.5 s."""
        value = row.cells[column]
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", value) and not self._decimal_comma:
            raise ValueError(
                f"the comma in {column} {value!r} could mark thousands or decimals; write 1234.5"
            )
        number = "".join(unicodedata.normalize("NFKC", value).split())
        in_ms = number.endswith("ms") or (column.endswith("ms") and ":" not in number)
        number = re.sub(r"(ms|s|secs?|seconds)$", "", number)
        if grouped := re.fullmatch(r"(\d{1,3})([.,])(\d{3}(?!\2)[.,]\d+)", number):
            number = grouped[1] + grouped[3]
        try:
            parts = [float(part) for part in number.replace(",", ".").split(":")]
        except ValueError:
            parts = [math.nan]
        if len(parts) > 3 or not all(0 <= part < math.inf for part in parts):
            raise ValueError(f"{column} is {value!r}; write seconds from the recording's start, as 83.5")
        return sum(part * 60**power for power, part in enumerate(reversed(parts))) / (1000 if in_ms else 1)


def _first_filled(row: Row, columns: list[str]) -> str | None:
    """A manifest with labels added has the call's date in `start_time`, which is no place in the call."""
    return next((name for name in columns if (value := row.get(name)) and not _is_date(name, value)), None)


def _is_date(column: str, value: str) -> bool:
    is_small_number = re.fullmatch(r"\d{1,9}([.,]\d+)*", value)
    return not column.endswith("_s") and not is_small_number and looks_like_date(value)
