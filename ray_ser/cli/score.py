"""The commands that write and inspect an OUTPUT."""

import sys
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ray_ser.batch.run_options import OnChange, RunOptions
from ray_ser.cli.sharing import sharing
from ray_ser.config import Asr, Decision, Prior, ScoreOptions, Side, Transcripts
from ray_ser.errors import RaySerError, UsageError

if TYPE_CHECKING:
    from ray_ser.batch.dispatch import Progress
    from ray_ser.batch.summary import RunSummary
    from ray_ser.inputs.listing import Listing

Output = Annotated[str, Argument(metavar="OUTPUT", help="The folder or URL of the tables.")]
Model = Annotated[str | None, Option(help="A model's folder or URL. Default: the starter model.")]
CustomerChannel = Annotated[
    Side | None, Option(case_sensitive=False, help="The customer's side. Without it, the words decide.")
]
ScoreAgents = Annotated[bool, Option("--score-agents/--no-score-agents", help="Label agents' emotions too.")]
PriorOption = Annotated[Prior, Option(help="calls expects mostly neutral speech; balanced does not.")]
TranscriptsOption = Annotated[Transcripts, Option(help="How much of the text to store.")]
DecisionOption = Annotated[Decision | None, Option(help="What picks the emotion. Default: the model's.")]
AsrOption = Annotated[Asr | None, Option(help="The transcriber; none gives emotion only, for fast triage.")]
AsrModel = Annotated[str | None, Option(help="A Whisper size or folder, or a Vosk model's folder.")]
Language = Annotated[
    str | None,
    Option(metavar="auto|CODE", help="The spoken language, as in es. Default: auto, chosen for each call."),
]
RulesOption = Annotated[
    str | None,
    Option(metavar="FILE.toml", help="Your own rules, as phrases or example sentences; see docs/reasons.md."),
]
RawFormat = Annotated[str | None, Option(help="How .raw files are encoded, as in s16le:8000:1.")]
Workers = Annotated[int | None, Option(min=1, help="Default: one for each CPU.")]
GpuShare = Annotated[float, Option(min=0, max=1, help="The part of a GPU for each worker, as in 0.25.")]
OnChangeOption = Annotated[
    OnChange, Option(help="What to do if OUTPUT was scored with another model or other options.")
]
Compact = Annotated[
    bool,
    Option("--compact/--no-compact", help="Add new rows to the newest file while that is small."),
]
MaxErrorRate = Annotated[
    float | None,
    Option(
        min=0,
        max=1,
        help="Exit 1 if a larger share of the recordings fails. Default: 5%, and a few in a small run.",
    ),
]


@dataclass(frozen=True)
class _Job:
    """The options of `score` and `nightly`."""

    model: Model = None
    customer_channel: CustomerChannel = None
    score_agents: ScoreAgents = False
    prior: PriorOption = "calls"
    transcripts: TranscriptsOption = "redacted"
    decision: DecisionOption = None
    asr: AsrOption = None
    asr_model: AsrModel = None
    language: Language = None
    rules: RulesOption = None
    raw_format: RawFormat = None
    workers: Workers = None
    gpu_share: GpuShare = 0.0
    on_change: OnChangeOption = "refuse"
    compact: Compact = True
    max_error_rate: MaxErrorRate = None

    def run(self, listings: Sequence[Listing], output: str, watch: Progress | None = None) -> RunSummary:
        from ray_ser.cli.progress import show_progress
        from ray_ser.distributed.score import score_archive

        for note in dict.fromkeys(note for listing in listings for note in listing.notes):
            print(f"ray-ser: {note}", file=sys.stderr)
        options = ScoreOptions(**{field.name: getattr(self, field.name) for field in fields(ScoreOptions)})
        run = RunOptions(**{field.name: getattr(self, field.name) for field in fields(RunOptions)})
        with show_progress() as show:

            def progress(summary: RunSummary) -> None:
                show(summary)
                if watch:
                    watch(summary)

            summary = score_archive(
                listings, output, self.model, options, run, progress=progress, owns_process=True
            )
        print(summary.describe())
        return summary

    def may_revise(self, input: str, output: str) -> bool:
        """A rescore can drop text for good, so a mistyped INPUT must not start one."""
        from ray_ser.storage.filesystem import absolute, exists, join
        from ray_ser.tables.lease import STATE_FILE

        is_meant = exists(absolute(input)) if self.on_change == "rescore" else self.rules is not None
        return is_meant and exists(join(absolute(output), STATE_FILE))


