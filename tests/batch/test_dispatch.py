"""The driver's loop: shards that come back unscored, and commits beside it."""

import threading
from contextlib import contextmanager
from itertools import count

import pytest

from ray_ser.batch import commits, dispatch, portions, workload
from ray_ser.batch.portions import Exchange
from ray_ser.batch.setbacks import Setback
from ray_ser.errors import StorageError
from ray_ser.inputs.listing import Listing
from ray_ser.storage.conditional import LocalFiles
from tests.archive import (
    as_a_large_run,
    assert_same_tables,
    inline_pool,
    read_tables,
    score_inline,
    write_call,
    write_calls,
)


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Twelve, in shards of one."""
    monkeypatch.setattr(workload, "LARGEST_SHARD_S", 4)
    write_calls(tmp_path / "calls", 12, seconds=0.1)
    return tmp_path / "calls"


def pool_where(failing_worker, workers=2):
    """`failing_worker` is given each shard and its turn, and names a worker that gives it back, or None."""

    @contextmanager
    def start(*arguments):
        with inline_pool(*arguments) as pool:
            turns = count()

            def results(shards):
                exchange = Exchange()
                for shard in shards:
                    if worker := failing_worker(shard, next(turns)):
                        yield Setback(StorageError("no space left"), worker, workers)
                    else:
                        yield pool.worker.score_shard(shard, exchange.hand_in)

            pool.map = results
            yield pool

    return start


def test_the_other_workers_make_up_for_one_with_a_full_disk(calls, tmp_path, monkeypatch):
    monkeypatch.setattr(portions, "SHORTEST_PORTION_S", 10)
    write_call(calls / "a-shared-one.wav", 1, seconds=40)
    summary = score_inline(
        calls, tmp_path / "out", start_pool=pool_where(lambda _, turn: turn % 3 == 0 and turn < 16 and "full")
    )
    assert (summary.scored, summary.failed, summary.setbacks) == (13, 0, 6)
    assert "no space left" in summary.describe()
    score_inline(calls, tmp_path / "undisturbed")
    assert_same_tables(tmp_path / "out", read_tables(tmp_path / "undisturbed"))


def test_an_outage_ends_the_run_as_soon_as_every_worker_has_met_it(calls, tmp_path):
    turns = []
    pool = pool_where(lambda _, turn: turns.append(turn) or (turn >= 5 and f"worker {turn % 3}"), workers=3)
    with pytest.raises(StorageError, match="no space left"):
        score_inline(calls, tmp_path / "out", start_pool=pool)
    tables = read_tables(tmp_path / "out")
    assert (len(turns), len(tables["recordings"]), len(tables["errors"])) == (8, 5, 0)


def test_a_file_that_storage_never_gives_fails_the_run_after_the_rest(calls, tmp_path):
    pool = pool_where(lambda shard, turn: shard[0].recording.source.endswith("3.wav") and f"{turn}", 100)
    with pytest.raises(StorageError, match="no space left"):
        score_inline(calls, tmp_path / "out", start_pool=pool)
    tables = read_tables(tmp_path / "out")
    assert (len(tables["recordings"]), len(tables["errors"])) == (11, 0)


@pytest.mark.parametrize("idle_s", [0, 60])
def test_scoring_begins_while_the_listing_goes_on(calls, tmp_path, monkeypatch, idle_s):
    scoring = threading.Event()

    class Slow(Listing):
        def __iter__(self):
            for number, recording in enumerate(super().__iter__()):
                assert number < 3 or scoring.wait(60)
                yield recording

    monkeypatch.setattr(dispatch, "IDLE_S", idle_s)
    with as_a_large_run():
        pool = pool_where(lambda *_: scoring.set())
        summary = score_inline([Slow(str(calls))], tmp_path / "out", start_pool=pool)
    assert (summary.planned, summary.scored) == (12, 12)
    score_inline(calls, tmp_path / "undisturbed")
    assert_same_tables(tmp_path / "out", read_tables(tmp_path / "undisturbed"))


def test_a_listing_that_fails_late_fails_the_run_and_keeps_its_work(calls, tmp_path):
    scoring = threading.Event()

    class Failing(Listing):
        def __iter__(self):
            yield next(super().__iter__())
            scoring.wait(60)
            raise StorageError("cannot list")

    with as_a_large_run(), pytest.raises(StorageError, match="cannot list"):
        score_inline([Failing(str(calls))], tmp_path / "out", start_pool=pool_where(lambda *_: scoring.set()))
    assert len(read_tables(tmp_path / "out")["recordings"]) == 1


def test_results_are_collected_during_a_commit(calls, tmp_path, monkeypatch):
    all_collected, write = threading.Event(), LocalFiles._write

    def slow_write(files, name, data):
        assert name != "segments/part-00000001.parquet" or all_collected.wait(60)
        write(files, name, data)

    monkeypatch.setattr(commits, "COMMIT_LATEST_S", 0)
    monkeypatch.setattr(LocalFiles, "_write", slow_write)
    score_inline(
        calls, tmp_path / "out", start_pool=pool_where(lambda _, turn: turn == 11 and all_collected.set())
    )
    assert len(read_tables(tmp_path / "out")["recordings"]) == 12


@pytest.mark.parametrize(("turn", "kept"), [(1, 0), (12, 12)])
def test_a_commit_that_fails_in_the_background_fails_the_run(calls, tmp_path, monkeypatch, turn, kept):
    write, turns = LocalFiles._write, count(1)

    def failing_write(files, name, data):
        if name == "recordings/part-00000001.parquet" and next(turns) == turn:
            raise StorageError("OUTPUT is full")
        write(files, name, data)

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="OUTPUT is full"):
        patch.setattr(commits, "COMMIT_BYTES", 0)
        patch.setattr(LocalFiles, "_write", failing_write)
        score_inline(calls, tmp_path / "out")
    assert score_inline(calls, tmp_path / "out").already_scored == kept
    assert len(read_tables(tmp_path / "out")["segments"]) == 24
