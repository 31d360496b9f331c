"""A table that names the recordings to score, and says more about each."""

import itertools
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from ray_ser.config import Side
from ray_ser.errors import RecordingError, UsageError
from ray_ser.inputs.dates import parse_time, shows_day_first
from ray_ser.inputs.recording import Recording, digest, printable
from ray_ser.inputs.references import PATH_COLUMNS, find_recordings, locate
from ray_ser.inputs.sheets import Row, Sheet
from ray_ser.storage.entries import Entry

TIME_COLUMNS = ("recorded_at", "started_at", "timestamp", "datetime", "date_time", "call_date", "date")
ROLE_COLUMNS = ("customer_channel", "agent_channel")
KNOWN_COLUMNS = frozenset((*PATH_COLUMNS, *TIME_COLUMNS, *ROLE_COLUMNS))
CHANNEL_NAMES = {"left": 0, "l": 0, "right": 1, "r": 1}


class Details:
    """Reads the customer's side and the time from a sheet's rows.

    It first reads the whole sheet, which shows its order of day and month and how it counts channels, and
    stops a run on an unreadable file before anything is scored.
    """

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._time_column = sheet.find(TIME_COLUMNS)
        orders, sides = set(), set()
        for row in sheet:
            orders.add(shows_day_first(row.get(self._time_column) or ""))
            sides.update({"0", "2"}.intersection(map(row.get, ROLE_COLUMNS)))
        orders.discard(None)
        self._day_first = orders.pop() if len(orders) == 1 else None
        self._counts_from_one = sides == {"2"}

    def apply(self, recording: Recording, row: Row) -> Recording:
        """The recording with what its row says. A bad value becomes its problem."""
        try:
            if row.problem:
                raise ValueError(row.problem)
            side, time = self._side(row), self._time(row)
        except ValueError as error:
            problem = RecordingError("list", "bad_row", printable(f"{self._sheet.place(row)}: {error}"))
            version = digest(recording.version, problem.message)
            return replace(recording, version=version, audio_version=recording.version, problem=problem)
        if not (side or time or recording.columns):
            return recording
        filled = sorted(item for item in recording.columns.items() if item[1])
        version = digest(recording.version, side, time and time.isoformat(), filled)
        return replace(
            recording,
            version=version,
            audio_version=recording.version,
            customer_channel=side,
            recorded_at=time or recording.recorded_at,
            dated=time is not None,
        )

    def _side(self, row: Row) -> Side | None:
        channels = set()
        for column in ROLE_COLUMNS:
            if (value := row.get(column)) is None:
                continue
            name = value.lower().removesuffix(".0")
            if self._counts_from_one and name in ("1", "2"):
                raise ValueError(
                    f"{column} seems to count from 1, but channel 0 is left; write left or right"
                )
            channel = int(name) if name in ("0", "1") else CHANNEL_NAMES.get(name)
            if channel is None:
                raise ValueError(f"{column} is {value!r}; write left or right")
            channels.add(channel if column == "customer_channel" else 1 - channel)
        if len(channels) > 1:
            raise ValueError("customer_channel and agent_channel name the same side")
        return None if not channels else "right" if channels.pop() else "left"

    def _time(self, row: Row) -> datetime | None:
        if (value := row.get(self._time_column)) is None:
            return None
        if ":" not in value and ":" in (clock := row.get("time") or ""):
            value = f"{value} {clock}"
        try:
            return parse_time(value, self._day_first)
        except ValueError as error:
            raise ValueError(f"{self._time_column} {error}") from None


class Manifest:
    def __init__(self, entry: Entry) -> None:
        self._sheet = Sheet(entry, KNOWN_COLUMNS)
        self._path_column = self._sheet.find(PATH_COLUMNS)
        if self._path_column is None:
            found = ", ".join(self._sheet.columns[:10]) or "none"
            raise UsageError(
                f"{entry.location} needs a header with a `path` or `audio` column; it has: {found}"
            )
        self._details = Details(self._sheet)
        used = (self._path_column, "recorded_at", "customer_channel")
        self.columns = tuple(column for column in self._sheet.columns if column not in used)

    def __iter__(self) -> Iterator[Recording]:
        rows, ahead = itertools.tee(self._first_mentions())
        found = find_recordings(location for _, location in ahead if location)
        for row, location in rows:
            if location:
                recording = next(found)
            else:
                recording = Recording(printable(f"{self._sheet.location}#{row.number}"), "", 0)
                row = replace(row, problem=row.problem or f"{self._path_column} is blank")
            columns = {column: row.cells.get(column) for column in self.columns}
            yield self._details.apply(replace(recording, columns=columns), row)

    def _first_mentions(self) -> Iterator[tuple[Row, str | None]]:
        seen: set[str] = set()
        for row in self._sheet:
            cell = row.get(self._path_column)
            if cell is None:
                yield row, None
                continue
            location = locate(cell, self._sheet.location)
            if (key := unicodedata.normalize("NFC", location)) not in seen:
                seen.add(key)
                yield row, location
