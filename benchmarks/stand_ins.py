"""A listing and workers that touch no audio, so that the driver is all that is measured."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pyarrow as pa

from benchmarks.planning import listing
from ray_ser.batch.local_pool import LocalPool
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Rows, WorkerSetup
from ray_ser.inputs.recording import Recording
from ray_ser.tables.rows import RowFormat

SEGMENT_S, SEGMENT_WORDS = 4, 10
DIFFERENT_SEGMENTS = 20_000
"""Enough that Parquet cannot compress them much better than real ones."""


class Calls:
    """Of five minutes each."""

    index, skipped, columns = None, 0, ()

    def __init__(self, count: int) -> None:
        self._count = count

    def __iter__(self) -> Iterator[Recording]:
        return listing(self._count)


class MadeUpRows:
    def __init__(self, row_format: RowFormat, call_s: int) -> None:
        self._format, self._schemas = row_format, row_format.schemas()
        self._call_s, self._rng = call_s, np.random.default_rng(0)
        count = DIFFERENT_SEGMENTS
        text = np.char.add("w", (self._rng.zipf(1.3, count * SEGMENT_WORDS) % 9000).astype(str))
        figures = self._rng.random((3, len(text)))
        words = pa.StructArray.from_arrays([text, *figures], ["text", "start_s", "end_s", "confidence"])
        said = {
            "words": pa.ListArray.from_arrays(np.arange(count + 1) * SEGMENT_WORDS, words),
            "text": list(map(" ".join, text.reshape(count, -1))),
            "role": self._rng.choice(["customer", "agent"], count),
            "emotion": self._rng.choice(row_format.labels, count),
        }
        self._segments = self._table("segments", count, said)

    def __call__(self, shard: Sequence[Task]) -> Rows:
        same = {"duration_s": self._call_s, "truncated": False, "warnings": [], "roles_from": "given"}
        same["settings_id"] = self._format.settings_id
        columns = {name: [value] * len(shard) for name, value in same.items()} | {
            "recording_id": [task.recording.recording_id for task in shard],
            "source": [task.recording.source for task in shard],
            "fingerprint": [task.fingerprint for task in shard],
        }
        recordings = self._table("recordings", len(shard), columns)
        calls = np.arange(len(shard)).repeat(self._call_s // SEGMENT_S)
        segments = self._segments.take(self._rng.integers(0, DIFFERENT_SEGMENTS, len(calls)))
        for place, name in enumerate(("recording_id", "source")):
            segments = segments.set_column(place, name, recordings[name].take(calls))
        return {"segments": segments, "recordings": recordings, "errors": self._table("errors", 0, {})}

    def score_shard(self, shard: Sequence[Task], _: object) -> Rows:
        return pickle.loads(pickle.dumps(self(shard)))

    def _table(self, name: str, count: int, given: dict) -> pa.Table:
        def column(field: pa.Field) -> object:
            return self._rng.random(count) if field.type == pa.float64() else pa.nulls(count, field.type)

        schema = self._schemas[name]
        return pa.table([given[f.name] if f.name in given else column(f) for f in schema], schema=schema)


@contextmanager
def made_up_pool(call_s: int, setup: WorkerSetup, *_: object) -> Iterator[LocalPool]:
    yield LocalPool(MadeUpRows(setup.row_format, call_s))


@contextmanager
def made_up_actors(call_s: int) -> Iterator[None]:
    """Ray's workers run errands as usual, and make up the rows of a shard."""
    from ray_ser.distributed import pool

    class Actor(pool.ScoreShard):
        def __init__(self, setup: WorkerSetup, *rest: object) -> None:
            super().__init__(setup, *rest)
            self._score = MadeUpRows(setup.row_format, call_s)

    with mock.patch.object(pool, "ScoreShard", Actor):
        yield
