import heapq
import random

import pytest

from ray_ser.batch.pace import Pace
from ray_ser.batch.portions import divide
from ray_ser.batch.task import Task
from ray_ser.batch.workload import LARGEST_SHARD_S, cut_shards, estimated_seconds
from ray_ser.inputs.recording import Member, Recording


def tasks(lengths_s):
    return [Task(Recording(f"{n}.wav", "", s * 16_000), "") for n, s in enumerate(lengths_s)]


def seconds(shard):
    return sum(map(estimated_seconds, shard))


@pytest.mark.parametrize("seed", range(20))
def test_workers_finish_together_however_uneven_the_lengths(seed):
    rng = random.Random(seed)
    workers = rng.choice([2, 4, 16])
    listed = tasks([min(rng.lognormvariate(4, 1.8), 14_400) for _ in range(workers * 100)] + [14_400])
    divided = list(divide(listed, workers))
    shards = cut_shards(divided, workers)
    assert sorted(id(task) for shard in shards for task in shard) == sorted(map(id, divided))
    assert all(len({task.recording.source for task in shard}) == len(shard) for shard in shards)

    busy_until = [0.0] * workers
    for shard in shards:
        heapq.heapreplace(busy_until, busy_until[0] + seconds(shard))
    assert max(busy_until) <= 1.05 * seconds(listed) / workers


def test_a_few_calls_are_spread_over_the_workers():
    assert [len(shard) for shard in cut_shards(tasks([50] * 6), 2)] == [3, 3]


def test_short_clips_share_shards_in_their_order():
    listed = tasks([3] * 3000)
    shards = cut_shards(listed, 2)
    assert [task for shard in shards for task in shard] == listed
    assert len(shards) < 30
    assert max(map(seconds, shards)) <= LARGEST_SHARD_S + 3


def test_among_many_workers_a_compressed_tar_goes_to_one_until_the_end_is_near():
    listed = [
        Task(Recording(f"{tar}#{n}.wav", "", 300 * 16_000, container=tar, member=Member("", n)), "")
        for tar in (f"{number}.tgz" for number in range(300))
        for n in range(100)
    ]
    shards = cut_shards(listed, 32)
    assert [task for shard in shards for task in shard] == listed
    assert [len(shard) for shard in shards[:200]] == [100] * 200
    assert max(map(seconds, shards[-32:])) <= LARGEST_SHARD_S


def test_shards_grow_only_while_they_come_back_faster_than_the_driver_likes():
    pace, now, growths = Pace(), 0.0, []
    for usual_shards_a_second in (1, 12, 1000, 2):
        for _ in range(11):
            pace.add(usual_shards_a_second * LARGEST_SHARD_S, now := now + 1)
        growths.append(pace.growth)
    assert growths == [1, 3, 8, 1]
