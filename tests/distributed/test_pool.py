"""One private Ray serves all of these."""

import os
from pathlib import Path

import pytest

import ray_ser
from ray_ser.batch import portions
from ray_ser.batch.run_options import RunOptions
from ray_ser.distributed import capacity, cluster, feed, pool
from ray_ser.distributed.score import score_archive
from ray_ser.errors import ModelError, StorageError, UsageError
from tests.archive import (
    KILLS_HZ,
    CheapScorer,
    as_a_large_run,
    assert_same_tables,
    names,
    read_tables,
    score_inline,
    write_call,
    write_calls,
)
from tests.trees import put as put_files
from tests.trees import tar
from tests.voices import CALL


@pytest.fixture(scope="module", autouse=True)
def private_ray():
    with cluster.connect(cpus=2):
        folder = Path(cluster.worker._global_node.get_session_dir_path()).parent
        yield
    assert not folder.exists()
    assert not cluster.joins_cluster()


def test_workers_have_the_users_home():
    assert cluster.ray.get(cluster.ray.remote(lambda: os.environ["HOME"]).remote()) == str(Path.home())


def test_workers_fit_what_the_autoscaler_can_add_and_launch_no_gpu_machine(monkeypatch):
    def workers(*groups, memory_gib=0, **run):
        config = capacity.state.autoscaler_pb2.ClusterConfig(node_group_configs=groups)
        monkeypatch.setattr(capacity.state.state, "get_cluster_config", lambda: config)
        return pool._cluster_workers(RunOptions(**run), memory_gib * 2**30)

    cpu = {"resources": {"CPU": 16, "memory": 22 * 2**30}, "max_count": 20}
    gpu = {"resources": {"CPU": 8, "GPU": 1, "memory": 22 * 2**30}, "max_count": 4}
    assert (workers(), workers(cpu), workers(cpu, workers=500)) == (2, 320, 500)
    assert [workers(cpu, gpu, workers=asked) for asked in (None, 320, 8)] == [319, 319, 8]
    assert (workers(cpu, memory_gib=10), workers(cpu, gpu, memory_gib=10)) == (40, 39)
    assert [workers(cpu, gpu, gpu_share=0.25, memory_gib=gib) for gib in (0, 10)] == [16, 8]
    with pytest.raises(UsageError, match="needs 10000.0 GiB"):
        workers(cpu, memory_gib=10_000)


def test_a_recording_that_kills_workers_costs_one_row(tmp_path):
    write_calls(tmp_path / "calls", 7)
    score_inline(tmp_path / "calls", tmp_path / "expected")
    expected = read_tables(tmp_path / "expected")
    write_call(tmp_path / "calls/call-0001-kills.wav", 9, rate=KILLS_HZ)
    summary = score_archive(tmp_path / "calls", tmp_path / "out", factory=CheapScorer())
    errors = read_tables(tmp_path / "out")["errors"]
    assert (names(errors), summary.errors) == (["call-0001-kills.wav"], {"worker_crashed": 1})
    assert_same_tables(tmp_path / "out", expected | {"errors": errors})


def test_a_workers_error_reaches_the_driver_as_itself(tmp_path):
    source = write_call(tmp_path / "a.wav", 1)
    with pytest.raises(ModelError, match="^this model does not load$"):
        score_archive(source, tmp_path / "out", factory=CheapScorer(loads=False))
    assert read_tables(tmp_path / "out")["errors"].empty


def test_a_full_disk_ends_the_run_only_if_it_lasts(tmp_path):
    write_calls(tmp_path / "calls", 4)
    marks = write_calls(tmp_path / "marks", 3, seconds=0)
    scorer = CheapScorer(failures_folder=str(tmp_path / "marks"))
    with pytest.raises(StorageError, match="^no space left"):
        score_archive(tmp_path / "calls", tmp_path / "out", run=RunOptions(workers=1), factory=scorer)
    assert read_tables(tmp_path / "out")["errors"].empty
    for mark in marks:
        Path(mark).unlink(missing_ok=True)
    Path(marks[0]).touch()
    summary = score_archive(tmp_path / "calls", tmp_path / "out", factory=scorer)
    assert (summary.scored, summary.failed, summary.setbacks) == (4, 0, 1)


def test_the_same_workers_list_shards_and_serve_wave_after_wave(tmp_path, monkeypatch):
    fed, put = [], feed.Feed.put
    monkeypatch.setattr(feed.Feed, "put", lambda self, blocks: fed.append(len(blocks)) or put(self, blocks))
    write_calls(tmp_path / "calls", 20, seconds=0.1)
    shard = tar({"a.wav": (tmp_path / "calls/call-0000.wav").read_bytes()})
    put_files(tmp_path / "calls", {"s.tar": shard, "t.tar": shard})
    (tmp_path / "busy").mkdir()
    with as_a_large_run():
        score_archive(
            tmp_path / "calls", tmp_path / "out", factory=CheapScorer(busy_folder=f"{tmp_path}/busy")
        )
    assert len(list((tmp_path / "busy").iterdir())) <= 2
    assert sum(fed) == 24 and 1 < max(fed) <= 2 * pool.SHARDS_AHEAD
    score_inline(tmp_path / "calls", tmp_path / "expected")
    assert_same_tables(tmp_path / "out", read_tables(tmp_path / "expected"))


@pytest.mark.parametrize(("gpus", "cause"), [(0, "Ray has none"), (1, "torch can use: built without CUDA")])
def test_a_gpu_share_without_a_usable_gpu_is_refused(tmp_path, monkeypatch, gpus, cause):
    monkeypatch.setattr(pool, "worker_slots", lambda *_: gpus)
    monkeypatch.setattr(pool, "gpu_problem", lambda: "built without CUDA")
    source = write_call(tmp_path / "a.wav", 1)
    with pytest.raises(UsageError, match=cause):
        score_archive(source, tmp_path / "out", run=RunOptions(gpu_share=0.5), factory=CheapScorer())


def test_workers_finish_a_shared_recording_among_themselves(tmp_path, monkeypatch):
    source = write_call(tmp_path / "long.wav", 5, seconds=40)
    score_inline(source, tmp_path / "whole")
    monkeypatch.setattr(portions, "SHORTEST_PORTION_S", 10)
    monkeypatch.setattr(CheapScorer, "finish", lambda *_: pytest.fail("the driver finished a call"))
    shared, open_exchange = [], pool.open_exchange
    monkeypatch.setattr(pool, "open_exchange", lambda shards: shared.extend(shards) or open_exchange(shards))
    score_archive(source, tmp_path / "shared", factory=CheapScorer())
    assert [task.portion for [task] in shared] == [(0, 2), (1, 2)]
    assert_same_tables(tmp_path / "shared", read_tables(tmp_path / "whole"))


def test_the_batch_callable_runs_in_a_users_own_pipeline(tmp_path):
    (tmp_path / "good.wav").write_bytes(CALL.read_bytes())
    (tmp_path / "bad.wav").write_text("not audio")
    scored = cluster.ray.data.read_binary_files(str(tmp_path), include_paths=True).map_batches(
        ray_ser.BatchScorer,
        fn_constructor_kwargs={"options": ray_ser.ScoreOptions(customer_channel="left", asr="none")},
        batch_size=16,
        compute=cluster.ray.data.ActorPoolStrategy(size=1),
    )
    bad, good = sorted(scored.take_all(), key=lambda row: row["path"])
    assert bad["error"].startswith(("not_audio", "corrupt")) and good["error"] is None
    assert [segment["role"] for segment in good["segments"]] == ["agent", "customer"] * 4
