"""Figures for groups of calls, beside those of the period before. The app's trends are these too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ray_ser.errors import UsageError
from ray_ser.reporting.archive import Archive
from ray_ser.reporting.filters import Filters, between, find_column, group_names, local_days
from ray_ser.tables.schemas import ESCALATED

PERIODS = ("day", "week", "month")
REASON = "reason"
SMALL_GROUP = 20
"""With fewer calls, the interval around one call in five is wider than 30 points."""
TOP_REASONS = 3
NO_DATE, NO_REASON, ALL = "(no date)", "(none)", "all calls"

_Z = 1.959964
"""For 95% intervals."""
_Days = NDArray[np.datetime64]


@dataclass(frozen=True)
class Summary:
    by: Sequence[str]
    period: str | None
    """The one of `by` that is a day, a week or a month."""
    groups: pd.DataFrame
    """A row for each group, with its values of `by` as the index. docs/summary.md has the columns."""
    compared_with: str | None


def summarise(archive: Archive, filters: Filters, by: Sequence[str], min_calls: int = SMALL_GROUP) -> Summary:
    any_day = archive.select(replace(filters, since=None, until=None))
    by = list(dict.fromkeys(find_column(any_day, name, [*PERIODS, REASON]) for name in by))
    periods = [name for name in by if name in PERIODS]
    if len(periods) > 1:
        raise UsageError(f"group by one of day, week and month, not by both {periods[0]} and {periods[1]}")
    period = periods[0] if periods else None
    days = local_days(any_day)
    inside = between(days, filters.since, filters.until) | (not (filters.since or filters.until))
    groups = _figures(any_day[inside], by, days[inside])

    if period:
        # Moved on by one period, each call lands in the group that it is to be compared with.
        earlier, compared_with = ~np.isnat(days), f"the {period} before"
        days = next_period(days, period)
    elif filters.since and inside.any():
        first, last = _range_before(np.datetime64(filters.since), filters.until or days[inside].max())
        earlier, compared_with = between(days, first, last), f"{first} to {last}"
    else:
        earlier, compared_with = np.zeros(len(days), bool), None
    before = _shares(_grouped(any_day[earlier], by, days[earlier])).reindex(groups.index)
    return Summary(by, period, _ranked(_compared(groups, before), by, period, min_calls), compared_with)


def period_start(days: _Days, period: str) -> _Days:
    if period == "week":
        # numpy's weeks start on a Thursday, as 1970 did, and ours on a Monday.
        shift = np.timedelta64(3, "D")
        return (days + shift).astype("datetime64[W]").astype("datetime64[D]") - shift
    return days.astype("datetime64[M]") if period == "month" else days


def period_length(period: str) -> np.timedelta64:
    return np.timedelta64(1, "M") if period == "month" else np.timedelta64(7 if period == "week" else 1, "D")


def next_period(days: _Days, period: str) -> _Days:
    return period_start(days, period) + period_length(period)


def _range_before(first: np.datetime64, last: object) -> tuple[np.datetime64, np.datetime64]:
    """As many days, or as many months where the range is whole months."""
    day = np.timedelta64(1, "D")
    edges = np.array([first, last], "datetime64[D]") + np.array([0, 1]) * day
    months = edges.astype("datetime64[M]")
    start, end = months if (months == edges).all() else edges
    return (start - (end - start)).astype("datetime64[D]"), first - day


def _grouped(calls: pd.DataFrame, by: Sequence[str], days: _Days) -> pd.DataFrame:
    """The columns that the figures need, with the group as the index. A call counts under each reason."""
    keys: dict[str, object] = {}
    for name in by:
        if name in PERIODS:
            starts, places = np.unique(period_start(days, name), return_inverse=True)
            keys[name] = np.where(np.isnat(starts), NO_DATE, starts.astype(str))[places]
        else:
            keys[name] = calls["reasons"] if name == REASON else group_names(calls[name])
    groups = pd.DataFrame(keys or {"group": ALL}, index=calls.index)
    if REASON in keys:
        groups = groups.explode(REASON).fillna(NO_REASON)
    columns = ["escalation", "reasons", "duration_s", "customer_talk_s", "agent_talk_s", "silence_s"]
    rows = calls.loc[groups.index, [*columns, "interruptions", "sentiment"]]
    return rows.set_axis(pd.MultiIndex.from_frame(groups))


def _each(rows: pd.DataFrame | pd.Series) -> pd.api.typing.DataFrameGroupBy:
    return rows.groupby(level=list(range(rows.index.nlevels)))


def _shares(rows: pd.DataFrame) -> pd.DataFrame:
    """With Wilson's interval, which holds for few calls and for none escalated."""
    counts = _each(rows["escalation"] >= ESCALATED).agg(calls="size", escalated="sum")
    calls, share = counts["calls"], counts["escalated"] / counts["calls"]
    middle = (calls * share + _Z**2 / 2) / (calls + _Z**2)
    reach = _Z * np.sqrt(calls * share * (1 - share) + _Z**2 / 4) / (calls + _Z**2)
    low, high = (middle - reach).clip(0, share), (middle + reach).clip(share, 1)
    return counts.assign(escalated_share=share, escalated_low=low, escalated_high=high)


