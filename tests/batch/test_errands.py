"""Workers list shards, revise stored text and add columns, and the driver does what they cannot."""

import pickle
import shutil
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from ray_ser.batch import errands, new_columns, revision, sources
from ray_ser.batch.errands import Done, Errand
from ray_ser.batch.local_pool import CountedAttempts
from ray_ser.config import ScoreOptions
from ray_ser.errors import StorageError
from ray_ser.inputs import shard_index
from ray_ser.storage.filesystem import resolve
from ray_ser.tables import widening
from tests.archive import (
    CheapScorer,
    assert_same_tables,
    inline_pool,
    read_tables,
    score_inline,
    write_call,
    write_calls,
)
from tests.trees import put, tar


class Workers:
    """Errands are pickled on their way, and every second one fails if asked."""

    def __init__(self, fail):
        self.fail, self.done = fail, []

    @contextmanager
    def __call__(self, *arguments):
        with inline_pool(*arguments) as pool:

            def stream(more, _):
                while (ready := more(True)) is not None:
                    for work in ready:
                        yield from [self._carry_out(work)] if isinstance(work, Errand) else pool.map([work])

            pool.stream = stream
            yield pool

    def _carry_out(self, errand):
        self.done.append(errand)
        if self.fail and len(self.done) % 2 == 0:
            return Done(errand.id, None)
        return pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(errand)).carry_out(CountedAttempts())))


@pytest.fixture(params=[False, True], ids=["sound", "failing"])
def workers(request):
    return Workers(request.param)


@pytest.fixture
def tars(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "DRIVER_BYTES", 0)
    wav = Path(write_call(tmp_path / "one.wav", 1, 0.1)).read_bytes()
    put(tmp_path / "calls", {f"{n}.tar": tar({"a.wav": wav, "b.wav": wav, "a.txt": b""}) for n in range(5)})
    return tmp_path / "calls"


def test_workers_list_new_shards_and_a_rerun_needs_none(tars, tmp_path, workers):
    summary = score_inline(tars, tmp_path / "out", start_pool=workers)
    assert (summary.scored, summary.skipped_files, len(workers.done)) == (10, 5, 4)
    assert score_inline(tars, tmp_path / "out", start_pool=None).already_scored == 10


def test_a_shard_that_storage_gives_to_nobody_fails_the_run_with_the_cause(tars, tmp_path, monkeypatch):
    def read(shard, read=shard_index.read_contents):
        if shard.location.endswith("3.tar"):
            raise StorageError("cannot read 3.tar")
        return read(shard)

    monkeypatch.setattr(shard_index, "read_contents", read)
    with pytest.raises(StorageError, match="cannot read 3.tar"):
        score_inline(tars, tmp_path / "out")
    assert read_tables(tmp_path / "out")["errors"].empty


def test_an_errand_that_kills_workers_comes_back():
    errand, attempts = Errand(lambda: "done"), CountedAttempts()
    assert errand.carry_out(attempts).value == "done"
    attempts[errand.id] = errands.CRASHES_PER_ERRAND
    assert errand.carry_out(attempts).value is None


def test_workers_revise_as_the_driver_would(tmp_path, workers, monkeypatch):
    def score(source, out, start_pool=inline_pool, **options):
        scorer = CheapScorer(options=ScoreOptions(**options), says="send an engineer")
        return score_inline(source, tmp_path / out, scorer, start_pool, on_change="rescore", compact=False)

    for count in (3, 5):
        write_calls(tmp_path / f"calls/{count}", count, 0.1)
        score(tmp_path / "calls", "out", transcripts="full")
    shutil.copytree(tmp_path / "out", tmp_path / "by-driver")
    (tmp_path / "rules.toml").write_text('[visit]\nphrases = ["an engineer"]')
    options = {"transcripts": "none", "rules": tmp_path / "rules.toml"}
    score([], "by-driver", None, **options)
    monkeypatch.setattr(revision, "FEW_CALLS", 0)
    monkeypatch.setattr(revision, "BATCH_CALLS", 2)
    summary = score([], "out", workers, **options)
    assert (summary.rules_applied, summary.masked_in_place, len(workers.done)) == (8, 8, 5)
    assert_same_tables(tmp_path / "out", read_tables(tmp_path / "by-driver"))


def test_workers_add_a_column_on_s3_only(tmp_path, s3_bucket, workers, monkeypatch):
    monkeypatch.setattr(new_columns, "FEW_BATCHES", 0)
    monkeypatch.setattr(widening, "BATCH_PARTS", 1)
    local, remote = tmp_path / "out", f"{s3_bucket}/out"
    for n in range(3):
        score_inline(write_call(tmp_path / f"{n}.wav", n, 0.1), local, compact=False)
    filesystem, path = resolve(remote)
    filesystem.put(f"{local}/", f"{path}/", recursive=True)
    (tmp_path / "calls.csv").write_text("path,queue\n0.wav,billing")
    for out, offered in ((local, 0), (remote, 2 if workers.fail else 3)):
        score_inline(tmp_path / "calls.csv", out, start_pool=workers)
        assert len(workers.done) == offered
    assert_same_tables(remote, read_tables(local))
    parts = filesystem.ls(f"{path}/recordings")
    assert ["queue" in pq.read_schema(part, filesystem=filesystem).names for part in parts] == [True] * 4
