"""What a run did, in figures, and whether that is a failure."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ray_ser.batch.task import Task
from ray_ser.batch.wording import describe
from ray_ser.tables.rows import with_text
from ray_ser.tables.schemas import ESCALATED

DEFAULT_ERROR_RATE = 0.05
TOLERATED_ERRORS = 10
"""By default, so that a few stray files do not fail a small folder."""
SMALL_ERROR_RATE = 0.25
STRAY_ERRORS = 2
"""Past this many, even a small folder may not lose more than SMALL_ERROR_RATE."""
NAMED_FAILURES = 20


@dataclass
class RunSummary:
    """Counts are of recordings. All but `already_*`, `*_left` and `skipped_files` are this run's own work."""

    output: str
    model_id: str
    planned: int = 0
    scored: int = 0
    failed: int = 0
    failed_again: int = 0
    """Those of `failed` that an earlier run had failed on too."""
    kept: int = 0
    """Those of `failed` that keep their earlier scores, and so have no row in `errors`."""
    kept_causes: list[str] = field(default_factory=list)
    """The first few of those, each with its cause."""
    already_scored: int = 0
    already_failed: int = 0
    skipped_files: int = 0
    truncated: int = 0
    escalated: int = 0
    unknown_roles: int = 0
    """Recordings in which every voice was scored, because the customer is not known."""
    roles_from: Counter[str] = field(default_factory=Counter)
    warnings: Counter[str] = field(default_factory=Counter)
    without_text: Counter[str] = field(default_factory=Counter)
    """By language, recordings that have no text because their language is not supported."""
    rules_applied: int = 0
    """Stored recordings to which changed rules were applied."""
    remembered_rules: int = 0
    """How many rules OUTPUT supplied, because the run named none."""
    old_rules_left: int = 0
    """Stored recordings that have no text to apply changed rules to."""
    not_rescored_left: int = 0
    """Stored recordings that this run's `--on-change rescore` did not reach, or failed on."""
    masked_in_place: int = 0
    """Stored recordings whose text was masked or dropped without scoring them again."""
    unmasked_left: int = 0
    """Stored recordings whose full text `--on-change new-only` keeps."""
    setbacks: int = 0
    """Shards that a worker gave back because its disk or storage failed."""
    setback_cause: str = ""
    audio_s: float = 0.0
    elapsed_s: float = 0.0
    emotions: Counter[str] = field(default_factory=Counter)
    """Segments by emotion."""
    errors: Counter[str] = field(default_factory=Counter)
    """Failed recordings by code."""
    causes: dict[str, str] = field(default_factory=dict)
    """For each code in this run's `errors` rows, one recording and its message."""
    recon_error_sum: float = 0.0
    """Of each segment's smallest reconstruction error."""
    recon_error_segments: int = 0
    failure: str | None = None
    """Why a nightly run counts as failed."""

    @property
    def hours(self) -> float:
        return self.audio_s / 3600

    @property
    def speed(self) -> float:
        """Seconds of audio scored per second of the run, start-up included."""
        return self.audio_s / self.elapsed_s if self.elapsed_s else 0.0

    @property
    def emotion_shares(self) -> dict[str, float]:
        return {label: count / self.emotions.total() for label, count in self.emotions.most_common()}

    def count(self, rows: Mapping[str, pa.Table], tasks: Mapping[str, Task]) -> None:
        """Add one shard's rows. `tasks` are by `recording_id`."""
        segments = rows["segments"]
        transcribed = with_text(segments)
        for call in rows["recordings"].to_pylist():
            self.scored += 1
            self.audio_s += call["duration_s"]
            self.truncated += call["truncated"]
            self.escalated += (call["escalation"] or 0) >= ESCALATED
            self.roles_from[call["roles_from"]] += 1
            self.warnings.update(set(call["warnings"]))
            if "language_unsupported" in call["warnings"] and call["recording_id"] not in transcribed:
                self.without_text[call["language"] or "unknown"] += 1
        for error in rows["errors"].to_pylist():
            task = tasks[error["recording_id"]]
            self.count_failure(error["source"], error["code"], error["message"], kept=task.has_scores)
            self.failed_again += task.failed_before
        self.emotions.update(segments["emotion"].drop_null().to_pylist())
        unknown = segments["recording_id"].filter(pc.equal(segments["role"], "unknown"))
        self.unknown_roles += len(unknown.unique())
        columns = [segments[name] for name in segments.column_names if name.startswith("recon_error_")]
        smallest = pc.min_element_wise(*columns).drop_null().to_numpy()
        self.recon_error_sum += float(smallest[np.isfinite(smallest)].sum())
        self.recon_error_segments += int(np.isfinite(smallest).sum())

    def count_failure(self, source: str, code: str, message: str, *, kept: bool) -> None:
        self.failed += 1
        self.errors[code] += 1
        self.kept += kept
        if not kept:
            self.causes.setdefault(code, f"{source}: {message}")
        elif len(self.kept_causes) < NAMED_FAILURES:
            self.kept_causes.append(f"{source}: {message} ({code})")

    def excess_errors(self, max_rate: float | None = None) -> str | None:
        """Why the run counts as failed, or None if it does not."""
        failed = self.failed + self.already_failed
        listed = failed + self.scored + self.already_scored
        if _too_many(failed, listed, max_rate):
            return f"{failed:,} of {listed:,} recordings failed"
        # A large, sound archive must not hide a night on which the recorder broke.
        fresh = self.failed - self.failed_again - self.kept
        if fresh > STRAY_ERRORS and _too_many(fresh, fresh + self.scored, max_rate):
            return f"{fresh:,} of {fresh + self.scored:,} new recordings failed"
        # No table shows that these rows are out of date.
        if self.kept and max_rate is None:
            return f"{self.kept:,} of {listed:,} recordings failed and kept earlier scores"
        return None

    def describe(self) -> str:
        return "\n".join(describe(self))


def _too_many(failed: int, total: int, max_rate: float | None) -> bool:
    if max_rate is not None:
        return failed > max_rate * total
    tolerated = min(TOLERATED_ERRORS, max(STRAY_ERRORS, SMALL_ERROR_RATE * total))
    return 0 < failed == total or failed > max(tolerated, DEFAULT_ERROR_RATE * total)
