"""Give a table's parts new columns, in batches that any process may take."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from ray_ser.tables.parts import SCHEMA_PART, Parts

BATCH_PARTS = 16
_THREADS = 4


@dataclass(frozen=True)
class Widening:
    """It changes no row, and readers pass over the columns until the first part has them too.

    So it needs no note in the state file, and where writes are conditional it needs no lease.
    """

    parts: Parts
    schema: pa.Schema
    numbers: Sequence[int]

    def __call__(self) -> bool:
        """Says whether all of the parts were there, which they are not for a worker with other storage."""
        with ThreadPoolExecutor(_THREADS) as pool:
            return all(list(pool.map(partial(self.parts.widen, schema=self.schema), self.numbers)))


Delegate = Callable[[list[Widening]], Iterable[Widening]]
"""Has some of them done elsewhere, and gives back the others."""


def widenings(parts: Parts, schema: pa.Schema) -> list[Widening]:
    """Of all parts but the first."""
    numbers = [number for number in parts.numbers() if number != SCHEMA_PART]
    return [
        Widening(parts, schema, numbers[n : n + BATCH_PARTS]) for n in range(0, len(numbers), BATCH_PARTS)
    ]


def widen_here(batches: Iterable[Widening]) -> None:
    with ThreadPoolExecutor(max(2, (os.cpu_count() or 0) // _THREADS)) as pool:
        list(pool.map(Widening.__call__, batches))
