"""Hand a plan's tasks to a pool, and take in what comes back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from ray_ser.batch.commits import Commits
from ray_ser.batch.inheritance import Inheritance
from ray_ser.batch.portions import divide
from ray_ser.batch.refusals import Refusals
from ray_ser.batch.setbacks import Setback, Setbacks
from ray_ser.batch.summary import RunSummary
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Rows
from ray_ser.batch.workload import cut_shards
from ray_ser.errors import RaySerError

Progress = Callable[[RunSummary], None]


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def map(self, shards: Sequence[Sequence[Task]]) -> Iterator[Rows | Setback]:
        """Each shard's result, exactly once and in any order."""


class Dispatch:
    def __init__(
        self, pool: Pool, inheritance: Inheritance, commits: Commits, summary: RunSummary, report: Progress
    ) -> None:
        self._pool, self._inheritance, self._commits = pool, inheritance, commits
        self._summary, self._report = summary, report
        self._refusals, self._setbacks = Refusals(), Setbacks()
        self._unfinished: dict[str, Task] = {}

    def run(self, waves: Iterable[list[Task]]) -> None:
        try:
            for wave in waves:
                self._collect(self._pool.map(self._admit(wave)))
            while left := len(self._unfinished):
                self._collect(self._pool.map(self._cut(list(self._unfinished.values()))))
                self._setbacks.end_round(was_fruitful=len(self._unfinished) < left)
        except BaseException:
            # Finished work is worth keeping, but the first failure is the one to report.
            with suppress(RaySerError):
                self._commits.finish()
            raise
        self._commits.finish()

    def _admit(self, wave: list[Task]) -> list[list[Task]]:
        if any(task.has_scores for task in wave):
            # On S3, a part cannot be read while it is being swapped.
            self._commits.wait()
        self._inheritance.instruct(wave)
        self._unfinished.update((task.recording.recording_id, task) for task in wave)
        return self._cut(wave)

    def _cut(self, tasks: list[Task]) -> list[list[Task]]:
        return cut_shards(list(divide(tasks, self._pool.workers)), self._pool.workers)

    def _collect(self, results: Iterable[Rows | Setback]) -> None:
        for result in results:
            if isinstance(result, Setback):
                self._summary.setbacks += 1
                self._summary.setback_cause = str(result.error)
                self._setbacks.add(result)
            else:
                self._setbacks.clear()
                self._take(result)
            self._report(self._summary)

    def _take(self, rows: Rows) -> None:
        ids = [id_ for table in ("recordings", "errors") for id_ in rows[table]["recording_id"].to_pylist()]
        if ids:
            self._summary.count(rows, self._unfinished)
            self._commits.add(rows, self._unfinished)
            self._refusals.check(rows, self._unfinished, self._summary.planned)
        for id_ in ids:
            del self._unfinished[id_]
