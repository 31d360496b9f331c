"""What a sheet's row says about its recording: the customer's side, the time, the language and a role."""

import difflib
from dataclasses import replace

from ray_ser.config import Side
from ray_ser.errors import RecordingError
from ray_ser.inputs.cells import Row, plain_word
from ray_ser.inputs.languages import is_country, language_code
from ray_ser.inputs.recording import Recording, digest, printable
from ray_ser.inputs.sheets import Sheet
from ray_ser.inputs.time_columns import TIME_COLUMNS, TimeColumns
from ray_ser.records import Role

CHANNEL_NAMES = {"left": 0, "l": 0, "right": 1, "r": 1}
_LANGUAGE_COLUMNS = ("language", "language_code", "lang")
DETAIL_COLUMNS = ("customer_channel", "agent_channel", "role", *_LANGUAGE_COLUMNS, *TIME_COLUMNS)

_ROLES: dict[str, Role | None] = {
    **dict.fromkeys(("customer", "caller", "client", "cliente"), "customer"),
    **dict.fromkeys(("agent", "agente"), "agent"),
    **dict.fromkeys(("unknown", "both", "mixed", "none", "na", "-"), None),
}
_NO_LANGUAGE = ("auto", "unknown", "und", "other", "none", "na", "-")
_MOST_VALUES = 500
"""A column with more different values than this holds neither roles nor languages."""


class Details:
    """Reads the whole sheet first, which shows what its columns hold and how it counts channels.

    That also stops a run on an unreadable file before anything is scored.
    """

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._times = TimeColumns(sheet)
        self._customer, self._agent, self._role = (
            sheet.find([name]) for name in ("customer_channel", "agent_channel", "role")
        )
        self._language = sheet.find(_LANGUAGE_COLUMNS)
        columns = (self._customer, self._agent, self._role, self._language)
        values: dict[str | None, set[str]] = {column: set() for column in columns}
        for row in sheet:
            self._times.see(row)
            for column, seen in values.items():
                if len(seen) < _MOST_VALUES and (value := row.get(column)):
                    seen.add(value)
        numbers = set(map(plain_word, values[self._customer] | values[self._agent]))
        self._counts_from_one = "2" in numbers and "0" not in numbers
        self.notes: list[str] = []
        self._check_roles(sorted(values[self._role]))
        self._check_languages(sorted(values[self._language]))

    def apply(self, recording: Recording, row: Row) -> Recording:
        """The recording with what its row says. A bad value becomes its problem."""
        try:
            if row.problem:
                raise ValueError(row.problem)
            side, time, role = self._side(row), self._times.read(row), self._read_role(row)
            if side and recording.customer_channel not in (None, side):
                raise ValueError("the customer's file is the left channel; leave out the channel columns")
        except ValueError as error:
            problem = RecordingError("list", "bad_row", printable(f"{self._sheet.place(row)}: {error}"))
            version = digest(recording.version, problem.message)
            return replace(recording, version=version, audio_version=recording.version, problem=problem)
        side = side or recording.customer_channel
        language = (name := row.get(self._language)) and language_code(name) or None
        told = replace(recording, language=language, role=recording.role or role)
        if not (side or time or recording.columns or recording.role):
            return told
        # The `language` and `role` columns count among the carried ones.
        filled = sorted(item for item in recording.columns.items() if item[1])
        said = (side, time and time.isoformat(), filled, *filter(None, [recording.role]))
        return replace(
            told,
            version=digest(recording.version, *said),
            audio_version=recording.version,
            customer_channel=side,
            recorded_at=time or recording.recorded_at,
            dated=time is not None,
        )

    def _check_roles(self, values: list[str]) -> None:
        """Where `role` also holds `Supervisor`, `Agent` is a job title and says nothing of who is heard."""
        if other := next((each for each in values if not _resembles_role(each)), None):
            self._note(f"`role` holds {other!r}, so it is not read as whose voice a file holds")
            self._role = None

    def _check_languages(self, values: list[str]) -> None:
        if country := next(filter(is_country, values), None):
            self._note(f"`{self._language}` holds the country {country!r}, so it is not read as a language")
            self._language = None
        elif unknown := [
            each for each in values if each.lower() not in _NO_LANGUAGE and not language_code(each)
        ]:
            shown = ", ".join(map(repr, unknown[:3]))
            self._note(
                f"`{self._language}` holds {shown}, which names no language; such rows go by --language"
            )

    def _note(self, text: str) -> None:
        self.notes.append(printable(f"{self._sheet.location}: {text}"))

    def _read_role(self, row: Row) -> Role | None:
        if (value := row.get(self._role)) and plain_word(value) not in _ROLES:
            raise ValueError(f"role is {value!r}; write customer or agent")
        return _ROLES[plain_word(value)] if value else None

    def _side(self, row: Row) -> Side | None:
        channels = set()
        for column in (self._customer, self._agent):
            if (value := row.get(column)) is None:
                continue
            name = plain_word(value)
            if self._counts_from_one and name in ("1", "2"):
                raise ValueError(
                    f"{column} seems to count from 1, but channel 0 is left; write left or right"
                )
            channel = int(name) if name in ("0", "1") else CHANNEL_NAMES.get(name)
            if channel is None:
                raise ValueError(f"{column} is {value!r}; write left or right")
            channels.add(channel if column == self._customer else 1 - channel)
        if len(channels) > 1:
            raise ValueError("customer_channel and agent_channel name the same side")
        return None if not channels else "right" if channels.pop() else "left"


def _resembles_role(value: str) -> bool:
    """True for a slip of the pen too, which is a bad row and no other kind of column."""
    word = plain_word(value)
    is_slip = word.removesuffix(".").isalpha() and difflib.get_close_matches(
        word, ("customer", "agent"), cutoff=0.8
    )
    return word in _ROLES or bool(is_slip)