def _fail_if(failure: str | None, summary: RunSummary) -> None:
    if failure:
        has_rows = summary.failed + summary.already_failed > summary.kept
        raise RaySerError(failure + (f"; the errors are in {summary.output}/errors" if has_rows else ""))


@sharing(_Job)
def score(
    job: _Job,
    input: Annotated[str, Argument(metavar="INPUT", help="A file, folder, prefix, glob, shard or manifest.")],
    output: Output,
) -> None:
    """Label the emotion in recordings. A rerun scores only what is new or changed."""
    from ray_ser.batch.sources import list_input
    from ray_ser.inputs.listing import NoRecordings

    try:
        listing = list_input(input, output)
    except NoRecordings as nothing:
        # Rules and masking still apply to what is stored when all of the audio has gone.
        if not job.may_revise(input, output):
            raise
        summary = job.run([], output)
        if not (summary.rules_applied or summary.masked_in_place):
            raise
        print(f"ray-ser: {nothing}", file=sys.stderr)
    else:
        summary = job.run([listing], output)
    _fail_if(summary.excess_errors(job.max_error_rate), summary)


@sharing(_Job)
def nightly(
    job: _Job,
    input: Annotated[str, Argument(metavar="INPUT", help="A prefix such as s3://calls/{YYYY}/{MM}/{DD}.")],
    output: Output,
    look_back: Annotated[int, Option(min=0, max=36500, help="How many earlier days to list again.")] = 3,
    max_quiet_days: Annotated[
        int, Option(min=0, help="Exit 1 if no recording has arrived for more days than this.")
    ] = 4,
    date: Annotated[
        datetime | None, Option(formats=["%Y-%m-%d"], help="The last day to list. Default: today, in UTC.")
    ] = None,
) -> None:
    """Score the latest days of a dated archive, catch up on missed nights, and leave a JSON summary."""
    from ray_ser.batch.nightly import run_night
    from ray_ser.inputs.recording import printable

    latest: deque[RunSummary | None] = deque([None], maxlen=1)
    summary, location = run_night(
        input,
        output,
        (date or datetime.now(UTC)).date(),
        look_back,
        partial(job.run, output=output, watch=latest.append),
        max_error_rate=job.max_error_rate,
        max_quiet_days=max_quiet_days,
        so_far=latest.pop,
    )
    print(f"  Run summary: {printable(location)}")
    _fail_if(summary.failure, summary)


def forget(
    output: Output,
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="Paths, URLs or recording ids.")],
) -> None:
    """Erase recordings from every table, with their labels and clips."""
    from ray_ser.tables.forget import forget as erase

    result = erase(output, sources)
    if result.recordings:
        print(f"Erased {result.recordings:,} from {output}. Audio that stays in INPUT is scored again.")
    if result.labels.labels:
        print(f"Erased {result.labels.labels:,} of their labels, with the clips.")
    for folder in result.labels.unreachable:
        print(
            f"ray-ser: the labels in {folder} could not be reached, and may still hold clips", file=sys.stderr
        )
    if result.unknown:
        raise UsageError(f"{output} has no rows for {', '.join(result.unknown)}")


def compact(output: Output) -> None:
    """Merge the small files that 0.2.0 or --no-compact left. Let nothing read OUTPUT meanwhile."""
    from ray_ser.inputs.recording import printable
    from ray_ser.tables.compaction import compact as merge

    done = merge(output)
    print(f"Parts in {printable(output)}: {done.parts_before:,} before, {done.parts_after:,} now.")


def show(
    output: Output,
    source: Annotated[
        str | None, Argument(metavar="[SOURCE]", help="A path, file name or id. Default: the worst call.")
    ] = None,
) -> None:
    """Print the turns of a scored call."""
    from ray_ser.reporting.show import show_call

    print(show_call(output, source))


COMMANDS: list[Callable[..., None]] = [score, nightly, show, forget, compact]
