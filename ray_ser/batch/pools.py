"""What a run asks of its workers, wherever they are."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, closing
from itertools import islice
from typing import Protocol

from ray_ser.batch.errands import Done, Errand
from ray_ser.batch.setbacks import Setback
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Rows

MOST_ERRAND_WORKERS = 64
"""The driver reads and commits what they revise, and could not keep more of them busy."""

Work = Sequence[Task] | Errand
"""A shard gives its rows or a Setback, and an errand gives Done."""
Results = Generator[Rows | Setback | Done]
More = Callable[[bool], Sequence[Work] | None]
"""Gives work that is ready, or None at the end. Told that all workers are idle, it waits for some."""


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def map(self, shards: Sequence[Sequence[Task]]) -> Results:
        """Each shard's result, exactly once and in any order."""

    def stream(self, more: More, workers: int) -> Results:
        """As `map`, on this many workers, asking for work as it is needed. Slower to start."""


OpenPool = Callable[[], AbstractContextManager[Pool]]


def on_workers[Chore: Callable[[], object]](
    open_pool: OpenPool, chores: Iterable[Chore], count: int
) -> Generator[tuple[Chore, Done]]:
    """Each chore with what became of it, in any order. They are drawn as needed. `count` is at least 1."""
    left, under_way = iter(chores), dict[str, Chore]()

    def more(_: bool) -> list[Errand] | None:
        for chore in islice(left, 1):
            errand = Errand(chore)
            under_way[errand.id] = chore
            return [errand]
        return None

    with (
        open_pool() as pool,
        closing(pool.stream(more, min(pool.workers, count, MOST_ERRAND_WORKERS))) as results,
    ):
        for done in results:
            assert isinstance(done, Done)
            yield under_way.pop(done.id), done
