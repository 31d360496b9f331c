"""The report's figures over many calls: totals, periods, groups and failures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ray_ser.conversation.mood import polarity
from ray_ser.reporting.filters import group_names
from ray_ser.reporting.summary import SMALL_GROUP
from ray_ser.tables.schemas import ESCALATED

MAX_PERIODS = 92
MAX_GROUPS = 30
_PERIODS = {"day": "D", "week": "W", "month": "M", "year": "Y"}


@dataclass(frozen=True)
class Group:
    name: str
    calls: int
    shares: Mapping[str, float]
    """Of the group's scored voice time, by emotion."""
    sentiment: float | None
    escalated: int

    @property
    def is_small(self) -> bool:
        return self.calls < SMALL_GROUP

    @property
    def negative(self) -> float:
        return sum(share for label, share in self.shares.items() if polarity(label) < 0)

    @property
    def emotional(self) -> float:
        return sum(share for label, share in self.shares.items() if label != "neutral")


@dataclass(frozen=True)
class Trend:
    unit: str
    periods: Sequence[Group]
    undated: int


@dataclass(frozen=True)
class Cause:
    stage: str
    code: str
    count: int
    retryable: int
    source: str
    message: str


@dataclass(frozen=True)
class Overview:
    """Rows of `recordings`, and for the same index each call's seconds of voice by emotion."""

    calls: pd.DataFrame
    seconds: pd.DataFrame

    def total(self) -> Group:
        return self._group("all calls", self.calls.index)

    def trend(self) -> Trend:
        """By day, or by the shortest longer period that fits the chart. Periods without calls are kept."""
        times = self.calls["recorded_at"].dropna().dt.tz_localize(None)
        undated = len(self.calls) - len(times)
        if times.empty:
            return Trend("day", [], undated)
        spans = {
            unit: pd.period_range(times.min(), times.max(), freq=code) for unit, code in _PERIODS.items()
        }
        unit = next((unit for unit, span in spans.items() if len(span) <= MAX_PERIODS), "year")
        members = times.groupby(times.dt.to_period(_PERIODS[unit])).groups
        periods = [
            self._group(str(period)[:10], members.get(period, times.index[:0])) for period in spans[unit]
        ]
        return Trend(unit, periods, undated)

    def breakdown(self, column: str) -> list[Group]:
        """The commonest values, the most negative first and small groups last, and the rest as one."""
        values = group_names(self.calls[column])
        counts = values.value_counts()
        common = counts.index[:MAX_GROUPS]
        groups = [self._group(value, values.index[values == value]) for value in common]
        groups.sort(key=lambda group: (group.is_small, 0 if group.is_small else -group.negative, group.name))
        if len(counts) > MAX_GROUPS:
            name = f"({len(counts) - MAX_GROUPS:,} other values)"
            groups.append(self._group(name, values.index[~values.isin(common)]))
        return groups

    def reasons(self) -> dict[str, int]:
        """How many calls give each, the commonest first."""
        return self.calls["reasons"].explode().value_counts().head(MAX_GROUPS).to_dict()

    def _group(self, name: str, index: pd.Index) -> Group:
        calls, seconds = self.calls.loc[index, ["sentiment", "escalation"]], self.seconds.loc[index].sum()
        sentiment = calls["sentiment"].dropna()
        return Group(
            name=name,
            calls=len(index),
            shares=(seconds[seconds > 0] / seconds.sum()).to_dict(),
            sentiment=float(sentiment.mean()) if len(sentiment) else None,
            escalated=int((calls["escalation"] >= ESCALATED).sum()),
        )


def seconds_by_emotion(segments: pd.DataFrame) -> pd.DataFrame:
    """One row per recording. Agents are left out even where they were scored."""
    scored = segments[segments["role"] != "agent"].dropna(subset="emotion")
    seconds = scored["end_s"] - scored["start_s"]
    return seconds.groupby([scored["recording_id"], scored["emotion"]]).sum().unstack()


def causes(errors: pd.DataFrame) -> list[Cause]:
    found = [
        Cause(stage, code, len(rows), int(rows["retryable"].sum()), *rows.iloc[0][["source", "message"]])
        for (stage, code), rows in errors.groupby(["stage", "code"])
    ]
    return sorted(found, key=lambda cause: -cause.count)
