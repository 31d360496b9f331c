"""Small commits fill one part after another."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

from ray_ser.storage.conditional import files_at
from ray_ser.tables import open_part
from ray_ser.tables.forget import forget
from ray_ser.tables.output import open_output
from ray_ser.tables.parts import Parts
from tests.archive import assert_same_tables, killed_after, read_tables, score_inline, write_call
from tests.tables.test_output import SCHEMAS, contents, put

RELEASED = Path(__file__).parents[1] / "released/0.2.0/output"


def files(out, table):
    return {path.name: path.read_bytes() for path in (out / table).iterdir()}


def test_many_nights_leave_one_file_with_the_rows_of_one_run(tmp_path):
    calls, out = tmp_path / "calls", tmp_path / "out"
    for night in range(6):
        source = write_call(calls / f"{night}.wav", night, 0.1)
        (calls / f"{night}-empty.wav").touch()
        score_inline(calls, out)
        if night == 3:
            assert forget(str(out), [source]).recordings == 1
    assert [len(files(out, table)) for table in ("segments", "recordings", "errors")] == [2, 2, 2]
    assert duckdb.execute(
        "select count(*) from read_parquet(?)", [f"{out}/recordings/*.parquet"]
    ).fetchall() == [(6,)]
    score_inline(calls, tmp_path / "at-once")
    assert_same_tables(out, read_tables(tmp_path / "at-once"))

    before = files(out, "recordings")
    write_call(calls / "last.wav", 9, 0.1)
    score_inline(calls, out, compact=False)
    assert files(out, "recordings").items() > before.items()


def test_only_one_part_is_ever_small_and_a_full_one_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(open_part, "PART_BYTES", 1000)
    lengths = [100, 100, 400, 100, 100, 100, 100, 400, 100]
    with open_output(str(tmp_path)) as output:
        output.widen(SCHEMAS)
        for id_, length in enumerate(lengths):
            put(output, {str(id_): "x" * length})
        parts = [rows["recording_id"].to_pylist() for _, rows in output.scan("segments", ["recording_id"])]
    assert ["".join(ids) for ids in parts] == ["", "01345", "2", "68", "7"]


@pytest.mark.parametrize("then", [{"b": "x", "c": "x"}, {"a": None, "b": None}])
def test_a_kill_at_any_write_leaves_the_parts_earlier_rows_there_once(tmp_path, then):
    with open_output(str(tmp_path / "before")) as output:
        output.widen(SCHEMAS)
        put(output, {"a": "x", "kept": "x"})
    expected = {id_: value for id_, value in ({"a": "x", "kept": "x"} | then).items() if value}
    for writes in range(100):
        out = shutil.copytree(tmp_path / "before", tmp_path / str(writes))
        with killed_after(writes) as struck, open_output(str(out)) as output:
            put(output, {"b": "x"})
        assert contents(out)["recordings"].keys() >= {"a", "kept"}
        with open_output(str(out)) as output:
            put(output, then)
        assert contents(out) == {"segments": expected, "recordings": expected}
        assert len(files(out, "segments")) == 2
        if not struck:
            break
    assert writes > 7


def test_a_reader_that_a_swap_overtakes_reads_the_new_file(s3_bucket, monkeypatch):
    with open_output(s3_bucket) as output:
        output.widen(SCHEMAS)
        put(output, {"a": "x"})
        reader, additions = Parts(files_at(s3_bucket), "recordings"), [{"b": "x"}]

        def overtaken(*arguments, parse=reader._parse):
            while additions:
                put(output, additions.pop())
            return parse(*arguments)

        monkeypatch.setattr(reader, "_parse", overtaken)
        assert reader.read(1)["recording_id"].to_pylist() == ["a", "b"]


def test_0_2_0_is_shut_out_before_the_first_change_and_no_sooner(tmp_path):
    out = shutil.copytree(RELEASED, tmp_path / "out")

    def state():
        return json.loads((out / "_state/state.json").read_text())

    assert forget(str(out), ["unknown.wav"]).recordings == 0
    assert state()["format"] == 1
    with killed_after(2):
        forget(str(out), ["s3://released-calls/2026/03/09/a.wav"])
    assert state()["pending"] and state()["format"] == 2
