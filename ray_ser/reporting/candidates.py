"""Choose the segments whose labels would teach a model the most."""

import re

import pandas as pd

from ray_ser.redaction import MASKS
from ray_ser.tables.reading import scan_table

SHORTEST_S = 1.0
"""A listener can tell little from less, so a shorter segment is taken only for want of others."""
PER_CALL = 2
"""Every call gives this many before any gives more, so that one odd call cannot fill the sheet."""

_ONLY_MASKS = f"(?:{'|'.join(map(re.escape, MASKS))}| )*"
_VOICE = ["recording_id", "channel"]
_COLUMNS = [*_VOICE, "source", "start_s", "end_s", "kind", "text", "emotion", "confidence", "unfamiliar"]


def choose_segments(output: str, count: int) -> pd.DataFrame:
    """Unfamiliar segments and the others by turns, each from the least confident up."""
    chosen = None
    for segments in scan_table(output, "segments", _COLUMNS):
        eligible = segments[segments["emotion"].notna() & ~_has_nothing_to_hear(segments)]
        chosen = _best(pd.concat([chosen, eligible], ignore_index=True), count)
    assert chosen is not None
    turn = chosen.groupby(["brief", "unfamiliar"]).cumcount()
    return chosen.assign(turn=turn).sort_values(["brief", "turn"], kind="stable").head(count)


def _best(segments: pd.DataFrame, count: int) -> pd.DataFrame:
    """The first `count` unfamiliar segments and the first `count` others."""
    segments = segments.assign(
        unfamiliar=segments["unfamiliar"].eq(True),
        brief=segments["end_s"] - segments["start_s"] < SHORTEST_S,
    ).sort_values(["brief", "confidence", *_VOICE, "start_s"])
    segments["round"] = segments.groupby(["unfamiliar", "recording_id"]).cumcount() // PER_CALL
    return segments.sort_values(["brief", "round"], kind="stable").groupby("unfamiliar").head(count)


def _has_nothing_to_hear(segments: pd.DataFrame) -> pd.Series:
    """Speech with no word but masks would be silenced from end to end."""
    return segments["kind"].eq("speech") & segments["text"].astype("string").str.fullmatch(
        _ONLY_MASKS, na=False
    )
