"""Score one shard: read, decode, score, and return the rows. A worker writes nothing to OUTPUT."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from ray_ser.audio.decode import Decoder
from ray_ser.batch.factory import CallScorer, ScorerFactory
from ray_ser.batch.isolation import finish, listen_to_each
from ray_ser.batch.portions import HandIn, assemble
from ray_ser.batch.task import Task
from ray_ser.errors import RaySerError, RecordingError
from ray_ser.inputs.decoding import decode_recordings
from ray_ser.inputs.tars import TarReader
from ray_ser.records import Audio
from ray_ser.scoring.call import Call, Heard
from ray_ser.tables.rows import Outcome, RowFormat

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


Rows = dict[str, pa.Table]
"""By table."""
Report = tuple[Task, Heard | RecordingError]


class Worker:
    def __init__(self, setup: WorkerSetup, attempts: Attempts) -> None:
        self._setup = setup
        self._attempts = attempts
        self._decoder = Decoder(setup.raw_format)
        self._tars = TarReader()
        self._scorer: CallScorer | None = None

    def score_shard(self, shard: Sequence[Task], hand_in: HandIn) -> Rows:
        """The rows of the shard's whole recordings, and of those that its portions complete."""
        name = _name(shard[0])
        scorer = self._load(f"load/{name}")
        if self._attempts.begin(f"shard/{name}") < CRASHES_PER_SHARD:
            outcomes = _finish(scorer, self._listen(scorer, shard), hand_in)
        else:
            outcomes = [outcome for task in shard for outcome in self._score_suspect(scorer, task, hand_in)]
        rows = self._setup.row_format.tabulate(outcomes)
        self._attempts.end(f"shard/{name}")
        return rows

    def twin(self) -> Worker:
        """A worker for another thread, with this one's model."""
        twin = Worker(self._setup, self._attempts)
        twin._scorer = self._load("load/twin")
        return twin

    def close(self) -> None:
        self._decoder.close()
        self._tars.close()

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

    def _score_suspect(self, scorer: CallScorer, task: Task, hand_in: HandIn) -> list[Outcome]:
        key = f"recording/{_name(task)}"
        if self._attempts.begin(key) >= CRASHES_PER_RECORDING:
            # Retryable, because a run of lost spot machines looks the same.
            message = "the worker died again and again while it scored this recording"
            crashed = RecordingError("score", "worker_crashed", message, retryable=True)
            return _finish(scorer, [(task, crashed)], hand_in)
        outcomes = _finish(scorer, self._listen(scorer, [task]), hand_in)
        self._attempts.end(key)
        return outcomes

    def _listen(self, scorer: CallScorer, tasks: Sequence[Task]) -> Iterator[Report]:
        by_source = {task.recording.source: task for task in tasks}
        decoded = decode_recordings([task.recording for task in tasks], self._decoder, self._tars)
        return listen_to_each(scorer, ((by_source[one.source], audio) for one, audio in decoded), _call)


def _name(task: Task) -> str:
    return f"{task.recording.recording_id}/{task.portion.number}"


def _call(task: Task, audio: Audio) -> Call:
    recording = task.recording
    return Call(audio, recording.customer_channel, task.portion, recording.language, recording.role)


def _finish(scorer: CallScorer, reports: Iterable[Report], hand_in: HandIn) -> list[Outcome]:
    return [
        (task.recording, task.fingerprint, finish(scorer, whole))
        for task, heard in reports
        if (whole := assemble(task, heard, hand_in)) is not None
    ]
