"""CPU time and memory of planning a rerun, with many recordings done and 1,000 new.

The listing is generated, and its own cost is subtracted. Run: python benchmarks/planning.py [DONE...]
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import islice

import numpy as np
import pyarrow as pa

from ray_ser.batch import settings_change
from ray_ser.batch.plan import Plan
from ray_ser.batch.task import fingerprint
from ray_ser.batch.workload import cut_shards
from ray_ser.config import ScoreOptions
from ray_ser.inputs.recording import Recording
from ray_ser.tables.ledger import Ledger
from ray_ser.tables.output import open_output
from ray_ser.tables.schemas import table_schemas

NEW = 1_000
ROWS_PER_PART = 1_000


def listing(count: int) -> Iterator[Recording]:
    for n in range(count):
        source = f"s3://calls/2026/{n % 12 + 1:02d}/{n % 28 + 1:02d}/{n:012d}-inbound.wav"
        yield Recording(source, f"4800000-{n:032x}", 4_800_000)


def fill(location: str, done: int) -> None:
    rng = np.random.default_rng(0)
    schemas = table_schemas(["angry", "disgust", "fear", "happy", "neutral", "sad", "surprise"])
    figures = [field.name for field in schemas["recordings"] if field.type == pa.float64()]
    with open_output(location, compact=False) as output:
        adopted = settings_change.adopt(output, "model", ScoreOptions(), "refuse", has_rows=False)
        output.widen(schemas)
        recordings = listing(done)
        while part := list(islice(recordings, ROWS_PER_PART)):
            columns = {
                "recording_id": [recording.recording_id for recording in part],
                "source": [recording.source for recording in part],
                "fingerprint": [fingerprint(recording, None) for recording in part],
                "settings_id": [adopted.id] * len(part),
                "stored_text": ["redacted"] * len(part),
                **{name: rng.random(len(part)) for name in figures},
            }
            output.commit({"recordings": pa.table(columns)}, {})


def plan_rerun(location: str, done: int) -> tuple[float, float]:
    began = time.process_time()
    sum(1 for _ in listing(done + NEW))
    listed = time.process_time()
    with open_output(location) as output:
        adopted = settings_change.adopt(output, "model", ScoreOptions(), "refuse", has_rows=True)
        with closing(Plan(Ledger(output), adopted)) as plan:
            plan.add(listing(done + NEW))
            plan.needless()
            planned = sum(len(shard) for shard in cut_shards(list(plan.backlog), 64))
    seconds = (time.process_time() - listed) - (listed - began)
    assert (planned, plan.already_scored) == (NEW, done)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    print(f"{'done':>10} {'new':>6} {'CPU, s':>12} {'peak memory, MiB':>17}")
    # A new process for each step, so that the peak is the planner's own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for done in map(int, sys.argv[1:] or ["100000", "1000000"]):
            with tempfile.TemporaryDirectory() as location:
                pool.submit(fill, location, done).result()
                seconds, mebibytes = pool.submit(plan_rerun, location, done).result()
            print(f"{done:>10,} {NEW:>6,} {seconds:>12.1f} {mebibytes:>17.0f}")


if __name__ == "__main__":
    main()
