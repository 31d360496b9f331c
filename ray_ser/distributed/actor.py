"""A scoring worker as a Ray Data actor."""

import pickle
import socket
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import ray

from ray_ser.batch.errands import Done, Errand
from ray_ser.batch.pools import Work
from ray_ser.batch.portions import HandIn
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Rows, Worker, WorkerSetup
from ray_ser.distributed import hide_gpus
from ray_ser.distributed.attempts import SharedAttempts
from ray_ser.errors import StorageError

LONGEST_REST_S = 60.0


@dataclass(frozen=True)
class GivenBack:
    error: StorageError
    worker: str
    node: str


def as_block(number: int, work: Work) -> pa.Table:
    # Ray keeps a copy of a small argument with its task, and so can always repeat that.
    return pa.table({"number": [number], "tasks": [zlib.compress(pickle.dumps(work), 1)]})


class ScoreShard:
    """The model loads on the first call, so that an error in loading is reported like any other."""

    def __init__(self, setup: WorkerSetup, attempts: SharedAttempts, hand_in: HandIn, uses_gpu: bool) -> None:
        if not uses_gpu:
            hide_gpus()
        self._worker = Worker(setup, attempts)
        self._attempts, self._hand_in = attempts, hand_in
        self._rest_s = 0.0

    def __call__(self, batch: pa.Table) -> pa.Table:
        given = (pickle.loads(zlib.decompress(tasks)) for tasks in batch["tasks"].to_pylist())
        rows = [pickle.dumps(self._do(work)) for work in given]
        return pa.table({"number": batch["number"], "rows": pa.array(rows, pa.large_binary())})

    def _do(self, work: Work) -> Rows | GivenBack | Done:
        return work.carry_out(self._attempts) if isinstance(work, Errand) else self._score(work)

    def _score(self, shard: Sequence[Task]) -> Rows | GivenBack:
        # A worker with a full disk fails at once, and would otherwise take most of the shards.
        time.sleep(self._rest_s)
        try:
            rows = self._worker.score_shard(shard, self._hand_in)
        except StorageError as error:
            self._rest_s = min(max(1, 2 * self._rest_s), LONGEST_REST_S)
            context, named = ray.get_runtime_context(), StorageError(f"{error} (on {socket.gethostname()})")
            return GivenBack(named, context.get_worker_id(), context.get_node_id())
        self._rest_s = 0.0
        return rows
