"""A run's summary in words."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ray_ser.batch.summary import RunSummary


def describe(run: RunSummary) -> Iterator[str]:
    yield f"Scored {_recordings(run.scored)} into {run.output}"
    for line in (*_results(run), *_failures(run), *_others(run), *_notices(run)):
        yield f"  {line}"


def _results(run: RunSummary) -> Iterator[str]:
    if run.scored:
        yield f"Audio: {run.hours:,.2f} hours in {run.elapsed_s:,.0f} s, {run.speed:,.1f}x real time"
        yield f"Escalated: {run.escalated:,} ({run.escalated / run.scored:.0%})"
    if run.emotions:
        shares = ", ".join(f"{label} {share:.0%}" for label, share in run.emotion_shares.items())
        yield f"Emotions, of {run.emotions.total():,} segments: {shares}"
    if run.roles_from:
        yield f"Roles: {_tally(run.roles_from)}"
    if run.warnings:
        yield f"Warnings: {_tally(run.warnings)}"


def _failures(run: RunSummary) -> Iterator[str]:
    yield f"Errors: {run.failed:,}" + (f" ({_tally(run.errors)})" if run.errors else "")
    yield from (f"  {code}, as in {cause}" for code, cause in run.causes.items())
    if run.kept:
        yield f"Earlier scores are kept for {run.kept:,} of them, and the next run tries again:"
        yield from (f"  {cause}" for cause in run.kept_causes)
        if more := run.kept - len(run.kept_causes):
            yield f"  and {more:,} more"


def _others(run: RunSummary) -> Iterator[str]:
    counts = {
        "Truncated, and scored as far as they go": run.truncated,
        "Already scored": run.already_scored,
        "Failed earlier and unchanged": run.already_failed,
        "Other files skipped": run.skipped_files,
        "Left with scores from earlier settings": run.not_rescored_left,
        "Changed rules applied to stored text": run.rules_applied,
        "Stored text masked or dropped in place": run.masked_in_place,
        "Rules from an earlier run, still in force": run.remembered_rules,
    }
    yield from (f"{what}: {count:,}" for what, count in counts.items() if count)


def _notices(run: RunSummary) -> Iterator[str]:
    if run.setbacks:
        yield f"Shards that were given out again after a worker's storage failed: {run.setbacks:,}"
        yield f"  as in {run.setback_cause}"
    if run.unknown_roles:
        yield (
            f"Roles are unknown in {_recordings(run.unknown_roles)}, so every voice was scored, "
            "agents included. For two-channel calls, pass --customer-channel."
        )
    if run.without_text:
        yield (
            f"No text was stored for {_recordings(run.without_text.total())} in a language that cannot be "
            f"masked or transcribed ({_tally(run.without_text)})."
        )
    if run.old_rules_left:
        yield (
            f"The changed rules were not applied to {_recordings(run.old_rules_left)} without stored text. "
            "--on-change rescore reads their audio again."
        )
    if run.unmasked_left:
        yield (
            f"Unmasked text from earlier runs is still stored for {_recordings(run.unmasked_left)}. "
            "--on-change rescore removes it."
        )


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())


def _recordings(count: int) -> str:
    return f"{count:,} recording{'' if count == 1 else 's'}"
