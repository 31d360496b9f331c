"""One self-contained HTML page about a scored archive."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from ray_ser.reporting import pages
from ray_ser.reporting.archive import Archive, records
from ray_ser.reporting.filters import Filters, find_column
from ray_ser.reporting.overview import Overview, causes, seconds_by_emotion
from ray_ser.reporting.timeline import Timeline, timeline
from ray_ser.reporting.turns import COLUMNS
from ray_ser.storage.filesystem import write_bytes
from ray_ser.tables.reading import open_table, read_table, scan_table
from ray_ser.tables.selection import Selection

MAX_COLUMNS = 20
MAX_LINES = 6000
"""Transcript lines on the whole page, which keeps it under 10 MB."""


def write_report(
    output: str, out: str, *, calls: int = 25, by: Sequence[str] = (), filters: Filters | None = None
) -> None:
    """Report on the tables under `output`, with the `calls` worst calls, grouped `by` carried columns."""
    archive, filters = Archive(output), filters or Filters()
    chosen = archive.select(filters)
    columns = [find_column(chosen, name) for name in by] or archive.calls.categories[:MAX_COLUMNS]
    overview = Overview(chosen, _seconds(output, chosen))
    page = pages.templates().get_template("report.html")
    html = page.render(
        output=output,
        filters=filters,
        total=overview.total(),
        hours=chosen["duration_s"].sum() / 3600,
        models=sorted(chosen["model_id"].dropna().unique()),
        roles_unknown=int((chosen["customer_talk_s"].isna() & (chosen["talk_s"] > 0)).sum()),
        colours=pages.colours(overview.seconds.columns),
        reasons=overview.reasons(),
        trend=overview.trend(),
        categories=archive.calls.categories,
        breakdowns={column: overview.breakdown(column) for column in columns if len(chosen)},
        left_out=[column for column in archive.calls.carried if column not in columns],
        timelines=_timelines(output, chosen.dropna(subset="escalation").head(calls)),
        max_lines=MAX_LINES,
        causes=causes(read_table(output, "errors", ["source", "stage", "code", "message", "retryable"])),
    )
    write_bytes(out, html.encode(errors="replace"))


def _seconds(output: str, calls: pd.DataFrame) -> pd.DataFrame:
    columns = ["recording_id", "role", "emotion", "start_s", "end_s"]
    parts = [seconds_by_emotion(segments) for segments in scan_table(output, "segments", columns)]
    return pd.concat(parts).groupby(level=0).sum().reindex(calls["recording_id"]).set_axis(calls.index)


def _timelines(output: str, calls: pd.DataFrame) -> list[Timeline]:
    selection, turns = Selection(COLUMNS, recordings=calls["recording_id"].tolist()), defaultdict(list)
    for _, rows in open_table(output, "segments").scan(selection):
        for turn in rows.to_pylist():
            turns[turn["recording_id"]].append(turn)
    return [timeline(call, turns[call["recording_id"]]) for call in records(calls)]
