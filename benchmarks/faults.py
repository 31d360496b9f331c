"""Kill the driver, workers and nodes at random moments, and check that no row is lost or doubled.

It runs a two-node Ray cluster on loopback with the tests' cheap scorer, small shards and a commit after each
shard, so that kills often land in a commit. Some recordings are in tars, which workers list. Between
rounds half of the others change, new ones arrive, and `compact` is killed. Each round must end with the
tables of an undisturbed run, and a reader checks all the while that no row doubles or disappears.

    .ci/with-s3 python -m benchmarks.faults     # OUTPUT on MinIO; without the wrapper, on the local disk
"""

import argparse
import math
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from itertools import cycle
from pathlib import Path

import pytest
from s3fs.utils import FileExpired

from ray_ser.batch import commits, workload
from ray_ser.distributed.score import score_archive
from ray_ser.tables import compaction, open_part
from ray_ser.tables.lease import STATE_FILE
from ray_ser.tables.output import output_files
from tests import archive, real_s3, trees
from tests.local_cluster import LocalCluster, local_cluster

VICTIMS = ("driver", "worker", "node")


def drive(folder: str, output: str, is_large: str) -> None:
    commits.COMMIT_SOONEST_S = commits.COMMIT_LATEST_S = 0
    workload.LARGEST_SHARD_S = 16
    open_part.PART_BYTES = 20_000  # About 25 recordings.
    scorer = archive.CheapScorer(pause_s=0.25, busy_folder=f"{folder}/busy")
    # Every other driver feeds its workers as it does when the listing is long.
    with archive.as_a_large_run() if is_large == "True" else nullcontext():
        score_archive(f"{folder}/calls", output, factory=scorer)


class Trial:
    def __init__(self, cluster: LocalCluster, folder: Path, output: str, seed: int) -> None:
        self.cluster, self.folder, self.output = cluster, folder, output
        self.rng = random.Random(seed)
        self.is_large = cycle((True, False))
        self.kills: Counter[str] = Counter()
        self.reads: Counter[str] = Counter()
        self.reading = threading.Lock()

    def run_round(self, kills: int) -> None:
        enough = self.kills.total() + kills
        driver = self._start_driver()
        try:
            while self.kills.total() < enough and self._wait_for_work(driver):
                time.sleep(self.rng.uniform(0, 2.5))
                if driver.poll() is not None:
                    break
                victim = min(VICTIMS, key=lambda name: (self.kills[name], self.rng.random()))
                if victim == "driver":
                    driver.kill()
                    driver.wait()
                    driver = self._start_driver()
                elif victim == "node":
                    self.cluster.kill_node()
                    self.cluster.add_node()
                elif not self._kill_worker():
                    continue
                self.kills[victim] += 1
            assert driver.wait() == 0, "the last driver failed"
        finally:
            driver.kill()

    def kill_compact(self) -> None:
        """Once it has noted a merge. Nothing may read until the next writer has finished that."""
        files = output_files(self.output)
        command = [sys.executable, "-m", "ray_ser", "compact", self.output]
        with self.reading:
            with subprocess.Popen(command) as process:
                while process.poll() is None and b'"merge"' not in files.read(STATE_FILE):
                    time.sleep(0.01)
                time.sleep(self.rng.uniform(0, 0.3))
                process.kill()
            was_open = b'"merge"' in files.read(STATE_FILE)
            print(f"{compaction.compact(self.output)} after a kill {'in' if was_open else 'outside'} a merge")

    def _start_driver(self) -> subprocess.Popen:
        command = [sys.executable, "-m", "benchmarks.faults", "--drive", str(self.folder), self.output]
        return subprocess.Popen([*command, str(next(self.is_large))], env=self.cluster.environment)

    def _wait_for_work(self, driver: subprocess.Popen) -> bool:
        """Wait until a worker is scoring. False if the run ends first."""
        for mark in (self.folder / "busy").iterdir():
            mark.unlink()
        while driver.poll() is None:
            time.sleep(0.2)
            if any((self.folder / "busy").iterdir()):
                return True
        return False

    def read_until(self, stop: threading.Event) -> None:
        seen: set[str] = set()
        while not stop.wait(2):
            try:
                with self.reading:
                    sources = set(archive.read_tables(self.output)["recordings"].source)
                assert sources >= seen, "a recording has disappeared"
                seen = sources
                self.reads["clean"] += 1
            except FileExpired:
                self.reads["overtaken by a rewrite"] += 1

    def _kill_worker(self) -> bool:
        busy = {int(mark.name) for mark in (self.folder / "busy").iterdir()}
        for pid in self.rng.sample(sorted(busy), len(busy)):
            with suppress(ProcessLookupError):
                # The id may have passed to a process that is not this cluster's.
                if os.getsid(pid) == self.cluster.pid:
                    os.kill(pid, signal.SIGKILL)
                    return True
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=21)
    parser.add_argument("--recordings", type=int, default=240)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--drive", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.drive:
        drive(*arguments.drive)
        return

    os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_DEFAULT_REGION="us-east-1")
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        folder = Path(name)
        (folder / "busy").mkdir()
        output = f"{real_s3.new_bucket(patch) if real_s3.ENDPOINT else folder}/out"
        sources = archive.write_calls(folder / "calls", arguments.recordings)
        seconds = dict.fromkeys(sources, 1)
        (folder / "calls/empty.wav").touch()
        for number, source in enumerate(sources[:10]):
            trees.put(folder / "calls", {f"{number}.tar": trees.tar({"a.wav": Path(source).read_bytes()})})
        archive.score_inline([], output)
        with local_cluster() as cluster, ThreadPoolExecutor(1) as pool:
            cluster.add_node()
            trial = Trial(cluster, folder, output, arguments.seed)
            stop = threading.Event()
            reader = pool.submit(trial.read_until, stop)
            try:
                while trial.kills.total() < arguments.kills:
                    trial.run_round(math.ceil(arguments.kills / 2))
                    trial.kill_compact()
                    expected = tempfile.mkdtemp(dir=folder)
                    archive.score_inline(folder / "calls", expected)
                    archive.assert_same_tables(output, archive.read_tables(expected))
                    print(f"same rows as an undisturbed run after {dict(trial.kills)}", flush=True)
                    # Of another length, or it would pass for a copy and keep its date.
                    for source in trial.rng.sample(sources, len(sources) // 2):
                        seconds[source] = 3 - seconds[source]
                        archive.write_call(source, trial.rng.getrandbits(32), seconds[source])
                    archive.write_calls(tempfile.mkdtemp(dir=folder / "calls"), len(sources) // 4)
            finally:
                stop.set()
            reader.result()
    print(f"{trial.kills.total()} kills in {time.monotonic() - began:.0f} s; reads: {dict(trial.reads)}")


if __name__ == "__main__":
    main()
