"""Hand a plan's tasks to a pool, and take in what comes back."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from typing import Protocol

from ray_ser.batch.backlog import WAVE_RECORDINGS, Backlog
from ray_ser.batch.commits import Commits
from ray_ser.batch.inheritance import Inheritance
from ray_ser.batch.portions import divide
from ray_ser.batch.refusals import Refusals
from ray_ser.batch.setbacks import Setback, Setbacks
from ray_ser.batch.summary import RunSummary
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Rows
from ray_ser.batch.workload import LARGEST_SHARD_S, cut_shards
from ray_ser.errors import RaySerError

IDLE_S = 60.0
"""How long workers with nothing to do wait for the listing, before they are let go."""

Progress = Callable[[RunSummary], None]
Results = Generator[Rows | Setback, None, None]
More = Callable[[bool], Sequence[Sequence[Task]] | None]
"""Gives the shards that are ready, or None at the end. Told that all workers are idle, it waits for some."""


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def map(self, shards: Sequence[Sequence[Task]]) -> Results:
        """Each shard's result, exactly once and in any order."""

    def stream(self, more: More) -> Results:
        """As `map`, asking for shards as they are needed. Slower to start."""


class Dispatch:
    def __init__(
        self,
        backlog: Backlog,
        inheritance: Inheritance,
        commits: Commits,
        summary: RunSummary,
        report: Progress,
    ) -> None:
        self._backlog, self._inheritance, self._commits = backlog, inheritance, commits
        self._summary, self._report = summary, report
        self._refusals, self._setbacks = Refusals(), Setbacks()
        self._unfinished: dict[str, Task] = {}
        self._admitted = 0

    def run(self, pool: Pool) -> None:
        try:
            while not self._backlog.is_spent:
                self._score_backlog(pool)
            while left := len(self._unfinished):
                self._collect(pool.map(self._cut(list(self._unfinished.values()), pool.workers)))
                self._setbacks.end_round(was_fruitful=len(self._unfinished) < left)
        except BaseException:
            # Finished work is worth keeping, but the first failure is the one to report.
            with suppress(RaySerError):
                self._commits.finish()
            raise
        self._commits.finish()

    def _score_backlog(self, pool: Pool) -> None:
        # While the listing goes on, no machine is asked for until there is a shard for every worker.
        self._backlog.wait(pool.workers * LARGEST_SHARD_S)
        first = [self._admit(pool.workers)]
        if self._backlog.is_spent:
            if first[0]:
                self._collect(pool.map(first.pop()))
            return

        def more(is_idle: bool) -> list[list[Task]] | None:
            if first:
                return first.pop()
            if self._backlog.is_spent:
                return None
            self._backlog.wait(0, IDLE_S if is_idle else 0)
            shards = self._admit(pool.workers)
            return None if is_idle and not shards else shards

        self._collect(pool.stream(more))

    def _admit(self, workers: int) -> list[list[Task]]:
        wave = self._backlog.take()
        self._admitted += len(wave)
        if any(task.has_scores for task in wave):
            # On S3, a part cannot be read while it is being swapped.
            self._commits.wait()
        self._inheritance.instruct(wave)
        self._unfinished.update((task.recording.recording_id, task) for task in wave)
        return self._cut(wave, workers)

    def _cut(self, tasks: list[Task], workers: int) -> list[list[Task]]:
        # Sharing a recording pays only at the end, and its portions stay in memory until then.
        return cut_shards(list(divide(tasks, workers)) if self._backlog.is_spent else tasks, workers)

    def _collect(self, results: Results) -> None:
        # A traceback would keep the workers going until after their pool has been shut down.
        with closing(results):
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
            # The first tasks of a listing may all lie in one locked folder.
            may_stop = self._backlog.is_spent or self._admitted >= WAVE_RECORDINGS
            self._refusals.check(rows, self._unfinished, self._summary.planned, may_stop=may_stop)
        for id_ in ids:
            del self._unfinished[id_]
