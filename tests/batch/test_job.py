import os
import tarfile
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from ray_ser.batch import backlog, plan
from ray_ser.config import ScoreOptions
from ray_ser.errors import StorageError, UsageError
from ray_ser.reporting.show import show_call
from ray_ser.storage.filesystem import write_bytes
from ray_ser.tables.forget import forget
from ray_ser.tables.schemas import carried_columns
from tests.archive import (
    RAISES_HZ,
    SECRET,
    CheapScorer,
    assert_same_tables,
    inline_pool,
    names,
    read_tables,
    score_inline,
    write_call,
    write_calls,
)

NEWER = CheapScorer("newer", ("angry", "bored"))


@pytest.fixture
def calls(tmp_path):
    write_calls(tmp_path / "calls", 4)
    return tmp_path / "calls"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_every_recording_lands_in_one_table(calls, out):
    (calls / "empty.wav").touch()
    (calls / "notes.txt").write_text("not audio")
    write_call(calls / "raises.wav", 9, rate=RAISES_HZ)
    summary = score_inline(calls, out)
    tables = read_tables(out)
    assert names(tables["recordings"]) == names(tables["segments"]) == [f"call-000{n}.wav" for n in range(4)]
    assert names(tables["errors"]) == ["empty.wav", "raises.wav"]
    assert (summary.scored, summary.failed, summary.skipped_files, summary.audio_s) == (4, 2, 1, 4.0)
    assert "every voice was scored" in summary.describe()
    message = tables["errors"].message[1]
    assert "ValueError" in message
    assert SECRET not in message


def test_a_rerun_scores_what_is_new_changed_or_worth_retrying(calls, out, tmp_path):
    (calls / "empty.wav").touch()
    manifest = tmp_path / "calls.csv"
    listed = [*(f"call-000{n}.wav" for n in range(4)), "empty.wav", "missing.wav", "call-0000.wav"]
    manifest.write_text("\n".join(["path", *(f"calls/{name}" for name in listed)]))
    score_inline(manifest, out)
    again = score_inline(manifest, out)
    assert (again.planned, again.failed_again, again.already_scored, again.already_failed) == (1, 1, 4, 1)

    write_call(calls / "call-0001.wav", 50, seconds=2)
    os.utime(write_call(calls / "missing.wav", 51), (0, 0))
    (calls / "empty.wav").write_text("not audio")
    summary = score_inline(manifest, out)
    assert (summary.scored, summary.failed) == (2, 1)
    score_inline(manifest, tmp_path / "fresh")
    assert_same_tables(out, read_tables(tmp_path / "fresh"))


def test_no_pool_starts_when_nothing_is_new(calls, out):
    score_inline(calls, out)
    summary = score_inline(calls, out, start_pool=None)
    assert (summary.scored, summary.already_scored) == (0, 4)


def test_other_settings_need_a_choice(calls, out):
    score_inline(calls, out)
    before = read_tables(out)
    with pytest.raises(UsageError, match="model was cheap and is now newer.*--on-change"):
        score_inline(calls, out, NEWER)
    with pytest.raises(UsageError, match="customer-channel was unset and is now left"):
        score_inline(calls, out, CheapScorer(options=ScoreOptions(customer_channel="left")))
    assert_same_tables(out, before)

    write_call(calls / "new.wav", 9)
    assert score_inline(calls, out, NEWER, on_change="new-only").scored == 1
    assert score_inline(calls, out, NEWER).scored == 0
    assert len({tuple(pq.read_schema(part).names) for part in (out / "segments").iterdir()}) == 1
    query = (
        "select model_id, count(prob_bored), count(prob_neutral) from read_parquet(?) group by 1 order by 1"
    )
    assert duckdb.execute(query, [f"{out}/segments/*.parquet"]).fetchall() == [
        ("cheap", 0, 8),
        ("newer", 2, 0),
    ]

    assert score_inline(calls, out, NEWER, on_change="rescore").scored == 4
    assert set(read_tables(out)["segments"].model_id) == {"newer"}


def test_a_failed_run_keeps_its_work_and_its_choice(calls, out, monkeypatch):
    @contextmanager
    def failing_pool(*arguments):
        with inline_pool(*arguments) as pool:

            def first_only(shards):
                yield pool.worker.score_shard(shards[0], None)
                raise StorageError("outage")

            pool.map = first_only
            yield pool

    score_inline(calls, out)
    with pytest.raises(StorageError):
        score_inline(calls, out, NEWER, failing_pool, on_change="rescore")
    assert sorted(read_tables(out)["recordings"].model_id) == ["cheap", "cheap", "newer", "newer"]
    monkeypatch.setattr(plan, "_CHUNK_RECORDINGS", 1)
    monkeypatch.setattr(backlog, "WAVE_RECORDINGS", 1)
    assert score_inline(calls, out, NEWER).scored == 2
    assert len(list((out / "recordings").iterdir())) <= 5


