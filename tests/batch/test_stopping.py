"""Runs that cannot go on keep their work and say why."""

import collections
import signal
from contextlib import contextmanager

import pytest

from ray_ser.batch import workload
from ray_ser.batch.stopping import Terminated, stopping_on_sigterm
from ray_ser.errors import RecordingError, StorageError
from ray_ser.storage import entries
from ray_ser.storage.conditional import LocalFiles
from tests.archive import as_a_large_run, inline_pool, read_tables, score_inline, write_calls


def test_sigterm_commits_what_is_finished_and_a_second_one_does_not_stop_that(tmp_path, monkeypatch):
    write = LocalFiles._write

    def signalled_write(*arguments):
        signal.raise_signal(signal.SIGTERM)
        write(*arguments)

    @contextmanager
    def signalled_pool(*arguments):
        with inline_pool(*arguments) as pool:

            def first_only(shards):
                yield pool.worker.score_shard(shards[0], None)
                monkeypatch.setattr(LocalFiles, "_write", signalled_write)
                signal.raise_signal(signal.SIGTERM)

            pool.map = first_only
            yield pool

    write_calls(tmp_path / "calls", 4)
    with pytest.raises(Terminated) as stopped, stopping_on_sigterm():
        score_inline(tmp_path / "calls", tmp_path / "out", start_pool=signalled_pool)
    assert (stopped.value.exit_status, len(read_tables(tmp_path / "out")["recordings"])) == (143, 2)


def test_sigterm_in_a_commit_waits_for_its_end(tmp_path, monkeypatch):
    write = LocalFiles._write

    def signalled_write(files, name, data):
        if name == "segments/part-00000001.parquet":
            signal.raise_signal(signal.SIGTERM)
        write(files, name, data)

    monkeypatch.setattr(LocalFiles, "_write", signalled_write)
    write_calls(tmp_path / "calls", 2)
    with pytest.raises(Terminated), stopping_on_sigterm():
        score_inline(tmp_path / "calls", tmp_path / "out")
    assert len(read_tables(tmp_path / "out")["recordings"]) == 2


def test_a_full_temporary_folder_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("shutil.disk_usage", lambda _: collections.namedtuple("usage", "free")(4096))
    with pytest.raises(StorageError, match=f"{tmp_path} is full.*TMPDIR"):
        score_inline(write_calls(tmp_path / "calls", 1)[0], tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("readable", [0, 1])
def test_a_run_stops_early_only_if_every_file_is_refused(tmp_path, monkeypatch, readable):
    sources = write_calls(tmp_path / "calls", 60, seconds=0.1)

    def find_file(location):
        if location in sources[: 60 - readable]:
            raise RecordingError("read", "forbidden", "not authorized to perform kms:Decrypt", retryable=True)
        return entries.look_up(location)

    for module in ("batch.refusals", "inputs.fetching"):
        monkeypatch.setattr(f"ray_ser.{module}.find_file", find_file)
    monkeypatch.setattr(workload, "LARGEST_SHARD_S", 32)
    if readable:
        assert score_inline(tmp_path / "calls", tmp_path / "out").scored == 1
    else:
        with pytest.raises(StorageError, match="every file is refused.*after 20 of 60.*kms:Decrypt"):
            score_inline(tmp_path / "calls", tmp_path / "out")


@pytest.mark.parametrize("locked", [slice(0, 25), slice(1, 26)])
def test_a_locked_folder_does_not_stop_a_run_that_is_still_listing(tmp_path, monkeypatch, locked):
    sources = write_calls(tmp_path / "calls", 26, seconds=0.1)

    def find_file(location):
        if location in sources[locked]:
            raise RecordingError("read", "forbidden", "no permission", retryable=True)
        return entries.look_up(location)

    for module in ("batch.refusals", "inputs.fetching"):
        monkeypatch.setattr(f"ray_ser.{module}.find_file", find_file)
    with as_a_large_run():
        assert score_inline(tmp_path / "calls", tmp_path / "out").scored == 1
