"""Extracts features with Ray Data and fits on them with Ray Train."""

import functools
import tempfile
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, Self

import ray
import ray.data
import ray.train
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray.train.torch import TorchTrainer

from ray_ser.distributed import hide_gpus
from ray_ser.distributed.capacity import worker_slots
from ray_ser.distributed.cluster import connect
from ray_ser.distributed.gpus import gpu_problem
from ray_ser.distributed.team import LoopbackConfig, RayTeam
from ray_ser.distributed.worker_errors import original_errors
from ray_ser.errors import RaySerError
from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.storage.filesystem import is_local, join, resolve
from ray_ser.training.feature_plan import ShardPlan
from ray_ser.training.runner import Runner
from ray_ser.training.team import Team

MOST_GPUS = 4
MOST_THREADS = 8
WORKER_FAILURES = 3


class _ExtractionActor:
    def __init__(self, plans: Sequence[Any], settings: FeatureSettings) -> None:
        from ray_ser.training.extraction import ShardExtractor

        self._plans = plans
        hide_gpus()
        self._extract = ShardExtractor(settings)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        for index in batch["id"]:
            self._extract(ray.get(self._plans[index]))
        return batch


class RayRunner(Runner):
    """A context manager. Ray starts when the first work arrives, so that wrong arguments fail at once."""

    def __init__(
        self,
        cache: str,
        tell: Callable[[str], None] = lambda _: None,
        workers: int | None = None,
        trainers: int | None = None,
    ) -> None:
        super().__init__(cache, tell)
        self._workers, self._trainers = workers, trainers
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def _cpus(self) -> int:
        if not ray.is_initialized():
            self._stack.enter_context(connect(max(self._workers or 0, self._trainers or 0) or None))
        return worker_slots("CPU")

    @functools.cached_property
    def _gpus(self) -> int:
        gpus = worker_slots("GPU")
        if gpus and (problem := gpu_problem()):
            self.tell(f"Using no GPU: {problem}")
            return 0
        return gpus

    def extract(self, plans: Sequence[ShardPlan], settings: FeatureSettings) -> None:
        cpus = self._cpus()
        actors = min(len(plans), self._workers or cpus, cpus)
        indices = ray.data.from_items(
            [{"id": index} for index in range(len(plans))], override_num_blocks=len(plans)
        )
        # Each actor reads its audio and writes its Parquet itself, which keeps both out of the object store.
        finished = indices.map_batches(
            _ExtractionActor,
            fn_constructor_args=([ray.put(plan) for plan in plans], settings),
            batch_size=None,
            compute=ray.data.ActorPoolStrategy(
                min_size=1, max_size=actors, initial_size=actors, max_tasks_in_flight_per_actor=1
            ),
            num_cpus=1,
        )
        with original_errors():
            for done, _ in enumerate(finished.iter_batches(batch_size=None, prefetch_batches=0), 1):
                self.tell(f"Extracted {done} of {len(plans)} shards")

    def train(self, task: Callable[[Team], None]) -> None:
        cpus, gpus = self._cpus(), self._gpus
        trainers = self._trainers or max(1, min(gpus, MOST_GPUS))
        if trainers > (gpus or cpus):
            raise RaySerError(
                f"{trainers} trainers do not fit on {gpus or cpus} {'GPUs' if gpus else 'CPUs'}"
            )
        nodes = [node for node in ray.nodes() if node["Alive"]]
        on_loopback = all(node["NodeManagerAddress"].startswith("127.") for node in nodes)
        largest_node = max(node["Resources"].get("CPU", 0) for node in nodes)
        threads = 1 if gpus else max(1, int(min(MOST_THREADS, largest_node // trainers)))
        name, checkpoints = uuid.uuid4().hex, join(self.cache, "checkpoints")
        filesystem, path = resolve(checkpoints)
        self.tell(f"Fitting on {trainers} {'GPU' if gpus else 'CPU'} worker{'s' * (trainers > 1)}")
        with tempfile.TemporaryDirectory() as folder, original_errors():
            trainer = TorchTrainer(
                lambda: task(RayTeam(threads)),
                torch_config=LoopbackConfig(folder=folder) if on_loopback else None,
                scaling_config=ray.train.ScalingConfig(
                    num_workers=trainers, use_gpu=bool(gpus), resources_per_worker={"CPU": threads}
                ),
                run_config=ray.train.RunConfig(
                    name=name,
                    storage_path=path,
                    # Left to itself, pyarrow would ask AWS for the bucket's region.
                    storage_filesystem=None
                    if is_local(checkpoints)
                    else PyFileSystem(FSSpecHandler(filesystem)),
                    failure_config=ray.train.FailureConfig(max_failures=WORKER_FAILURES),
                    checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
                ),
            )
            try:
                trainer.fit()
            finally:
                with suppress(OSError):
                    filesystem.rm(f"{path}/{name}", recursive=True)

    def map[T](self, tasks: Sequence[Callable[[Team], T]]) -> list[T]:
        self._cpus()
        run: Any = ray.remote(num_cpus=1, num_gpus=0.25 if self._gpus else 0)(_alone)
        results = [run.remote(task, bool(self._gpus)) for task in tasks]
        with original_errors():
            for done, result in enumerate(results, 1):
                ray.get(result)
                self.tell(f"Finished {done} of {len(tasks)}")
            return ray.get(results)


def _alone[T](task: Callable[[Team], T], uses_gpu: bool) -> T:
    if not uses_gpu:
        hide_gpus()
    return task(Team())
