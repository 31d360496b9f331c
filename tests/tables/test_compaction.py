"""`ray-ser compact` merges the small files that are there already."""

import shutil
from unittest import mock

import pytest
from typer.testing import CliRunner

from ray_ser.cli import app
from ray_ser.errors import StorageError
from ray_ser.reporting.archive import Archive
from ray_ser.reporting.show import show_call
from ray_ser.storage.conditional import files_at
from ray_ser.tables import compaction
from ray_ser.tables.compaction import Compacted, compact
from ray_ser.tables.lease import Lease, OutputBusyError
from ray_ser.tables.output import Output, open_output
from tests.archive import assert_same_tables, killed_after, read_table, read_tables
from tests.tables.test_open_part import RELEASED
from tests.tables.test_output import SCHEMAS, contents, put

ROWS = dict.fromkeys("abcd", "x")
WHOLE = {"segments": ROWS, "recordings": ROWS}


def scattered(location):
    with open_output(str(location), compact=False) as output:
        output.widen(SCHEMAS)
        for id_, value in ROWS.items():
            put(output, {id_: value})
    return str(location)


def test_an_output_of_0_2_0_keeps_every_row_and_its_readers_follow(tmp_path):
    out = str(shutil.copytree(RELEASED, tmp_path / "out"))
    watching = Archive(out)
    said = [CliRunner().invoke(app, ["compact", out]).output for _ in range(2)]
    assert "2 before, 1 now" in said[0] and "1 before, 1 now" in said[1]
    assert_same_tables(out, read_tables(RELEASED))
    assert "check my balance" in show_call(out, "b.wav")
    assert watching.refresh() and len(watching.calls.frame) == 3


def test_large_parts_and_the_open_one_are_left_alone(s3_bucket, monkeypatch):
    out = scattered(s3_bucket)
    monkeypatch.setattr(compaction, "MOST_SOURCES", 2)
    with mock.patch.object(compaction, "MERGED_BYTES", 100):
        assert compact(out) == Compacted(4, 4)
    assert compact(out) == Compacted(4, 2)
    assert contents(out) == WHOLE


def test_a_kill_at_any_write_loses_nothing_and_the_next_writer_leaves_nothing_twice(tmp_path):
    before = scattered(tmp_path / "before")
    for writes in range(100):
        out = str(shutil.copytree(before, tmp_path / str(writes)))
        with killed_after(writes) as struck:
            compact(out)
        with killed_after(writes % 7), open_output(out):
            pass
        assert all(set(read_table(out, table).recording_id) == ROWS.keys() for table in WHOLE)
        with open_output(out):
            assert contents(out) == WHOLE
        assert compact(out).parts_after == 2 and contents(out) == WHOLE
        if not struck:
            break
    assert writes > 12


def test_without_the_right_to_delete_it_leaves_empty_files_and_no_open_change(tmp_path):
    out = scattered(tmp_path)
    with (
        mock.patch("fsspec.implementations.local.LocalFileSystem.rm_file", side_effect=PermissionError),
        pytest.raises(StorageError, match="cannot remove"),
    ):
        compact(out)
    assert contents(out) == WHOLE


@pytest.mark.parametrize("pause_at", [0, 1, 2, 4, 5, 8, 11])
def test_a_merge_that_is_paused_and_superseded_brings_nothing_back(tmp_path, pause_at):
    out, writes = scattered(tmp_path), iter(range(100))

    def writer():
        held = Lease(files := files_at(out))
        held.take(holder_is_gone=True)
        return Output(files, held), files

    old, files = writer()

    def paused_swap(*arguments, swap=files.swap):
        if next(writes) == pause_at:
            (new := writer()[0]).settle()
            put(new, {"a": None, "b": "new"})
        return swap(*arguments)

    files.swap = paused_swap
    with pytest.raises(OutputBusyError):
        old.merge([1, 2, 3])
    assert contents(out) == dict.fromkeys(WHOLE, {"b": "new", "c": "x", "d": "x"})
