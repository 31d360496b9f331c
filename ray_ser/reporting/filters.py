"""Which calls to look at. The report, the summary and the app all choose with this."""

import zoneinfo
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ray_ser.errors import UsageError
from ray_ser.inputs.cells import column_key
from ray_ser.records import NEUTRAL
from ray_ser.tables.schemas import ESCALATED, SHARE_PREFIX, carried_columns

BLANK = "(blank)"
_OWN_CATEGORIES = ("language", "emotion", "roles_from", "codec", "model_id")


@dataclass(frozen=True)
class Filters:
    """A call must pass every filter. Where one has several values, any of them will do."""

    since: date | None = None
    until: date | None = None
    """The last day that counts."""
    zone: str = "UTC"
    reasons: Sequence[str] = ()
    emotions: Sequence[str] = ()
    where: Sequence[tuple[str, str]] = ()
    """A column's name and a value."""
    escalated: bool = False
    search: str = ""
    """`Archive.select` applies this one, which needs the transcripts."""

    def __post_init__(self) -> None:
        try:
            zoneinfo.ZoneInfo(self.zone)
        except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
            raise UsageError(f"{self.zone!r} is not a time zone; give a name such as Europe/Paris") from None
        if self.since and self.until and self.until < self.since:
            raise UsageError(f"the dates end on {self.until}, before they start on {self.since}")

    def apply(self, calls: pd.DataFrame) -> pd.DataFrame:
        calls = calls.assign(recorded_at=calls["recorded_at"].dt.tz_convert(zoneinfo.ZoneInfo(self.zone)))
        keep = np.ones(len(calls), bool)
        if self.since or self.until:
            keep &= between(local_days(calls), self.since, self.until)
        if self.escalated:
            keep &= (calls["escalation"] >= ESCALATED).to_numpy()
        if self.reasons:
            reasons = calls["reasons"].explode().dropna()
            wanted = [name for name in reasons.unique() if column_key(name) in map(column_key, self.reasons)]
            keep &= calls.index.isin(reasons.index[reasons.isin(wanted)])
        if self.emotions:
            keep &= np.any([_shows(calls, emotion.lower()) for emotion in self.emotions], axis=0)
        by_column: dict[str, list[str]] = {}
        for name, value in self.where:
            by_column.setdefault(find_column(calls, name), []).append(value.strip().lower() or BLANK)
        for column, values in by_column.items():
            keep &= group_names(calls[column]).str.lower().isin(values).to_numpy()
        return calls if keep.all() else calls[keep]

    def describe(self) -> list[str]:
        """Each filter in a few words."""
        phrases = {
            f"from {self.since}": self.since,
            f"to {self.until}": self.until,
            "escalated": self.escalated,
            "reason " + " or ".join(self.reasons): self.reasons,
            "emotion " + " or ".join(self.emotions): self.emotions,
            **{f"{column} = {value}": True for column, value in self.where},
            f"saying “{self.search}”": self.search.strip(),
        }
        return [phrase for phrase, applies in phrases.items() if applies]


def parse_day(text: str | None) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text else None
    except ValueError:
        raise UsageError(f"{text!r} is not a date; write it as 2026-03-31") from None


def parse_where(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not (column.strip() and equals):
        raise UsageError(f"{text!r} is not COLUMN=VALUE, as in queue=billing")
    return column.strip(), value


def find_column(calls: pd.DataFrame, name: str, others: Iterable[str] = ()) -> str:
    """The column that a user calls `name`, as the manifest or the table spells it."""
    carried = carried_columns(calls.columns.drop("_part"))
    known = [*others, *carried, *_OWN_CATEGORIES]
    for spelling in (column_key(name), f"manifest_{column_key(name)}"):
        if found := next((column for column in known if column_key(column) == spelling), None):
            return found
    raise UsageError(f"the calls have no column {name!r}; choose from {', '.join(dict.fromkeys(known))}")


def group_names(column: pd.Series) -> pd.Series:
    return column.fillna("").astype(str).str.strip().replace("", BLANK)


def local_days(calls: pd.DataFrame) -> NDArray[np.datetime64]:
    return calls["recorded_at"].dt.tz_localize(None).to_numpy().astype("datetime64[D]")


def between(
    days: NDArray[np.datetime64], first: date | np.datetime64 | None, last: date | np.datetime64 | None
) -> NDArray[np.bool_]:
    """A call without a date is in no range."""
    earliest, latest = (date.min if first is None else first), (date.max if last is None else last)
    return (days >= np.datetime64(earliest)) & (days <= np.datetime64(latest))


def _shows(calls: pd.DataFrame, emotion: str) -> NDArray[np.bool_]:
    """Most calls are mostly neutral, so any turn counts for the other emotions."""
    found = calls["emotion"].eq(emotion).fillna(False)
    if emotion != NEUTRAL and SHARE_PREFIX + emotion in calls:
        found |= calls[SHARE_PREFIX + emotion] > 0
    return found.to_numpy(bool)