def test_manifest_columns_are_carried_without_clashes(calls, out, tmp_path):
    (tmp_path / "a.csv").write_text("path,Queue,Emotion\ncalls/call-0000.wav,billing,mine\n")
    (tmp_path / "b.csv").write_text("path,queue,site\ncalls/call-0001.wav,sales,Leeds\n")
    score_inline(tmp_path / "a.csv", out)
    score_inline(tmp_path / "b.csv", out)
    recordings = read_tables(out)["recordings"]
    carried = carried_columns(recordings.columns)
    assert [name.lower() for name in carried] == ["queue", "manifest_emotion", "site"]
    assert recordings[carried].fillna("").to_numpy().tolist() == [
        ["billing", "mine", ""],
        ["sales", "", "Leeds"],
    ]


def test_raw_files_are_scored_again_for_another_format_only(tmp_path, out):
    write_bytes(f"{tmp_path}/calls/a.raw", bytes(range(256)) * 125)
    assert score_inline(tmp_path / "calls", out).failed == 1
    formats = ["s16le:8000:2", None, "s16le:8000:2", "s16le:16000"]
    assert [score_inline(tmp_path / "calls", out, raw_format=raw).scored for raw in formats] == [1, 0, 0, 1]
    assert read_tables(out)["errors"].empty


def test_scores_outlive_audio_that_a_manifest_still_lists(calls, out, tmp_path):
    (tmp_path / "calls.csv").write_text("path\ncalls/call-0000.wav\n")
    score_inline(tmp_path / "calls.csv", out)
    (calls / "call-0000.wav").unlink()
    assert score_inline(tmp_path / "calls.csv", out).already_scored == 1
    assert names(read_tables(out)["recordings"]) == ["call-0000.wav"]


def test_a_repaired_shard_leaves_errors_and_can_be_forgotten_whole(calls, out, tmp_path):
    shard = tmp_path / "shard.tar"
    shard.write_bytes(b"half an upload" * 100)
    assert score_inline(shard, out).failed == 1
    with tarfile.open(shard, "w") as tar:
        tar.add(calls, "calls")
    assert score_inline(shard, out).scored == 4
    assert read_tables(out)["errors"].empty
    assert forget(str(out), [str(shard)]).recordings == 4


def test_a_wrong_input_leaves_no_output(tmp_path, out):
    with pytest.raises(UsageError):
        score_inline(tmp_path / "missing", out)
    assert not out.exists()


def test_forget_leaves_no_trace(calls, out, monkeypatch):
    (calls / "empty.wav").touch()
    score_inline(calls, out)
    tables = read_tables(out)
    (out / "_state/.draft.tmp").write_text("a killed run's rows")
    monkeypatch.chdir(calls)
    gone = ["call-0000.wav", tables["recordings"].recording_id[1], str(calls / "empty.wav")]
    result = forget(str(out), [*gone, "typo.wav"])
    assert (result.recordings, result.unknown) == (3, ["typo.wav"])
    left = read_tables(out)
    assert names(left["recordings"]) == names(left["segments"]) == ["call-0002.wav", "call-0003.wav"]
    assert left["errors"].empty
    assert sorted(path.name for path in (out / "_state").iterdir()) == ["lock", "state.json"]
    assert gone[1] not in (out / "_state/state.json").read_text()


def test_s3_output_is_kept_up_to_date(calls, s3_bucket):
    for path in calls.iterdir():
        write_bytes(f"{s3_bucket}/calls/{path.name}", path.read_bytes())
    score_inline(s3_bucket, f"{s3_bucket}/out")
    write_bytes(f"{s3_bucket}/calls/call-0000.wav", (calls / "call-0001.wav").read_bytes())
    write_bytes(f"{s3_bucket}/calls/empty.wav", b"")
    assert score_inline(s3_bucket, f"{s3_bucket}/out").planned == 2
    forget(f"{s3_bucket}/out", [f"{s3_bucket}/calls/call-0001.wav"])
    tables = read_tables(f"{s3_bucket}/out")
    assert names(tables["segments"]) == ["call-0000.wav", "call-0002.wav", "call-0003.wav"]
    assert names(tables["errors"]) == ["empty.wav"]


def test_an_outage_fails_the_run_and_blames_no_recording(calls, out, s3_bucket, monkeypatch):
    write_bytes(f"{s3_bucket}/a.wav", (calls / "call-0000.wav").read_bytes())
    monkeypatch.setenv("RAY_SER_STORAGE_PATIENCE_S", "0")

    def pool_without_s3(*arguments):
        monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
        return inline_pool(*arguments)

    with pytest.raises(StorageError):
        score_inline(s3_bucket, out, start_pool=pool_without_s3)
    assert all(rows.empty for rows in read_tables(out).values())


def test_show_prints_turns_and_keeps_text_as_text(tmp_path, out):
    source = write_call(tmp_path / "calls" / "[red]\x1b[2J.wav", 1)
    write_call(tmp_path / "calls" / os.fsdecode(b"caf\xe9.wav"), 2)
    score_inline(tmp_path / "calls", out, CheapScorer(options=ScoreOptions(customer_channel="left")))
    heading, customer, agent = show_call(str(out), Path(source).name).splitlines()
    assert "[red]\\x1b[2J.wav (0:01, overall" in heading
    assert (customer.split()[:2], agent.split()[:2]) == (["0:00", "customer"], ["0:00", "agent"])
    assert len(show_call(str(out)).splitlines()) == 3
    with pytest.raises(UsageError, match="no scored recording other.wav"):
        show_call(str(out), "other.wav")
