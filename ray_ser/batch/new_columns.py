"""Let workers add new columns to a large OUTPUT on S3, so that its files need not cross the driver."""

from contextlib import closing
from itertools import takewhile

from ray_ser.batch.pools import OpenPool, on_workers
from ray_ser.storage.filesystem import is_s3
from ray_ser.tables.widening import Widening

FEW_BATCHES = 8
"""The driver's threads would be through these by the time that workers had started."""


def widen_on_workers(location: str, open_pool: OpenPool, batches: list[Widening]) -> list[Widening]:
    """Returns the batches that are left for the driver."""
    # Elsewhere a swap is two steps, and a worker that outlived its driver could undo a later commit.
    if not is_s3(location) or len(batches) <= FEW_BATCHES:
        return batches
    left, have_failed = {id(batch): batch for batch in batches}, False
    # A failure most likely means that workers may not write to OUTPUT.
    offered = takewhile(lambda _: not have_failed, batches)
    with closing(on_workers(open_pool, offered, len(batches))) as results:
        for batch, done in results:
            if done.value:
                del left[id(batch)]
            else:
                have_failed = True
    return list(left.values())
