"""What the driver costs, with stand-ins for scoring and with MinIO for INPUT and OUTPUT.

    .ci/with-s3 python -m benchmarks.scale calls 60000     # five-minute calls through Ray Data
    .ci/with-s3 python -m benchmarks.scale commits 100000  # the same without Ray
    .ci/with-s3 python -m benchmarks.scale tars 1000       # of 200 members: the start, the run, a rerun
    .ci/with-s3 python -m benchmarks.scale nights 100      # of 100 calls each: the files that they leave
    .ci/with-s3 python -m benchmarks.scale rewrites 1500   # stored calls get a column, and lose their text

CPU time, memory and requests are the driver's own, in all its threads.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import psutil
import pytest
import s3fs

from benchmarks.stand_ins import Calls, made_up_actors, made_up_pool
from ray_ser.batch import commits as commits_module
from ray_ser.batch.job import run_job
from ray_ser.batch.run_options import RunOptions
from ray_ser.batch.summary import RunSummary
from ray_ser.config import ScoreOptions
from ray_ser.distributed.score import score_archive
from ray_ser.storage.entries import walk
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


@contextmanager
def measured(what: str) -> Iterator[None]:
    requests.clear()
    wall, cpu = time.monotonic(), time.process_time()
    yield
    times = f"{time.process_time() - cpu:.1f} s of CPU in {time.monotonic() - wall:.1f} s"
    print(f"{what}: {times}, requests {dict(requests)}", flush=True)


class Marks:
    """Prints the driver's rate and its most memory in each sixth of a run."""

    def __init__(self, total: int) -> None:
        self._step, self._last, self._process = total // 6, None, psutil.Process()
        self._own = self._all = 0

    def __call__(self, summary: RunSummary) -> None:
        # What is shared is libraries and Ray's object store, which has a fixed size.
        memory = self._process.memory_info()
        self._own, self._all = max(self._own, memory.rss - memory.shared), max(self._all, memory.rss)
        now = summary.scored, time.monotonic(), time.process_time()
        if summary.scored and self._last is None:
            self._last = now
        elif self._last and summary.scored // self._step > self._last[0] // self._step:
            calls, wall, cpu = (new - old for new, old in zip(now, self._last, strict=True))
            print(
                f"{summary.scored:>9,} calls: {calls / wall:5.0f} a second, {calls / cpu:5.0f} a CPU second; "
                f"{self._own / 2**20:4.0f} MiB of its own, {self._all / 2**20:4.0f} with shared memory",
                flush=True,
            )
            self._last, self._own, self._all = now, 0, 0


def calls(count: int, bucket: str) -> None:
    with made_up_actors(300), measured(f"{count:,} calls"):
        done = score_archive([Calls(count)], bucket, factory=archive.CheapScorer(), progress=Marks(count))
    assert done.scored == count


def commits(count: int, bucket: str) -> None:
    pool = partial(made_up_pool, 300)
    with measured(f"{count:,} calls"):
        done = run_job([Calls(count)], bucket, archive.CheapScorer(), RunOptions(), pool, Marks(count))
    assert done.scored == count


def tars(count: int, bucket: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        call = Path(archive.write_call(f"{scratch}/call.wav", 0, 0.01)).read_bytes()
    shard = trees.tar({f"{n:06d}.wav": call for n in range(MEMBERS)})
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: write_bytes(f"{bucket}/tars/{number:06d}.tar", shard), range(count)))
    for _ in range(2):
        subprocess.run([sys.executable, "-m", __spec__.name, "run", str(count), bucket], check=True)


def run(count: int, bucket: str) -> None:
    """In a process of its own, so that the times are from cold."""

    def since_start(what: str) -> None:
        wall = time.time() - psutil.Process().create_time()
        print(
            f"{what} after {wall:.1f} s and {time.process_time():.1f} s of CPU; {dict(requests)}", flush=True
        )

    def note_first(summary: RunSummary) -> None:
        if summary.scored and not first:
            first.append(True)
            since_start(f"the first scores, with {summary.planned:,} recordings listed,")

    first: list[bool] = []
    with made_up_actors(4):
        done = score_archive(
            f"{bucket}/tars", f"{bucket}/out", factory=archive.CheapScorer(), progress=note_first
        )
    since_start(f"{done.scored:,} scored and {done.already_scored:,} left alone")
    assert done.scored + done.already_scored == count * MEMBERS


def nights(count: int, bucket: str) -> None:
    with measured(f"{count} nights"):
        for night in range(1, count + 1):
            archive.score_inline([Calls(100 * night)], bucket, start_pool=partial(made_up_pool, 300))
    sizes = [round(entry.size_bytes / 2**20) for entry in walk(f"{bucket}/segments")]
    print(f"the files of segments have {sizes} MiB")


def rewrites(count: int, bucket: str) -> None:
    # In parts of one shard, as small as nightly runs of 0.2.0 left them.
    with (
        mock.patch.object(commits_module, "COMMIT_BYTES", 0),
        mock.patch("ray_ser.batch.pace.MOST_GROWTH", 1),
    ):
        archive.score_inline([Calls(count)], bucket, start_pool=partial(made_up_pool, 300), compact=False)
    from ray_ser.distributed.cluster import connect

    with connect():
        scorer = archive.CheapScorer("wider", ("angry", "neutral", "sad"))
        with measured(f"a new label in {len(list(walk(f'{bucket}/segments')))} parts"):
            score_archive([], bucket, run=RunOptions(on_change="new-only"), factory=scorer)
        scorer = replace(scorer, options=ScoreOptions(transcripts="none"))
        with measured(f"dropping the text of {count:,} calls"):
            done = score_archive([], bucket, run=RunOptions(on_change="rescore"), factory=scorer)
    assert done.masked_in_place == count


def main() -> None:
    parts = {part.__name__: part for part in (calls, commits, tars, run, nights, rewrites)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("count", type=int)
    parser.add_argument("bucket", nargs="?", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not real_s3.ENDPOINT:
        raise SystemExit("this needs an S3 server: run it under .ci/with-s3")
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
    count_requests()
    with pytest.MonkeyPatch.context() as patch:
        parts[arguments.part](arguments.count, arguments.bucket or real_s3.new_bucket(patch))


if __name__ == "__main__":
    main()
