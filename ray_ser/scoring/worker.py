"""Score one shard: read, decode, score, and return the rows. A worker writes nothing to OUTPUT."""

import gc
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from ray_ser.audio.decode import Decoder
from ray_ser.errors import RaySerError, RecordingError
from ray_ser.scoring.call import Call
from ray_ser.scoring.factory import CallScorer, ScorerFactory
from ray_ser.scoring.plan import Task
from ray_ser.scoring.rows import Outcome, RowFormat
from ray_ser.storage.decoding import decode_recordings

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


class Worker:
    def __init__(self, setup: WorkerSetup, attempts: Attempts) -> None:
        self._setup = setup
        self._attempts = attempts
        self._decoder = Decoder(setup.raw_format)
        self._scorer: CallScorer | None = None

    def score_shard(self, shard: Sequence[Task]) -> dict[str, pa.Table]:
        name = shard[0].recording.recording_id
        scorer = self._load(f"load/{name}")
        if self._attempts.begin(f"shard/{name}") < CRASHES_PER_SHARD:
            outcomes = list(self._score(scorer, shard))
        else:
            outcomes = [self._score_suspect(scorer, task) for task in shard]
        self._attempts.end(f"shard/{name}")
        return self._setup.row_format.tabulate(outcomes)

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

    def _score_suspect(self, scorer: CallScorer, task: Task) -> Outcome:
        key = f"recording/{task.recording.recording_id}"
        if self._attempts.begin(key) >= CRASHES_PER_RECORDING:
            # Retryable, because a run of lost spot machines looks the same.
            message = "the worker died again and again while it scored this recording"
            return task, RecordingError("score", "worker_crashed", message, retryable=True)
        [outcome] = self._score(scorer, [task])
        self._attempts.end(key)
        return outcome

    def _score(self, scorer: CallScorer, tasks: Sequence[Task]) -> Iterator[Outcome]:
        by_source = {task.recording.source: task for task in tasks}
        group: list[tuple[Task, Call]] = []
        with ExitStack() as open_audio:
            for recording, audio in decode_recordings([task.recording for task in tasks], self._decoder):
                task = by_source[recording.source]
                if isinstance(audio, RecordingError):
                    yield task, audio
                    continue
                group.append((task, Call(open_audio.enter_context(audio), recording.customer_channel)))
                seconds = sum(call.audio.info.duration_s for _, call in group)
                if len(group) >= GROUP_CALLS or seconds >= GROUP_SECONDS:
                    yield from _score_group(scorer, group)
                    group = []
                    open_audio.close()
            yield from _score_group(scorer, group)


def _score_group(scorer: CallScorer, group: Sequence[tuple[Task, Call]]) -> list[Outcome]:
    if not group:
        return []
    try:
        results = scorer.score_calls([call for _, call in group])
    except RecordingError as error:
        failure = error
    except RaySerError:
        raise
    except Exception as error:
        failure = _blame(error)
    else:
        return [(task, result) for (task, _), result in zip(group, results, strict=True)]
    if len(group) == 1:
        return [(group[0][0], failure)]
    return [outcome for member in group for outcome in _score_group(scorer, [member])]


def _blame(error: Exception) -> RecordingError:
    # The exception's own text could quote a transcript, so only its type and place are kept.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"{type(error).__name__} in {frame.name} ({Path(frame.filename).name}, line {frame.lineno})"
    return RecordingError("score", "scoring_failed", message, retryable=True)
