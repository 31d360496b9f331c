"""The commands that write and inspect an OUTPUT."""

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
    from ray_ser.batch.summary import RunSummary
    from ray_ser.inputs.listing import Listing

Output = Annotated[str, Argument(metavar="OUTPUT", help="The folder or URL of the tables.")]
Model = Annotated[str | None, Option(help="A model's folder or URL. Default: the starter model.")]
CustomerChannel = Annotated[
    Side | None, Option(case_sensitive=False, help="The customer's side. Without it, every voice is scored.")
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
MaxErrorRate = Annotated[
    float | None,
    Option(
        min=0,
        max=1,
        help="Exit 1 if a larger share of the recordings fails. Default: if all do, or over 5% and over 10.",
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
    max_error_rate: MaxErrorRate = None

    def run(self, input: "str | Sequence[Listing]", output: str) -> "RunSummary":
        from ray_ser.cli.progress import show_progress
        from ray_ser.distributed.score import score_archive

        options = ScoreOptions(**{field.name: getattr(self, field.name) for field in fields(ScoreOptions)})
        run = RunOptions(**{field.name: getattr(self, field.name) for field in fields(RunOptions)})
        with show_progress() as progress:
            summary = score_archive(
                input, output, self.model, options, run, progress=progress, owns_process=True
            )
        print(summary.describe())
        return summary

    def judge(self, summary: "RunSummary") -> None:
        if excess := summary.excess_errors(self.max_error_rate):
            raise RaySerError(f"{excess}; the causes are in {summary.output}/errors")


@sharing(_Job)
def score(
    job: _Job,
    input: Annotated[str, Argument(metavar="INPUT", help="A file, folder, prefix, glob, shard or manifest.")],
    output: Output,
) -> None:
    """Label the emotion in recordings. A rerun scores only what is new or changed."""
    job.judge(job.run(input, output))


@sharing(_Job)
def nightly(
    job: _Job,
    input: Annotated[str, Argument(metavar="INPUT", help="A prefix such as s3://calls/{YYYY}/{MM}/{DD}.")],
    output: Output,
    look_back: Annotated[int, Option(min=0, max=36500, help="How many earlier days to list again.")] = 3,
    date: Annotated[
        datetime | None, Option(formats=["%Y-%m-%d"], help="The last day to list. Default: today, in UTC.")
    ] = None,
) -> None:
    """Score the latest days of a dated archive, catch up on missed nights, and leave a JSON summary."""
    from ray_ser.batch.nightly import run_night

    score_days = partial(job.run, output=output)
    summary, location = run_night(input, output, (date or datetime.now(UTC)).date(), look_back, score_days)
    print(f"  Run summary: {location}")
    job.judge(summary)


def forget(
    output: Output,
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="Paths, URLs or recording ids.")],
) -> None:
    """Erase recordings from every table."""
    from ray_ser.tables.forget import forget as erase

    result = erase(output, sources)
    if result.recordings:
        print(f"Erased {result.recordings:,} from {output}. Audio that stays in INPUT is scored again.")
    if result.unknown:
        raise UsageError(f"{output} has no rows for {', '.join(result.unknown)}")


def show(
    output: Output,
    source: Annotated[
        str | None, Argument(metavar="[SOURCE]", help="A path, file name or id. Default: the worst call.")
    ] = None,
) -> None:
    """Print the turns of a scored call."""
    from ray_ser.reporting.show import show_call

    print(show_call(output, source))


COMMANDS: list[Callable[..., None]] = [score, nightly, show, forget]
