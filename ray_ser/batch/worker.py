"""Score one shard: read, decode, score, and return the rows. A worker writes nothing to OUTPUT."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from ray_ser.audio.decode import Decoder
from ray_ser.batch.factory import CallScorer, ScorerFactory
from ray_ser.batch.plan import Task
from ray_ser.batch.portions import Assembly, Report
from ray_ser.errors import RaySerError, RecordingError, unexpected
from ray_ser.inputs.decoding import decode_recordings
from ray_ser.scoring.call import WHOLE, Call
from ray_ser.tables.rows import RowFormat

GROUP_CALLS = 64
GROUP_SECONDS = 15 * 60

CRASHES_PER_SHARD = 2
"""After this many, a shard's recordings are scored one at a time, to find the one to blame."""
CRASHES_PER_RECORDING = 2
CRASHES_PER_LOAD = 5


class Attempts(Protocol):
    """Counts of work that was begun and never ended, kept where they outlive a worker."""

    def begin(self, key: str) -> int:
        """Count one more attempt, and return the number of earlier ones."""

    def end(self, key: str) -> None: ...


@dataclass(frozen=True)
class WorkerSetup:
    factory: ScorerFactory
    row_format: RowFormat
    raw_format: str | None


@dataclass(frozen=True)
class Scored:
    rows: dict[str, pa.Table]
    """Of the shard's whole recordings, by table."""
    portions: list[Report]


class Worker:
    def __init__(self, setup: WorkerSetup, attempts: Attempts) -> None:
        self._setup = setup
        self._attempts = attempts
        self._decoder = Decoder(setup.raw_format)
        self._scorer: CallScorer | None = None

    def score_shard(self, shard: Sequence[Task]) -> Scored:
        name = _name(shard[0])
        scorer = self._load(f"load/{name}")
        if self._attempts.begin(f"shard/{name}") < CRASHES_PER_SHARD:
            reports = list(self._score(scorer, shard))
        else:
            reports = [self._score_suspect(scorer, task) for task in shard]
        outcomes = Assembly(self._setup.factory.options.transcripts).add(
            report for report in reports if report[0].portion == WHOLE
        )
        rows = self._setup.row_format.tabulate(list(outcomes))
        self._attempts.end(f"shard/{name}")
        return Scored(rows, [report for report in reports if report[0].portion != WHOLE])

    def close(self) -> None:
        self._decoder.close()

    def _load(self, key: str) -> CallScorer:
        if self._scorer is None:
            if self._attempts.begin(key) >= CRASHES_PER_LOAD:
                raise RaySerError(
                    f"a worker died {CRASHES_PER_LOAD} times while loading the model; "
                    "if memory is short, try fewer --workers"
                )
            # The libraries make many lasting objects, which the collector would go through again and again.
            gc.disable()
            try:
                self._scorer = self._setup.factory.load()
            finally:
                gc.enable()
            self._attempts.end(key)
        return self._scorer

    def _score_suspect(self, scorer: CallScorer, task: Task) -> Report:
        key = f"recording/{_name(task)}"
        if self._attempts.begin(key) >= CRASHES_PER_RECORDING:
            # Retryable, because a run of lost spot machines looks the same.
            message = "the worker died again and again while it scored this recording"
            return task, RecordingError("score", "worker_crashed", message, retryable=True)
        [report] = self._score(scorer, [task])
        self._attempts.end(key)
        return report

    def _score(self, scorer: CallScorer, tasks: Sequence[Task]) -> Iterator[Report]:
        by_source = {task.recording.source: task for task in tasks}
        group: list[tuple[Task, Call]] = []
        with ExitStack() as open_audio:
            for recording, audio in decode_recordings([task.recording for task in tasks], self._decoder):
                task = by_source[recording.source]
                if isinstance(audio, RecordingError):
                    yield task, audio
                    continue
                group.append(
                    (task, Call(open_audio.enter_context(audio), recording.customer_channel, task.portion))
                )
                seconds = sum(call.audio.info.duration_s for _, call in group)
                if len(group) >= GROUP_CALLS or seconds >= GROUP_SECONDS:
                    yield from _score_group(scorer, group)
                    group = []
                    open_audio.close()
            yield from _score_group(scorer, group)


def _name(task: Task) -> str:
    return f"{task.recording.recording_id}/{task.portion.number}"


def _score_group(scorer: CallScorer, group: Sequence[tuple[Task, Call]]) -> list[Report]:
    if not group:
        return []
    try:
        results = scorer.hear([call for _, call in group])
    except RecordingError as error:
        failure = error
    except RaySerError:
        raise
    except Exception as error:
        failure = unexpected(error)
    else:
        return [(task, result) for (task, _), result in zip(group, results, strict=True)]
    if len(group) == 1:
        return [(group[0][0], failure)]
    return [report for member in group for report in _score_group(scorer, [member])]
