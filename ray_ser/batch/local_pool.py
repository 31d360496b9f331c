"""Scores shards in this process, one after another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ray_ser.batch.errands import Errand
from ray_ser.batch.pools import More, Results
from ray_ser.batch.portions import Exchange
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Worker


class CountedAttempts(Counter[str]):
    def begin(self, key: str) -> int:
        self[key] += 1
        return self[key] - 1

    def end(self, key: str) -> None:
        del self[key]


@dataclass
class LocalPool:
    worker: Worker
    workers: int = 1

    def map(self, shards: Sequence[Sequence[Task]]) -> Results:
        exchange = Exchange()
        return (self.worker.score_shard(shard, exchange.hand_in) for shard in shards)

    def stream(self, more: More, workers: int) -> Results:
        while (ready := more(True)) is not None:
            yield from (work.carry_out(CountedAttempts()) for work in ready if isinstance(work, Errand))
            yield from self.map([work for work in ready if not isinstance(work, Errand)])
