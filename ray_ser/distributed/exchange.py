"""The exchange of long recordings' portions, as a Ray actor, so that their words never reach the driver."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ray_ser.batch.portions import Exchange, HandIn
from ray_ser.batch.task import Task
from ray_ser.scoring.call import WHOLE, Portion


@contextmanager
def open_exchange(shards: Sequence[Sequence[Task]] | None) -> Iterator[HandIn]:
    """An actor is started only if a recording is shared, or may be: None stands for shards yet unknown.

    It ends with the block, or with the driver.
    """
    if shards is not None and all(task.portion == WHOLE for shard in shards for task in shard):
        yield Exchange().hand_in
        return
    # Beside the driver, since any other node may be a spot machine.
    beside = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    actor: Any = ray.remote(Exchange).options(num_cpus=0, scheduling_strategy=beside).remote()
    try:
        yield partial(_hand_in, actor)
    finally:
        ray.kill(actor)


def _hand_in(actor: Any, recording_id: str, portion: Portion, heard: bytes) -> list[bytes] | None:
    return ray.get(actor.hand_in.remote(recording_id, portion, heard))
