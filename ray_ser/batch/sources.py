"""A run's INPUT, listed with the help of its OUTPUT and its workers."""

from functools import partial

from ray_ser.batch.errands import Errands
from ray_ser.inputs.listing import Listing
from ray_ser.inputs.shard_contents import Contents
from ray_ser.inputs.shard_index import ShardIndex, read_for_index
from ray_ser.storage.entries import Entry
from ray_ser.tables.output import output_files

DRIVER_BYTES = 32 * 2**20
"""Of new shards, which the driver lists itself, since a job of that size may need no workers."""
_LEAST_BYTES = 2**20
"""That a shard counts for, as even the smallest takes some requests."""


def list_input(input: str, output: str) -> Listing:
    """Without OUTPUT's own files, and without reading the shards that it knows. Raises NoRecordings."""
    return Listing(input, exclude=output, index=ShardIndex(output_files(output)))


class ShardReader:
    def __init__(self, errands: Errands) -> None:
        self._errands, self._met_bytes = errands, 0

    def __call__(self, shard: Entry) -> tuple[Contents, bool]:
        self._met_bytes += max(shard.size_bytes, _LEAST_BYTES)
        if shard.problem or self._met_bytes <= DRIVER_BYTES:
            return read_for_index(shard)
        return self._errands.run(partial(read_for_index, shard))
