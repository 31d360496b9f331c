import random
import subprocess
import sys
import uuid
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

from ray_ser.errors import UsageError
from ray_ser.storage.conditional import files_at
from ray_ser.tables import lease
from ray_ser.tables.lease import Lease, OutputBusyError
from ray_ser.tables.output import TABLES, Output, open_output
from tests import real_s3
from tests.archive import killed_after, read_table

SCHEMAS = dict.fromkeys(TABLES, pa.schema([("recording_id", pa.string()), ("value", pa.string())]))
WIDER = {table: schema.append(pa.field("extra", pa.float64())) for table, schema in SCHEMAS.items()}


@pytest.fixture(params=["moto", "minio"])
def remote(request, monkeypatch):
    if request.param == "moto":
        return request.getfixturevalue("s3_bucket")
    if not real_s3.ENDPOINT:
        pytest.skip("needs the S3 server that .ci/with-s3 starts")
    return real_s3.new_bucket(monkeypatch)


def put(output, wanted):
    """Bring the output to `wanted`, a value (or None, for erased) for each id, as a scoring run would."""
    held = {
        row["recording_id"]: (part, row["value"])
        for part, rows in output.scan("recordings", ["recording_id", "value"])
        for row in rows.to_pylist()
    }
    stale = [id_ for id_, value in wanted.items() if held.get(id_, (0, None))[1] != value]
    remove = {}
    for id_ in held.keys() & stale:
        remove.setdefault(held[id_][0], []).append(id_)
    new = [{"recording_id": id_, "value": wanted[id_]} for id_ in stale if wanted[id_]]
    rows = pa.Table.from_pylist(new, SCHEMAS["segments"])
    output.commit({"segments": rows, "recordings": rows}, remove)


def contents(location):
    """Checks what must hold at every moment, and returns the values by id."""
    found = {}
    for table in ("segments", "recordings"):
        rows = read_table(location, table)
        assert rows.recording_id.is_unique
        found[table] = dict(zip(rows.recording_id, rows.value, strict=True))
    assert found["recordings"].keys() <= found["segments"].keys()
    return found


def test_a_crash_before_any_write_loses_nothing_and_is_made_good_by_the_next_run(tmp_path):
    rng = random.Random(0)
    steps = [dict.fromkeys("abc", "x"), {"a": "y", "d": "y"}, {"a": "z", "b": None, "d": "z"}, {"c": None}]
    expected = {"a": "z", "d": "z"}

    def run(location, writes):
        with killed_after(writes) as struck, open_output(location) as output:
            for step, schemas in zip(steps, (SCHEMAS, SCHEMAS, WIDER, WIDER), strict=True):
                output.widen(schemas)
                put(output, step)
        if not all(list(Path(location, table).glob("*")) for table in TABLES):
            return struck, set()
        duckdb.execute("select * from read_parquet(?)", [f"{location}/segments/*"]).fetchall()
        return struck, contents(location)["recordings"].keys() & expected.keys()

    for writes in range(1000):
        location = str(tmp_path / str(writes))
        struck, held = run(location, writes)
        if not struck:
            break
        assert held <= run(location, rng.randrange(8))[1], "the recovery, which is killed too, lost rows"
        run(location, 1000)
        assert contents(location) == {"segments": expected, "recordings": expected}
        for part in Path(location).glob("*/*.parquet"):
            assert pa.parquet.read_schema(part).names == WIDER["segments"].names
    assert writes > 30


@pytest.mark.parametrize(
    ("steps_done", "expected"),
    [(0, {"a": "old"}), (1, {}), (2, {}), (3, {}), (4, {"a": "new"})],
)
def test_a_commit_that_0_2_0_left_open_is_settled_with_all_that_it_had_not_removed(
    tmp_path, steps_done, expected
):
    with open_output(str(tmp_path)) as output:
        output.widen(SCHEMAS)
        put(output, {"a": "old", "b": "old"})
        note = {"remove": {"1": ["a"]}, "part": 2, "tables": ["segments", "recordings"]}
        output.lease.save(last_part=2, pending=note)
    steps = [("recordings", 1), ("segments", 1), ("segments", 2), ("recordings", 2)]
    for table, part in steps[:steps_done]:
        row = {"recording_id": "b", "value": "old"} if part == 1 else {"recording_id": "a", "value": "new"}
        pa.parquet.write_table(pa.Table.from_pylist([row]), tmp_path / table / f"part-{part:08d}.parquet")
    with open_output(str(tmp_path)) as output:
        assert output.lease.state["pending"] is None
    assert contents(tmp_path) == dict.fromkeys(("segments", "recordings"), expected | {"b": "old"})


