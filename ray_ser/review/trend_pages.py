"""The summary, as a chart, a table and a file."""

from datetime import timedelta

import numpy as np
from fastapi import APIRouter
from starlette.responses import Response

from ray_ser.reporting.overview import MAX_PERIODS
from ray_ser.reporting.summary import (
    NO_DATE,
    PERIODS,
    REASON,
    SMALL_GROUP,
    Summary,
    next_period,
    period_length,
    summarise,
)
from ray_ser.reporting.summary_forms import FILES, Line, footnotes, lines
from ray_ser.review.address import COLUMN_PREFIX
from ray_ser.review.call import NotFound
from ray_ser.review.view import CurrentView, View

LISTED_GROUPS = 300
RECENT_DAYS = (7, 30, 90)

router = APIRouter()


@router.get("/trends")
def show_trends(view: CurrentView) -> Response:
    times = view.archive.select(view.filters)["recorded_at"].dropna()
    days = (times.max() - times.min()).days if len(times) else 0
    period = view.query.get("period", "")
    if period not in PERIODS:
        period = "day" if days < 45 else "week" if days < 365 else "month"
    over_time = summarise(view.archive, view.filters, [period])
    by = view.query.get("by") or next(iter(view.archive.calls.categories), period)
    grouped = over_time if by == period else summarise(view.archive, view.filters, [by])
    groups = grouped.groups.iloc[::-1] if grouped.period else grouped.groups
    last_day = (
        view.archive.calls.frame["recorded_at"].dropna().nlargest(1).dt.tz_convert(view.filters.zone).dt.date
    )
    return view.render(
        "trends.html",
        period=period,
        bars=_bars(over_time, period),
        grouped=grouped,
        rows=[(line, _calls_of(view, grouped, line)) for line in lines(groups.head(LISTED_GROUPS))],
        footnotes=footnotes(grouped, SMALL_GROUP),
        groupings=list(dict.fromkeys([*view.archive.calls.values, REASON, period, *grouped.by])),
        recent={n: (last - timedelta(n - 1), last) for last in last_day for n in RECENT_DAYS},
    )


@router.get("/summary.{form}")
def download_summary(view: CurrentView, form: str) -> Response:
    if form not in FILES:
        raise NotFound("A summary comes as summary.csv or summary.xlsx.")
    content = FILES[form](summarise(view.archive, view.filters, view.query.getlist("by")))
    disposition = {"Content-Disposition": f'attachment; filename="summary.{form}"'}
    return Response(content, headers=disposition, media_type="application/octet-stream")


def _bars(summary: Summary, period: str) -> list[tuple[str, Line | None]]:
    """The latest periods. One without calls keeps its place."""
    found = {line.keys[0]: line for line in lines(summary.groups) if line.keys[0] != NO_DATE}
    if not found:
        return []
    first, last = np.datetime64(min(found)), np.datetime64(max(found))
    step = period_length(period)
    names = np.arange(first, last + step, step)[-MAX_PERIODS:]
    return [(name, found.get(name)) for name in map(str, names)]


def _calls_of(view: View, summary: Summary, line: Line) -> str | None:
    """The address that lists a group's calls."""
    [column], [value] = summary.by, line.keys
    if column in PERIODS and value != NO_DATE:
        first = np.array(value, "datetime64[D]")
        last = next_period(first, column).astype("datetime64[D]") - np.timedelta64(1, "D")
        since, until = view.filters.since or first.item(), view.filters.until or last.item()
        return view.link("/", since=max(since, first.item()), until=min(until, last.item()))
    if column in (*PERIODS, REASON):
        return view.link("/", reason=value) if value in view.archive.calls.reasons else None
    return view.link("/", **{COLUMN_PREFIX + column: value})