def _figures(calls: pd.DataFrame, by: Sequence[str], days: _Days) -> pd.DataFrame:
    rows = _grouped(calls, by, days)
    numbers = _each(rows.drop(columns="reasons").astype(float))
    sums, means = numbers.sum(), numbers.mean()
    groups = _shares(rows)
    return groups.assign(
        top_reasons=_top_reasons(rows["reasons"], groups.index),
        mean_duration_s=means["duration_s"],
        customer_talk_share=sums["customer_talk_s"] / (sums["customer_talk_s"] + sums["agent_talk_s"]),
        silence_share=sums["silence_s"] / sums["duration_s"],
        mean_interruptions=means["interruptions"],
        mean_sentiment=means["sentiment"],
    )


def _top_reasons(reasons: pd.Series, groups: pd.Index) -> pd.Series:
    """For each group, a list of names with their counts."""
    counts = _each(reasons.explode().dropna()).value_counts().sort_index()
    top: dict[tuple[str, ...], list[tuple[str, int]]] = {}
    for (*group, reason), count in counts.sort_values(ascending=False, kind="stable").items():
        top.setdefault(tuple(group), []).append((reason, count))
    keys = (group if isinstance(group, tuple) else (group,) for group in groups)
    return pd.Series([top.get(key, [])[:TOP_REASONS] for key in keys], groups, object)


def _compared(now: pd.DataFrame, before: pd.DataFrame) -> pd.DataFrame:
    """The change's interval is Newcombe's, made from the two of Wilson."""
    change = now["escalated_share"] - before["escalated_share"]
    (now_down, now_up), (before_down, before_up) = (
        (each["escalated_share"] - each["escalated_low"], each["escalated_high"] - each["escalated_share"])
        for each in (now, before)
    )
    return now.assign(
        previous_calls=before["calls"].astype("Int64"),
        previous_share=before["escalated_share"],
        change=change,
        change_low=change - np.hypot(now_down, before_up),
        change_high=change + np.hypot(now_up, before_down),
    )


def _ranked(groups: pd.DataFrame, by: Sequence[str], period: str | None, min_calls: int) -> pd.DataFrame:
    """Within each period, the most escalated first, and then the small groups by name."""
    small = groups["calls"] < min_calls
    when = groups.index.get_level_values(period).to_numpy() if period else np.zeros(len(groups))
    shares = groups["escalated_share"].where(~small & any(name != period for name in by))
    rank = shares.groupby(when).rank(ascending=False, method="min")
    order = np.lexsort((rank.fillna(np.inf), pd.factorize(when, sort=True)[0]))
    return groups.assign(small=small, rank=rank.astype("Int64")).iloc[order]
