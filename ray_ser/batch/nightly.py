"""Choose the days of a date-partitioned archive that a night's run lists, and record the run as JSON."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from typing import Any

from ray_ser.batch.days import check_placeholders, list_days
from ray_ser.batch.summary import RunSummary
from ray_ser.errors import RaySerError, StorageError
from ray_ser.inputs.listing import Listing
from ray_ser.inputs.recording import printable
from ray_ser.storage.filesystem import absolute, join, write_bytes
from ray_ser.tables.output import RUNS_FOLDER, output_files

FORMAT_VERSION = 1
SWEEP_EVERY = timedelta(days=7)
BASELINE_NIGHTS = 30

Night = dict[str, Any]

_COUNTS = (
    *("scored", "failed", "kept", "already_scored", "already_failed", "skipped_files"),
    *("truncated", "escalated", "unknown_roles"),
)


def run_night(
    pattern: str,
    output: str,
    today: date,
    look_back: int,
    score: Callable[[Sequence[Listing]], RunSummary],
    *,
    max_error_rate: float | None = None,
    max_quiet_days: int | None = None,
    so_far: Callable[[], RunSummary | None] = lambda: None,
) -> tuple[RunSummary, str]:
    """Score the days that are due, and return the run's summary and the location of its JSON.

    The JSON is written first and again at the end, so that even a killed run leaves one. If `score` fails,
    `so_far` gives its figures. The summary's `failure` says why a completed night counts as failed.
    """
    pattern = absolute(pattern)
    check_placeholders(pattern)
    earlier = list(islice(_completed_nights(output, pattern), BASELINE_NIGHTS))
    days = _days(today, look_back, earlier[0] if earlier else None)
    location = join(absolute(output), RUNS_FOLDER, f"nightly-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z.json")

    def record(summary: RunSummary | None, status: str, failure: str | None, completed: bool = False) -> None:
        night = {"format": FORMAT_VERSION, "status": status, "failure": failure, "completed": completed}
        night |= {"input": printable(pattern)} | {key: day and str(day) for key, day in days.items()}
        night |= _figures(summary or RunSummary(output, ""), earlier)
        write_bytes(location, json.dumps(night, indent=2).encode() + b"\n")

    record(None, "running", None)
    try:
        listed = list_days(pattern, output, days["first_day"], today)
        summary = score([listing for _, listing in listed])
    except BaseException as error:
        with suppress(RaySerError):
            record(so_far(), "failed", _cause(error))
        raise
    # Folders that are not by day stay full, so there only new recordings show that the recorder works.
    is_new = summary.scored + summary.failed - summary.failed_again - summary.kept > 0
    if listed and ("{DD}" in pattern or is_new or not days["last_arrival"]):
        days["last_arrival"] = max(listed[-1][0], days["last_arrival"] or date.min)
    summary.failure = summary.excess_errors(max_error_rate) or _silence(pattern, days, max_quiet_days)
    record(summary, "failed" if summary.failure else "ok", summary.failure, completed=True)
    return summary, location


def _days(today: date, look_back: int, last: Night | None) -> dict[str, Any]:
    """The look-back before the last completed night is due, and all days since.

    Once a week all days since the first night are, which finds a file that came later than the look-back.
    """
    first_day = today - timedelta(look_back)
    origin, swept, arrival = first_day, today, None
    if last:
        then = {key: date.fromisoformat(last[key]) for key in ("day", "origin", "swept")}
        first_day = min(today, then["day"]) - timedelta(look_back)
        origin = min(first_day, then["origin"])
        if today - then["swept"] >= SWEEP_EVERY:
            first_day = origin
        else:
            swept = then["swept"]
        # 0.2.0 did not note it.
        arrival = last.get("last_arrival", last["day"] if any(last["counts"].values()) else None)
        arrival = arrival and date.fromisoformat(arrival)
    return {"day": today, "first_day": first_day, "origin": origin, "swept": swept, "last_arrival": arrival}


def _silence(pattern: str, days: dict[str, Any], max_quiet_days: int | None) -> str | None:
    if max_quiet_days is None:
        return None
    if days["last_arrival"] is None:
        return f"{printable(pattern)} has no recordings from {days['first_day']} to {days['day']}"
    if (quiet := (days["day"] - days["last_arrival"]).days) > max_quiet_days:
        return (
            f"{printable(pattern)} has had no recording since {days['last_arrival']}; "
            f"{quiet} days are more than --max-quiet-days"
        )
    return None


def _cause(error: BaseException) -> str:
    if isinstance(error, RaySerError):
        return printable(str(error))
    # Any other exception's text could quote a transcript.
    return "stopped by a signal" if isinstance(error, KeyboardInterrupt) else type(error).__name__


def _completed_nights(output: str, pattern: str) -> Iterator[Night]:
    """Newest first."""
    files = output_files(output)
    for name in reversed(files.names(RUNS_FOLDER)):
        if name.startswith("nightly-") and (data := files.read(f"{RUNS_FOLDER}/{name}")):
            try:
                night = json.loads(data)
            except ValueError:
                raise StorageError(f"{join(output, RUNS_FOLDER, name)} is damaged") from None
            is_ours = night.get("format") == FORMAT_VERSION and printable(night["input"]) == printable(
                pattern
            )
            if is_ours and night.get("completed", True):
                yield night


def _figures(summary: RunSummary, earlier: Sequence[Night]) -> Night:
    segments = summary.recon_error_segments
    mean = summary.recon_error_sum / segments if segments else None
    past = [night["recon_error"] for night in earlier if night["model_id"] == summary.model_id]
    weight = sum(night["segments"] for night in past)
    baseline = sum(n["mean"] * n["segments"] for n in past if n["segments"]) / weight if weight else None
    return {
        "model_id": summary.model_id or None,
        "counts": {name: getattr(summary, name) for name in _COUNTS},
        "errors": dict(summary.errors),
        "roles_from": dict(summary.roles_from),
        "warnings": dict(summary.warnings),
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
