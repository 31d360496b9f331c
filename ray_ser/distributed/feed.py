"""A Ray Data source that the driver fills while it runs, so that one pool of actors serves a whole run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import ray
from ray.data.block import BlockMetadata
from ray.data.datasource import Datasource, ReadTask
from ray.util.queue import Queue

from ray_ser.distributed.attempts import SharedAttempts
from ray_ser.errors import RaySerError


class Feed(Datasource):
    def __init__(self, queue: Queue) -> None:
        super().__init__()
        self._queue = queue

    def put(self, blocks: list[pa.Table]) -> None:
        self._queue.put_nowait_batch(blocks)

    def end(self) -> None:
        self._queue.put(None)

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, parallelism: int, *_: Any, **__: Any) -> list[ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, exec_stats=None, input_files=None)
        return [ReadTask(partial(_read, self._queue, SharedAttempts()), unknown)]


def _read(queue: Queue, attempts: SharedAttempts) -> Iterator[pa.Table]:
    # Ray would take the blocks of a second try for those of the first, and drop them.
    if attempts.begin("feed"):
        raise RaySerError("Ray lost the task that hands out shards; finished work is kept, so run again")
    while (block := queue.get()) is not None:
        yield block


@contextmanager
def open_feed() -> Iterator[tuple[Feed, ray.data.Dataset]]:
    """Each block that is put into the feed is one block of the dataset."""
    # Beside the driver, since any other node may be a spot machine.
    beside: dict[str, Any] = {
        "num_cpus": 0,
        "label_selector": {"ray.io/node-id": ray.get_runtime_context().get_node_id()},
    }
    queue = Queue(actor_options=beside)
    try:
        feed = Feed(queue)
        dataset = ray.data.read_datasource(feed, override_num_blocks=1, **beside)
        # Or Ray would hold blocks back until they made a large one.
        dataset.context.target_max_block_size = 1
        yield feed, dataset
    finally:
        queue.shutdown(force=True)
