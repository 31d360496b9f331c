"""What the driver costs, with stand-ins for scoring and with MinIO for INPUT and OUTPUT.

    .ci/with-s3 python -m benchmarks.scale calls 12000     # five-minute calls through Ray Data
    .ci/with-s3 python -m benchmarks.scale commits 100000  # the same without Ray, for memory
    .ci/with-s3 python -m benchmarks.scale start 1000      # tars of 200 members, up to the first score
    .ci/with-s3 python -m benchmarks.scale rerun 1000      # the same with nothing new

CPU time and requests are the driver's own, in all its threads.
"""

import argparse
import os
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
import s3fs

from benchmarks.stand_ins import Calls, MadeUpRows, made_up_pool
from ray_ser.batch.job import run_job
from ray_ser.batch.run_options import RunOptions
from ray_ser.batch.summary import RunSummary
from ray_ser.distributed.score import score_archive
from ray_ser.inputs.listing import list_recordings
from ray_ser.storage.filesystem import write_bytes
from tests import archive, real_s3, trees

MEMBERS = 200
requests: Counter[str] = Counter()


def count_requests() -> None:
    call = s3fs.S3FileSystem._call_s3

    def counted(self, method, *rest, **named):
        is_shard = named.get("Key", "").endswith(".tar")
        requests["to shards" if is_shard else "other"] += 1
        return call(self, method, *rest, **named)

    s3fs.S3FileSystem._call_s3 = counted
    s3fs.S3FileSystem.call_s3 = s3fs.core.sync_wrapper(counted)


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


@contextmanager
def measured(what: str) -> Iterator[None]:
    requests.clear()
    wall, cpu = time.monotonic(), time.process_time()
    yield
    times = f"{time.process_time() - cpu:.1f} s of CPU in {time.monotonic() - wall:.1f} s"
    print(f"{what}: {times}, peak {peak_mib():.0f} MiB, requests {dict(requests)}", flush=True)


class Marks:
    """Prints the driver's rate and memory for each fifth of a run."""

    def __init__(self, total: int) -> None:
        self._step, self._last = total // 5, None

    def __call__(self, summary: RunSummary) -> None:
        if summary.scored and self._last is None:
            self._last = summary.scored, time.process_time()
        elif self._last and summary.scored // self._step > self._last[0] // self._step:
            (before, cpu), self._last = self._last, (summary.scored, time.process_time())
            rate = (summary.scored - before) / (self._last[1] - cpu)
            print(f"{summary.scored:>9,} calls {rate:>6.0f} a CPU second {peak_mib():>5.0f} MiB", flush=True)


def calls(count: int, bucket: str) -> None:
    from ray_ser.batch import backlog, plan
    from ray_ser.distributed import pool

    class Actor(pool.ScoreShard):
        def __init__(self, setup, *_) -> None:
            self._score = MadeUpRows(setup.row_format, 300)

    # In waves, as a run of millions would be.
    backlog.WAVE_RECORDINGS = plan._CHUNK_RECORDINGS = count // 4
    with mock.patch.object(pool, "ScoreShard", Actor), measured(f"{count:,} calls"):
        done = score_archive([Calls(count)], bucket, factory=archive.CheapScorer(), progress=Marks(count))
    assert done.scored == count


def commits(count: int, bucket: str) -> None:
    pool = partial(made_up_pool, 300)
    with measured(f"{count:,} calls"):
        done = run_job([Calls(count)], bucket, archive.CheapScorer(), RunOptions(), pool, Marks(count))
    assert done.scored == count


def upload_tars(folder: str, count: int, seconds: float = 0.01) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        call = Path(archive.write_call(f"{scratch}/call.wav", 0, seconds)).read_bytes()
    shard = trees.tar({f"{n:06d}.wav": call for n in range(MEMBERS)})
    for number in range(count):
        write_bytes(f"{folder}/{number:06d}.tar", shard)
    return folder


def start(count: int, bucket: str) -> None:
    def stop_at_first(summary: RunSummary) -> None:
        if summary.scored:
            print(f"{summary.scored:,} scored of {summary.planned:,} listed so far")
            raise KeyboardInterrupt

    tars = upload_tars(f"{bucket}/tars", count)
    with measured("from cold to the first scores"), suppress(KeyboardInterrupt):
        score_archive(tars, f"{bucket}/out", factory=archive.CheapScorer(), progress=stop_at_first)


def rerun(count: int, bucket: str) -> None:
    # A header takes a request of its own only where members are larger than a block.
    large, tars = upload_tars(f"{bucket}/large", 4, seconds=3), upload_tars(f"{bucket}/tars", count)
    with measured(f"listing {4 * MEMBERS} members of 96 kB"):
        assert len(list(list_recordings(large))) == 4 * MEMBERS
    with measured("the first run, with made-up rows"):
        archive.score_inline(tars, f"{bucket}/out", start_pool=partial(made_up_pool, 4))
    with measured("a rerun with nothing new"):
        assert archive.score_inline(tars, f"{bucket}/out", start_pool=None).already_scored == count * MEMBERS


def main() -> None:
    parts = {part.__name__: part for part in (calls, commits, start, rerun)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("count", type=int)
    arguments = parser.parse_args()
    if not real_s3.ENDPOINT:
        raise SystemExit("this needs an S3 server: run it under .ci/with-s3")
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
    count_requests()
    with pytest.MonkeyPatch.context() as patch:
        parts[arguments.part](arguments.count, real_s3.new_bucket(patch))


if __name__ == "__main__":
    main()
