"""Score shards on a pool of Ray Data actors."""

import pickle
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import pyarrow as pa
import ray

from ray_ser.batch.errands import Done
from ray_ser.batch.footprint import WORKER_BYTES
from ray_ser.batch.pools import More, Results, Work
from ray_ser.batch.portions import HandIn
from ray_ser.batch.run_options import RunOptions
from ray_ser.batch.setbacks import Setback
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Rows, WorkerSetup
from ray_ser.distributed.actor import GivenBack, ScoreShard, as_block
from ray_ser.distributed.attempts import SharedAttempts
from ray_ser.distributed.capacity import cpu_limit, slots_by_node, worker_slots
from ray_ser.distributed.cluster import connect, joins_cluster
from ray_ser.distributed.exchange import open_exchange
from ray_ser.distributed.feed import open_feed
from ray_ser.distributed.gpus import gpu_problem
from ray_ser.errors import RaySerError, UsageError

WORKER_ENVIRONMENT = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"}
"""glibc would cache the slivers around torch's aligned blocks. Freed blocks could not merge, and pile up."""
SHARDS_AHEAD = 3
"""For each worker, counting the one that it is scoring."""
NO_PROGRESS_TIMEOUT_S = 6 * 3600
"""Ray's own half hour is less than a very long recording, or a wait for spot machines, can take."""


class RayPool:
    def __init__(self, setup: WorkerSetup, workers: int, gpu_share: float, memory_bytes: int) -> None:
        self.workers = workers
        self._setup = setup
        self._gpu_share = gpu_share
        self._memory_bytes = memory_bytes
        self._troubled_nodes: set[str] = set()

    def map(self, shards: Sequence[Sequence[Task]]) -> Results:
        missing = set(range(len(shards)))
        with open_exchange(shards) as hand_in:
            dataset = ray.data.from_blocks([as_block(*numbered) for numbered in enumerate(shards)])
            yield from self._score(dataset, missing, min(self.workers, len(shards)), hand_in)

    def stream(self, more: More, workers: int) -> Results:
        waiting: deque[Work] = deque()
        missing: set[int] = set()
        numbers, is_open = count(), True

        def top_up() -> None:
            nonlocal is_open
            if not is_open:
                return
            room = SHARDS_AHEAD * workers - len(missing)
            shards: Sequence[Work] | None = ()
            while len(waiting) <= room and (shards := more(not waiting and not missing)):
                waiting.extend(shards)
            if due := {next(numbers): waiting.popleft() for _ in range(min(room, len(waiting)))}:
                missing.update(due)
                feed.put([as_block(*numbered) for numbered in due.items()])
            if shards is None and not waiting:
                is_open = False
                feed.end()

        with open_exchange(None) as hand_in, open_feed() as (feed, dataset):
            top_up()
            for result in self._score(dataset, missing, workers, hand_in):
                yield result
                top_up()

    def _score(self, dataset: ray.data.Dataset, missing: set[int], actors: int, hand_in: HandIn) -> Results:
        """`missing` has the numbers of the shards that are in the dataset and have no result yet."""
        dataset.context.execution_no_progress_timeout_s = NO_PROGRESS_TIMEOUT_S
        results = dataset.map_batches(
            ScoreShard,
            fn_constructor_args=(self._setup, SharedAttempts(), hand_in, self._gpu_share > 0),
            batch_size=None,
            batch_format="pyarrow",
            # A shard that is queued behind a long one could have gone to an idle worker.
            compute=ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=1),
            num_cpus=1,
            num_gpus=self._gpu_share,
            memory=self._memory_bytes or None,
            runtime_env={"env_vars": WORKER_ENVIRONMENT},
            label_selector=self._sound_nodes(),
        )
        for batch in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for result in pa.table(batch).to_pylist():
                if result["number"] in missing:
                    missing.remove(result["number"])
                    yield self._result(pickle.loads(result["rows"]))
        if missing:
            raise RaySerError(f"Ray returned nothing for {len(missing)} shards; run again to score them")

    def _result(self, result: Rows | Done | GivenBack) -> Rows | Done | Setback:
        if not isinstance(result, GivenBack):
            return result
        self._troubled_nodes.add(result.node)
        return Setback(result.error, result.worker, min(self.workers, sum(self._slots().values())))

    def _sound_nodes(self) -> dict[str, str]:
        """A selector that keeps new workers off the nodes where storage failed, if there are others."""
        troubled = self._troubled_nodes
        if troubled and any(slots for node, slots in self._slots().items() if node not in troubled):
            return {"ray.io/node-id": f"!in({','.join(sorted(troubled))})"}
        return {}

    def _slots(self) -> dict[str, int]:
        return slots_by_node("GPU" if self._gpu_share else "CPU", self._gpu_share or 1, self._memory_bytes)


@contextmanager
def start_pool(setup: WorkerSetup, run: RunOptions) -> Iterator[RayPool]:
    private, needed = not joins_cluster(), setup.factory.worker_bytes()
    # Ray offers its workers 70% of a node, so reserving the usual size would leave CPUs of a sound node idle.
    reserved = needed if needed > WORKER_BYTES and not private else 0
    try:
        with connect(cpus=run.workers):
            if run.gpu_share:
                _check_gpus()
            workers = _private_workers(run, needed) if private else _cluster_workers(run, reserved)
            yield RayPool(setup, workers, run.gpu_share, reserved)
    except (ray.exceptions.RayError, TimeoutError) as error:
        raise RaySerError(
            f"Ray failed with {type(error).__name__}; finished work is kept, and RAY_SER_VERBOSE=1 shows more"
        ) from error


def _private_workers(run: RunOptions, memory_bytes: int) -> int:
    most = run.workers or max(worker_slots("CPU", memory_bytes=memory_bytes), 1)
    return min(most, worker_slots("GPU", run.gpu_share)) if run.gpu_share else most


def _cluster_workers(run: RunOptions, memory_bytes: int) -> int:
    room = worker_slots("GPU" if run.gpu_share else "CPU", run.gpu_share or 1, memory_bytes)
    if memory_bytes and not room:
        raise UsageError(
            f"a worker with this --asr-model needs {memory_bytes / 2**30:.1f} GiB, and no node has that much"
        )
    is_bounded = run.gpu_share or cpu_limit(memory_bytes)
    return max(min(run.workers or room, room) if is_bounded else run.workers or room, 1)


def _check_gpus() -> None:
    if not worker_slots("GPU"):
        raise UsageError("--gpu-share needs a GPU, and Ray has none")
    # Ray counts GPUs that torch cannot use, and scoring would go on quietly on the CPU.
    if problem := gpu_problem():
        raise UsageError(f"--gpu-share needs a GPU that torch can use: {problem}")
