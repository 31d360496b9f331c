"""Hand a plan's tasks to a pool, and take in what comes back."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress

from ray_ser.batch.backlog import Backlog
from ray_ser.batch.commits import Commits
from ray_ser.batch.errands import Done
from ray_ser.batch.inheritance import Inheritance
from ray_ser.batch.pace import Pace
from ray_ser.batch.pools import Pool, Results, Work
from ray_ser.batch.portions import divide
from ray_ser.batch.refusals import Refusals
from ray_ser.batch.setbacks import Setback, Setbacks
from ray_ser.batch.summary import RunSummary
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Rows
from ray_ser.batch.workload import LARGEST_SHARD_S, cut_shards, estimated_seconds
from ray_ser.errors import RaySerError

IDLE_S = 60.0
"""How long workers with nothing to do wait for the listing, before they are let go."""
NEXT_ERRAND_S = 0.5

Progress = Callable[[RunSummary], None]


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
        self._refusals, self._setbacks = Refusals(backlog), Setbacks()
        self._pace = Pace()
        self._unfinished: dict[str, Task] = {}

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
        shards = deque(self._admit(pool.workers))
        if self._backlog.is_spent:
            if shards:
                self._collect(pool.map(list(shards)))
            return

        def more(is_idle: bool) -> list[Work] | None:
            if not shards:
                if self._backlog.is_spent:
                    return None
                self._backlog.wait(0, IDLE_S if is_idle else 0)
                shards.extend(self._admit(pool.workers))
            # One of each, so that neither the listing nor the scoring waits for the other's end.
            work: list[Work] = [each.popleft() for each in (self._backlog.errands.waiting, shards) if each]
            return None if is_idle and not work else work

        self._collect(pool.stream(more, pool.workers))

    def _admit(self, workers: int) -> list[list[Task]]:
        wave = self._backlog.take()
        if any(task.has_scores for task in wave):
            # On S3, a part cannot be read while it is being swapped.
            self._commits.wait()
        self._inheritance.instruct(wave)
        self._unfinished.update((task.recording.recording_id, task) for task in wave)
        return self._cut(wave, workers)

    def _cut(self, tasks: list[Task], workers: int) -> list[list[Task]]:
        # Sharing a recording pays only at the end, and its portions stay in memory until then.
        if self._backlog.has_ended:
            tasks = list(divide(tasks, workers, self._backlog.audio_s))
        return cut_shards(tasks, workers, self._backlog.audio_s, self._pace.growth)

    def _collect(self, results: Results) -> None:
        # A traceback would keep the workers going until after their pool has been shut down.
        with closing(results):
            for result in results:
                if isinstance(result, Done):
                    self._finish(result)
                elif isinstance(result, Setback):
                    self._summary.setbacks += 1
                    self._summary.setback_cause = str(result.error)
                    self._setbacks.add(result)
                else:
                    self._setbacks.clear()
                    self._take(result)
                self._report(self._summary)

    def _finish(self, done: Done) -> None:
        self._backlog.errands.finish(done)
        if not self._backlog.errands:
            # The pool asks for more after each result, and the next may be a whole shard's time away.
            self._backlog.wait(math.inf, NEXT_ERRAND_S)

    def _take(self, rows: Rows) -> None:
        ids = [id_ for table in ("recordings", "errors") for id_ in rows[table]["recording_id"].to_pylist()]
        if ids:
            self._summary.count(rows, self._unfinished)
            self._commits.add(rows, self._unfinished)
            self._refusals.check(rows, self._unfinished, self._summary.planned)
        self._pace.add(sum(estimated_seconds(self._unfinished.pop(id_)) for id_ in ids), time.monotonic())
