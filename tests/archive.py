"""Small archives, a cheap deterministic scorer, and ways to look at an OUTPUT."""

import atexit
import copy
import functools
import os
import signal
import time
import wave
import zlib
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ray_ser.audio.decode import Decoder
from ray_ser.batch import backlog, commits, dispatch, job, plan, revision, sources
from ray_ser.batch.job import run_job
from ray_ser.batch.local_pool import CountedAttempts, LocalPool
from ray_ser.batch.run_options import RunOptions
from ray_ser.batch.sources import list_input
from ray_ser.batch.worker import Worker
from ray_ser.config import ScoreOptions
from ray_ser.conversation.reasons import Explainer, load_rules
from ray_ser.errors import ModelError, StorageError
from ray_ser.records import Segment, Verdict, Word
from ray_ser.scoring.attribute import attribute
from ray_ser.scoring.call import Heard, Trace
from ray_ser.scoring.conclude import conclude
from ray_ser.storage.conditional import LocalFiles
from ray_ser.tables.output import TABLES

RAISES_HZ = 11025
"""The cheap scorer raises on a recording with this sample rate."""
KILLS_HZ = 12000
"""It kills its own process on this one."""
SECRET = "my card is 4111"


def write_call(path, seed, seconds=1.0, rate=8000):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.random.default_rng(seed).integers(-8000, 8000, (int(seconds * rate), 2), dtype=np.int16)
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return str(path)


def write_calls(folder, count, seconds=1.0):
    return [write_call(Path(folder, f"call-{n:04d}.wav"), n, seconds) for n in range(count)]


@dataclass(frozen=True)
class CheapScorer:
    """Both a factory and its scorer. Each channel gets one segment, labelled by a checksum of its samples."""

    model_id: str = "cheap"
    labels: tuple[str, ...] = ("angry", "neutral")
    options: ScoreOptions = field(default_factory=ScoreOptions)
    says: str = ""
    """What follows the checksum in each segment's words."""
    pause_s: float = 0.0
    loads: bool = True
    busy_folder: str | None = None
    """Where each worker leaves a file named for its process id."""

    failures_folder: str | None = None
    """For each file in it, one shard meets a full disk."""

    def with_rules(self, rules):
        return replace(self, options=replace(self.options, rules=rules))

    def prepare(self):
        pass

    def worker_bytes(self):
        return 2**28

    def load(self):
        if not self.loads:
            raise ModelError("this model does not load")
        return self

    def listen(self, calls):
        if self.busy_folder:
            Path(self.busy_folder, str(os.getpid())).touch()
        for mark in Path(self.failures_folder).iterdir() if self.failures_folder else ():
            with suppress(FileNotFoundError):
                mark.unlink()
                raise StorageError("no space left")
        time.sleep(self.pause_s * len(calls))
        return [self._score(call) for call in calls]

    def finish(self, heard):
        who = attribute(heard, self.options.customer_channel)
        segments, reasons = Explainer(load_rules(self.options.rules))(who.segments, heard.language)
        return conclude(heard, replace(who, segments=segments), self.options.transcripts, reasons)

    def _score(self, call):
        info = call.audio.info
        if info.sample_rate == RAISES_HZ:
            raise ValueError(SECRET)
        if info.sample_rate == KILLS_HZ:
            os.kill(os.getpid(), signal.SIGKILL)
        segments = []
        for channel in info.distinct_channels[call.portion.number :: call.portion.of]:
            checksum = zlib.crc32(call.audio.read(channel, 0, 1600).tobytes())
            emotion = self.labels[checksum % len(self.labels)]
            probabilities = {label: float(label == emotion) for label in self.labels}
            errors = {label: 1.5 - p for label, p in probabilities.items()}
            said = f"w{checksum % 97} {self.says}".split()
            words = tuple(Word(word, n / 100, (n + 1) / 100, 0.9) for n, word in enumerate(said))
            verdict = Verdict(emotion, 1.0, probabilities, errors)
            segments.append(Segment(channel, "unknown", 0.0, info.duration_s, words=words, verdict=verdict))
        traces = [Trace(segment, np.zeros(0)) for segment in segments]
        return Heard(info, traces, call.customer_channel, call.role, call.language or self.options.language)


@functools.cache
def _lasting_decoder(raw_format):
    """Starting a decoder costs more than all else in a small run."""
    decoder = Decoder(raw_format)
    atexit.register(decoder.close)
    lasting = copy.copy(decoder)
    lasting.decode, lasting.close = decoder.decode, lambda: None
    return lasting


@contextmanager
def inline_pool(setup, *_):
    """It has the shards cut as for two workers."""
    with (
        mock.patch("ray_ser.batch.worker.Decoder", _lasting_decoder),
        closing(Worker(setup, CountedAttempts())) as worker,
    ):
        yield LocalPool(worker, 2)


@contextmanager
def as_a_large_run():
    """Scoring begins with the first recording listed, commits go on beside it, and workers run errands."""
    with (
        mock.patch.multiple(job, LISTING_ALONE_S=0, NEVER_SMALL_S=0),
        mock.patch.object(dispatch, "LARGEST_SHARD_S", 0),
        mock.patch.object(plan, "_CHUNK_RECORDINGS", 1),
        mock.patch.object(backlog, "WAVE_RECORDINGS", 1),
        mock.patch.object(commits, "COMMIT_BYTES", 0),
        mock.patch.object(sources, "DRIVER_BYTES", 0),
        mock.patch.object(revision, "FEW_CALLS", 0),
    ):
        yield


class Killed(BaseException):
    pass


@contextmanager
def killed_after(writes):
    """As by kill -9, no write to a local OUTPUT succeeds after this many. The list says whether it struck."""
    write, left, struck = LocalFiles._write, iter(range(writes)), []

    def mortal_write(*arguments):
        if next(left, None) is None:
            struck.append(True)
            raise Killed
        write(*arguments)

    with mock.patch.object(LocalFiles, "_write", mortal_write), mock.patch("os.fsync"), suppress(Killed):
        yield struck


def score_inline(source, output, scorer=None, start_pool=inline_pool, **run):
    """A whole run in this process, without Ray."""
    listings = source if isinstance(source, list) else [list_input(str(source), str(output))]
    return run_job(listings, str(output), scorer or CheapScorer(), RunOptions(**run), start_pool)


def read_table(output, table):
    if str(output).startswith("s3://"):
        options = {"skip_instance_cache": True, "use_listings_cache": False}
        return pd.read_parquet(f"{output}/{table}", storage_options=options)
    return pd.read_parquet(f"{output}/{table}")


def read_tables(output):
    """Each table in a fixed order, after checking that it has no duplicate."""
    tables = {}
    for table in TABLES:
        key = ["source", "channel", "start_s"] if table == "segments" else ["source"]
        rows = read_table(output, table)
        assert not rows.duplicated(key).any(), f"{table} has a duplicate"
        tables[table] = rows.sort_values(key, ignore_index=True)
    return tables


def as_released(out):
    """Without the columns that 0.2.0 did not have."""
    newer = {"speaker", "signals", "language", "roles_from", "reasons", "warnings", "stored_text"}
    newer |= {"rules_id", "audio_fingerprint", "from_manifest", "link_target"}
    for part in out.glob("*/*.parquet"):
        rows = pq.ParquetFile(part).read()
        pq.write_table(rows.drop_columns(list(newer.intersection(rows.column_names))), part)


def assert_same_tables(output, expected):
    for table, rows in read_tables(output).items():
        pd.testing.assert_frame_equal(rows, expected[table], check_like=True)


def names(rows):
    return sorted(source.rpartition("/")[2] for source in set(rows.source))
