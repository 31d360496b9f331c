"""Which of a sheet's columns say when a call was recorded."""

import re
from datetime import UTC, datetime, time, tzinfo

from ray_ser.inputs.cells import Row
from ray_ser.inputs.dates import looks_like_date, parse_time, shows_day_first
from ray_ser.inputs.sheets import Sheet, find_columns
from ray_ser.inputs.zones import parse_zone

_DATES = ("recorded_at", "started_at", "timestamp", "datetime", "date_time", "call_date", "date")
_MAYBE_DATES = (
    *("start_time", "start_date_time", "start_timestamp", "start_stamp", "call_start", "call_start_time"),
    *("call_time", "call_date_time", "recording_start_time", "initiation_timestamp", "start", "started"),
    *("start_date", "recording_date", "time"),
)
"""These may as well hold a time of day or the seconds into a file, so their cells have to show dates."""
_CLOCKS = ("time", "start_time", "call_time", "call_start", "call_start_time", "start")
_TIMES = (*_DATES, *_MAYBE_DATES, *(f"{name}_utc" for name in (*_DATES, *_MAYBE_DATES)))
_ZONES = ("timezone", "time_zone", "tz", "utc_offset")
TIME_COLUMNS = (*_TIMES, *_ZONES)

_CLOCK = re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d([.,]\d+)?)?(?![\d.,:])")
_MIDNIGHT = re.compile(r"[T ]0?0:00(:00(\.0+)?)?$")


class TimeColumns:
    """`see` every row before the first `read`: other rows settle the order of day and month."""

    def __init__(self, sheet: Sheet) -> None:
        self._columns = find_columns(sheet.columns, _TIMES)
        self._zone_column = sheet.find(_ZONES)
        self._certain = [name for name in _DATES if name in sheet.columns]
        self._clocks = find_columns(sheet.columns, _CLOCKS)
        self._dates_ahead = dict.fromkeys(self._columns, 0)
        self._orders: dict[str, set[bool | None]] = {column: set() for column in self._columns}

    def see(self, row: Row) -> None:
        for column in self._columns:
            if value := row.get(column):
                self._dates_ahead[column] += 1 if looks_like_date(value) else -1
                self._orders[column].add(shows_day_first(value))

    def read(self, row: Row) -> datetime | None:
        """In UTC. Raises ValueError."""
        dated = [column for column in self._columns if self._dates_ahead[column] > 0]
        column = next(iter(self._certain or dated), None)
        if column is None or (value := row.get(column)) is None:
            return None
        moment = self._with_clock(row, column, value, dated)
        try:
            return moment.replace(tzinfo=moment.tzinfo or self._zone(row, column)).astimezone(UTC)
        except OverflowError:
            raise ValueError(f"{column} {value!r} is not a date") from None

    def _zone(self, row: Row, column: str) -> tzinfo:
        if column.endswith("utc") or (name := row.get(self._zone_column)) is None:
            return UTC
        if (zone := parse_zone(name)) is None:
            raise ValueError(f"{self._zone_column} is {name!r}; write it as America/Chicago, UTC or -06:00")
        return zone

    def _with_clock(self, row: Row, column: str, value: str, dated: list[str]) -> datetime:
        moment = self._parse(column, value)
        if moment.time() != time() or ":" in _MIDNIGHT.sub("", value):
            return moment
        for other in self._clocks:
            if other == column or not (clock := row.get(other)):
                continue
            if other in dated:
                return self._parse(other, clock, column)
            if _CLOCK.match(clock):
                return self._parse(other, f"{moment.date()} {clock}")
        return moment

    def _parse(self, column: str, value: str, beside: str | None = None) -> datetime:
        orders = (self._orders[column] | self._orders[beside or column]) - {None}
        try:
            return parse_time(value, orders.pop() if len(orders) == 1 else None)
        except ValueError as error:
            raise ValueError(f"{column} {error}") from None
