"""What a run did, in figures and in words."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DEFAULT_ERROR_RATE = 0.05
TOLERATED_ERRORS = 10
"""By default, so that a stray file or two does not fail a small folder."""


@dataclass
class RunSummary:
    """Counts are of recordings. All but `already_*` and `skipped_files` cover this run's own work."""

    output: str
    model_id: str
    planned: int = 0
    scored: int = 0
    failed: int = 0
    failed_again: int = 0
    """Those of `failed` that an earlier run had failed on too."""
    already_scored: int = 0
    already_failed: int = 0
    skipped_files: int = 0
    truncated: int = 0
    unknown_roles: int = 0
    """Recordings in which every voice was scored, because the customer's channel is not known."""
    audio_s: float = 0.0
    elapsed_s: float = 0.0
    emotions: Counter[str] = field(default_factory=Counter)
    """Segments by emotion."""
    errors: Counter[str] = field(default_factory=Counter)
    """Failed recordings by code."""
    recon_error_sum: float = 0.0
    """Of each segment's smallest reconstruction error."""
    recon_error_segments: int = 0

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

    def count(self, rows: Mapping[str, pa.Table], failed_before: Collection[str]) -> None:
        """Add one shard's rows."""
        segments, recordings, errors = rows["segments"], rows["recordings"], rows["errors"]
        self.scored += len(recordings)
        self.audio_s += sum(recordings["duration_s"].to_pylist())
        self.truncated += sum(recordings["truncated"].to_pylist())
        self.failed += len(errors)
        self.failed_again += sum(id_ in failed_before for id_ in errors["recording_id"].to_pylist())
        self.errors.update(errors["code"].to_pylist())
        self.emotions.update(segments["emotion"].drop_null().to_pylist())
        unknown = segments["recording_id"].filter(pc.equal(segments["role"], "unknown"))
        self.unknown_roles += len(unknown.unique())
        columns = [segments[name] for name in segments.column_names if name.startswith("recon_error_")]
        smallest = pc.min_element_wise(*columns).drop_null().to_numpy()
        self.recon_error_sum += float(smallest[np.isfinite(smallest)].sum())
        self.recon_error_segments += int(np.isfinite(smallest).sum())

    def excess_errors(self, max_rate: float | None = None) -> str | None:
        """Why the run counts as failed, or None if it does not."""
        failed = self.failed + self.already_failed
        listed = failed + self.scored + self.already_scored
        if _too_many(failed, listed, max_rate):
            return f"{failed:,} of {listed:,} recordings failed"
        # A large, sound archive must not hide a night on which the recorder broke.
        fresh = self.failed - self.failed_again
        if fresh > 2 and _too_many(fresh, fresh + self.scored, max_rate):
            return f"{fresh:,} of {fresh + self.scored:,} new recordings failed"
        return None

    def describe(self) -> str:
        lines = [f"Scored {_recordings(self.scored)} into {self.output}"]
        if self.scored:
            pace = f"{self.speed:,.1f}x real time"
            lines.append(f"  Audio: {self.hours:,.2f} hours in {self.elapsed_s:,.0f} s, {pace}")
        if self.emotions:
            shares = ", ".join(f"{label} {share:.0%}" for label, share in self.emotion_shares.items())
            lines.append(f"  Emotions, of {self.emotions.total():,} segments: {shares}")
        causes = ", ".join(f"{code} {count:,}" for code, count in self.errors.most_common())
        lines.append(f"  Errors: {self.failed:,}" + (f" ({causes})" if causes else ""))
        counts = {
            "Truncated, and scored as far as they go": self.truncated,
            "Already scored": self.already_scored,
            "Failed earlier and unchanged": self.already_failed,
            "Other files skipped": self.skipped_files,
        }
        lines += (f"  {what}: {count:,}" for what, count in counts.items() if count)
        if self.unknown_roles:
            lines.append(
                f"  Roles are unknown in {_recordings(self.unknown_roles)}, so every voice was scored, "
                "agents included. For two-channel calls, pass --customer-channel."
            )
        return "\n".join(lines)


def _too_many(failed: int, total: int, max_rate: float | None) -> bool:
    if max_rate is not None:
        return failed > max_rate * total
    return 0 < failed == total or failed > max(TOLERATED_ERRORS, DEFAULT_ERROR_RATE * total)


def _recordings(count: int) -> str:
    return f"{count:,} recording{'' if count == 1 else 's'}"
