"""One call as the report shows it. Its size is bounded, however long the call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

WIDTH = 1000
"""Steps across the timeline."""
COLUMNS = [
    "recording_id",
    "channel",
    "role",
    "start_s",
    "end_s",
    "vocal_event",
    "text",
    "emotion",
    "confidence",
]

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Lane:
    speaker: str
    paths: Mapping[str | None, str]
    """SVG path data by emotion; None is voice that was not scored."""


@dataclass(frozen=True)
class Timeline:
    call: Row
    lanes: Sequence[Lane]
    lines: Sequence[Row]
    omitted: int
    """Segments that the transcript leaves out, the farthest from the worst moment."""


def timeline(call: pd.Series, segments: pd.DataFrame, max_lines: int) -> Timeline:
    segments = segments.sort_values(["start_s", "channel"], ignore_index=True)
    unnamed = "channel " + segments["channel"].astype(str) if segments["channel"].nunique() > 1 else "voice"
    segments["speaker"] = segments["role"].where(segments["role"] != "unknown", unnamed)
    segments["worst"] = (segments["role"] != "agent") & (
        (segments["start_s"] - call["worst_moment_s"]).abs() < 0.01
    )
    worst = int(np.argmax(segments["worst"])) if len(segments) else 0
    first = max(0, min(worst - max_lines // 2, len(segments) - max_lines))
    lines = segments.iloc[first : first + max_lines]
    lanes = [
        _lane(speaker, own, call["duration_s"])
        for (_, speaker), own in segments.groupby(["channel", "speaker"])
    ]
    return Timeline(_rows(call.to_frame().T)[0], lanes, _rows(lines), len(segments) - len(lines))


def _lane(speaker: str, segments: pd.DataFrame, duration_s: float) -> Lane:
    paths = {}
    for emotion, own in segments.groupby("emotion", dropna=False):
        covered = np.zeros(WIDTH, bool)
        for start, end in (own[["start_s", "end_s"]].to_numpy() * WIDTH / duration_s).astype(int):
            covered[start : max(end, start + 1)] = True
        edges = np.flatnonzero(np.diff(covered, prepend=False, append=False)).reshape(-1, 2)
        paths[None if pd.isna(emotion) else emotion] = "".join(f"M{left} 1H{right}" for left, right in edges)
    return Lane(speaker, paths)


def _rows(frame: pd.DataFrame) -> list[Row]:
    """With None for a missing value, which a template can test."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