@pytest.mark.parametrize("where", ["disk", "minio"])
def test_a_writer_that_is_paused_at_any_step_and_superseded_does_no_harm(where, tmp_path, monkeypatch):
    if where == "minio" and not real_s3.ENDPOINT:
        pytest.skip("needs the S3 server that .ci/with-s3 starts")
    root = real_s3.new_bucket(monkeypatch) if where == "minio" else tmp_path

    def take_over(location, compact=True):
        files = files_at(location)
        held = Lease(files)
        held.take(holder_is_gone=True)
        output = Output(files, held, compact=compact)
        output.settle()
        return output

    # Seven writes replace a row. Then four make a new part, or seven add to the open one.
    pauses = [*((True, n) for n in range(14)), *((False, n) for n in range(7, 11))]
    for compact, pause_at in pauses[:: 2 if where == "minio" else 1]:
        location = f"{root}/{compact}-{pause_at}"
        old = take_over(location, compact)
        old.widen(SCHEMAS)
        put(old, {"a": "first", "b": "first", "c": "first"})
        files, writes = old.lease._files, iter(range(100))

        def paused_swap(*arguments, swap=files.swap, writes=writes, pause_at=pause_at, location=location):
            if next(writes) == pause_at:
                put(take_over(location), {"a": "new", "b": None, "d": "new"})
            return swap(*arguments)

        monkeypatch.setattr(files, "swap", paused_swap)
        with pytest.raises(OutputBusyError, match="took over"):
            put(old, {"a": "old", "d": "old"})
        expected = {"a": "new", "c": "first", "d": "new"}
        assert contents(location) == {"segments": expected, "recordings": expected}


def test_the_server_honours_conditions(remote):
    files = files_at(remote)
    assert files.swap("file", b"1", None)
    assert not files.swap("file", b"2", None)
    _, tag = files.read_tagged("file")
    assert files.swap("file", b"3", tag)
    assert files.swap("file", b"3", tag), "a repeat of a write that was stored is no conflict"
    assert not files.swap("file", b"4", tag)
    assert files.read("file") == b"3"


@pytest.mark.parametrize("where", ["disk", "s3"])
def test_a_live_run_blocks_the_next_and_a_killed_one_does_not(where, tmp_path, s3_bucket, monkeypatch):
    location = str(tmp_path) if where == "disk" else f"{s3_bucket}/out"
    monkeypatch.setattr(lease.time, "sleep", lambda _: pytest.fail("waited for a run on this machine"))
    script = (
        "import sys; from ray_ser.tables.output import open_output\n"
        "with open_output(sys.argv[1]): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, location], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(OutputBusyError, match="is writing to"), open_output(location):
            pass
        holder.kill()
    with open_output(location) as output:
        assert output.lease.state["holder"] == output.lease.id


def test_a_lease_from_another_machine_lasts_while_it_is_renewed(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_EVERY_S", 0.05)
    files = files_at(f"memory://{uuid.uuid4().hex}")
    elsewhere = Lease(files)
    elsewhere.take()
    with lease._renewed(elsewhere), pytest.raises(OutputBusyError), open_output(files.root):
        pass
    monkeypatch.setattr(lease, "EXPIRES_AFTER_S", 0.1)
    with open_output(files.root), pytest.raises(OutputBusyError):
        elsewhere.save()


def test_folders_that_are_not_ours_are_refused(tmp_path):
    (tmp_path / "other/recordings").mkdir(parents=True)
    (tmp_path / "other/recordings/a.wav").touch()
    (tmp_path / "newer/_state").mkdir(parents=True)
    (tmp_path / "newer/_state/state.json").write_text('{"format": 3}')
    (tmp_path / "file").touch()
    for name, cause in {"other": "recordings folder", "newer": "format 3", "file": "is a file"}.items():
        with pytest.raises(UsageError, match=cause), open_output(str(tmp_path / name)):
            pass
