"""One self-contained HTML page about a scored archive."""

import itertools
import math
from collections.abc import Iterable, Sequence

import jinja2
import pandas as pd

from ray_ser.errors import UsageError
from ray_ser.records import clock
from ray_ser.reporting import timeline
from ray_ser.reporting.overview import ESCALATED, Overview, causes, seconds_by_emotion
from ray_ser.storage.filesystem import write_bytes
from ray_ser.tables.reading import read_table, scan_table
from ray_ser.tables.schemas import carried_columns

MAX_COLUMNS = 20
MAX_LINES = 6000
"""Transcript lines on the whole page, which keeps it under 10 MB."""

_CALL_COLUMNS = [
    *("recording_id", "source", "recorded_at", "duration_s", "model_id", "escalation", "worst_moment_s"),
    *("sentiment", "sentiment_change", "talk_s", "customer_talk_s", "longest_silence_s", "interruptions"),
]
_COLOURS = {
    "angry": "#d1342f",
    "disgust": "#8c5a2b",
    "fear": "#8b5cc7",
    "sad": "#3b7dd8",
    "surprise": "#f0b429",
    "happy": "#2fa37a",
}
_SPARE_COLOURS = ("#e377c2", "#17becf", "#f2802e", "#9aa826", "#23407a", "#7a234f")
_NEUTRAL_COLOUR = "#a9b3c1"


def write_report(output: str, out: str, *, calls: int = 25, by: Sequence[str] = ()) -> None:
    """Report on the tables under `output`, with the `calls` worst calls, grouped `by` carried columns."""
    overview = _read_overview(output, by)
    carried = carried_columns(overview.calls.columns)
    columns = list(by) or [column for column in carried if overview.groups_calls(column)][:MAX_COLUMNS]
    page = _template().render(
        output=output,
        total=overview.total(),
        hours=overview.calls["duration_s"].sum() / 3600,
        models=sorted(overview.calls["model_id"].dropna().unique()),
        roles_unknown=int((overview.calls["customer_talk_s"].isna() & (overview.calls["talk_s"] > 0)).sum()),
        colours=_colours(overview.seconds.columns),
        trend=overview.trend(),
        breakdowns={column: overview.breakdown(column) for column in columns},
        left_out=[column for column in carried if column not in columns],
        timelines=_worst_calls(output, overview.calls, calls),
        causes=causes(read_table(output, "errors", ["source", "stage", "code", "message", "retryable"])),
    )
    write_bytes(out, page.encode(errors="replace"))


def _read_overview(output: str, by: Sequence[str]) -> Overview:
    calls = read_table(output, "recordings", _CALL_COLUMNS, also=carried_columns)
    carried = carried_columns(calls.columns)
    for column in by:
        if column not in carried:
            known = f"choose from {', '.join(carried)}" if carried else "its manifest had no extra columns"
            raise UsageError(f"{output} has no carried column {column!r}; {known}")
    columns = ["recording_id", "role", "emotion", "start_s", "end_s"]
    parts = [seconds_by_emotion(segments) for segments in scan_table(output, "segments", columns)]
    seconds = pd.concat(parts).groupby(level=0).sum().reindex(calls["recording_id"])
    return Overview(calls, seconds.set_axis(calls.index))


def _worst_calls(output: str, calls: pd.DataFrame, count: int) -> list[timeline.Timeline]:
    ranked = calls.dropna(subset="escalation").sort_values(["escalation", "source"], ascending=[False, True])
    worst = ranked.head(count)
    if worst.empty:
        return []
    segments = read_table(output, "segments", timeline.COLUMNS, recordings=worst["recording_id"].tolist())
    return [
        timeline.timeline(
            call, segments[segments["recording_id"] == call["recording_id"]], MAX_LINES // len(worst)
        )
        for _, call in worst.iterrows()
    ]


def _colours(labels: Iterable[str]) -> dict[str, str]:
    """A colour per emotion, in the order of stacking: negative ones at the base, neutral last."""
    present = set(labels)
    known = {label: colour for label, colour in _COLOURS.items() if label in present}
    others = dict(zip(sorted(present - {"neutral", *known}), itertools.cycle(_SPARE_COLOURS)))
    return known | others | {"neutral": _NEUTRAL_COLOUR}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ray_ser.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clock=clock, figure=_figure, axis_top=_axis_top)
    environment.globals.update(ESCALATED=ESCALATED, WIDTH=timeline.WIDTH)
    return environment.get_template("report.html")


def _figure(value: float | None, spec: str = ",.0f") -> str:
    return "–" if value is None else format(value, spec).replace("-", "−")


def _axis_top(shares: Iterable[float]) -> float:
    """A share that holds them all and whose quarters are whole percentages."""
    return min(1.0, max(1, math.ceil(max(shares, default=0) / 0.04)) * 0.04)
