"""A run's INPUT, listed with the help of its OUTPUT."""

from ray_ser.inputs.listing import Listing
from ray_ser.inputs.shard_index import ShardIndex
from ray_ser.tables.output import output_files


def list_input(input: str, output: str) -> Listing:
    """Without OUTPUT's own files, and without reading the shards that it knows. Raises NoRecordings."""
    return Listing(input, exclude=output, index=ShardIndex(output_files(output)))
