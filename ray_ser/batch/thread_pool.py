"""Scores shards side by side in this process, with one model. The kernels leave Python's lock free."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from ray_ser.batch.local_pool import CountedAttempts, LocalPool
from ray_ser.batch.pools import Results
from ray_ser.batch.portions import Exchange
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Rows, Worker, WorkerSetup
from ray_ser.storage.background import in_background


class ThreadPool(LocalPool):
    def map(self, shards: Sequence[Sequence[Task]]) -> Results:
        return self._side_by_side(shards) if min(self.workers, len(shards)) > 1 else super().map(shards)

    def _side_by_side(self, shards: Sequence[Sequence[Task]]) -> Results:
        """A run that stops begins no more shards, and does not wait for those under way."""
        waiting, hand_in = deque(shards), Exchange().hand_in
        running: dict[Future[Rows], Worker] = {}
        with ExitStack() as stack:
            idle = [stack.enter_context(closing(self.worker.twin())) for _ in shards[: self.workers]]
            while waiting or running:
                while waiting and idle:
                    worker = idle.pop()
                    running[in_background(partial(worker.score_shard, waiting.popleft(), hand_in))] = worker
                for result in wait(running, return_when=FIRST_COMPLETED).done:
                    idle.append(running.pop(result))
                    yield result.result()


@contextmanager
def thread_pool(setup: WorkerSetup, threads: int) -> Iterator[ThreadPool]:
    with closing(Worker(setup, CountedAttempts())) as worker:
        yield ThreadPool(worker, threads)
