"""Choose the days of a date-partitioned archive that a night's run lists, and record the run as JSON."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from typing import Any

from ray_ser.batch.summary import RunSummary
from ray_ser.errors import StorageError, UsageError
from ray_ser.inputs.listing import Listing, NoRecordings, list_recordings
from ray_ser.storage.conditional import files_at
from ray_ser.storage.filesystem import absolute, exists, join, write_bytes

FORMAT_VERSION = 1
FOLDER = "runs"
SWEEP_EVERY = timedelta(days=7)
BASELINE_NIGHTS = 30

Night = dict[str, Any]
_PLACEHOLDERS = {"{YYYY}": "%Y", "{MM}": "%m", "{DD}": "%d"}


def run_night(
    pattern: str, output: str, today: date, look_back: int, score: Callable[[Sequence[Listing]], RunSummary]
) -> tuple[RunSummary, str]:
    """Score the days that are due, and return the run's summary and the location of its JSON.

    They are the look-back before the last completed night and all days since. Once a week they are all
    days since the first night, which finds a file that arrived later than the look-back.
    """
    pattern = absolute(pattern)
    _check(pattern)
    earlier = list(islice(_earlier_nights(output, pattern), BASELINE_NIGHTS))
    first_day = today - timedelta(look_back)
    origin, swept = first_day, today
    if earlier:
        last = {key: date.fromisoformat(earlier[0][key]) for key in ("day", "origin", "swept")}
        first_day = min(today, last["day"]) - timedelta(look_back)
        origin = min(first_day, last["origin"])
        if today - last["swept"] >= SWEEP_EVERY:
            first_day = origin
        else:
            swept = last["swept"]

    summary = score(_partitions(pattern, output, first_day, today))
    days = {"day": today, "first_day": first_day, "origin": origin, "swept": swept}
    night = {"format": FORMAT_VERSION, "input": pattern} | {key: str(day) for key, day in days.items()}
    location = join(absolute(output), FOLDER, f"nightly-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z.json")
    write_bytes(location, json.dumps(night | _figures(summary, earlier), indent=2).encode() + b"\n")
    return summary, location


def _check(pattern: str) -> None:
    if unknown := [name for name in re.findall(r"\{[^{}/]*\}", pattern) if name not in _PLACEHOLDERS]:
        raise UsageError(f"{unknown[0]} in {pattern} is not one of {', '.join(_PLACEHOLDERS)}")
    root = pattern.partition("{")[0].rpartition("/")[0] if "{" in pattern else None
    if root and not exists(root):
        raise UsageError(f"{root} does not exist")


def _partitions(pattern: str, output: str, first_day: date, last_day: date) -> list[Listing]:
    """The days that have recordings. An INPUT without placeholders is listed whole."""
    if "{" not in pattern:
        return [list_recordings(pattern, exclude=output)]
    days = (first_day + timedelta(offset) for offset in range((last_day - first_day).days + 1))
    listings = []
    for folder in dict.fromkeys(_fill(pattern, day) for day in days):
        with suppress(NoRecordings):
            listings.append(list_recordings(folder, exclude=output))
    return listings


def _fill(pattern: str, day: date) -> str:
    for placeholder, code in _PLACEHOLDERS.items():
        pattern = pattern.replace(placeholder, day.strftime(code))
    return pattern


def _earlier_nights(output: str, pattern: str) -> Iterator[Night]:
    """Newest first."""
    files = files_at(absolute(output))
    for name in reversed(files.names(FOLDER)):
        if name.startswith("nightly-") and (data := files.read(f"{FOLDER}/{name}")):
            try:
                night = json.loads(data)
            except ValueError:
                raise StorageError(f"{join(output, FOLDER, name)} is damaged") from None
            if night.get("format") == FORMAT_VERSION and night["input"] == pattern:
                yield night


def _figures(summary: RunSummary, earlier: Sequence[Night]) -> Night:
    counts = ("scored", "failed", "already_scored", "already_failed", "skipped_files", "truncated")
    segments = summary.recon_error_segments
    mean = summary.recon_error_sum / segments if segments else None
    past = [night["recon_error"] for night in earlier if night["model_id"] == summary.model_id]
    weight = sum(night["segments"] for night in past)
    baseline = sum(n["mean"] * n["segments"] for n in past if n["segments"]) / weight if weight else None
    return {
        "model_id": summary.model_id,
        "counts": {name: getattr(summary, name) for name in (*counts, "unknown_roles")},
        "errors": dict(summary.errors),
        "hours": summary.hours,
        "elapsed_s": summary.elapsed_s,
        "speed": summary.speed,
        "emotion_shares": summary.emotion_shares,
        "recon_error": {
            "segments": segments,
            "mean": mean,
            "baseline": baseline,
            "drift": None if mean is None or baseline is None else mean - baseline,
        },
    }
