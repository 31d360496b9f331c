"""The entry points in jobs/, through `ray job submit` on two nodes, with everything on S3.

The server is MinIO under `.ci/with-s3`, and moto otherwise.
"""

import io
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

from ray_ser.models.store import describe_model
from ray_ser.storage.conditional import files_at
from ray_ser.storage.filesystem import write_bytes
from tests import real_s3
from tests.archive import read_tables
from tests.local_cluster import local_cluster

CALL, RATE = soundfile.read(Path(__file__).parents[2] / "examples/call.wav")
CALLS = 4


@pytest.fixture(scope="module")
def bucket(request):
    with pytest.MonkeyPatch.context() as patch:
        yield real_s3.new_bucket(patch, real_s3.ENDPOINT or request.getfixturevalue("s3_endpoint"))


@pytest.fixture(scope="module")
def cluster(bucket):
    subprocess.run([sys.executable, "-m", "ray_ser", "download"], check=True)
    with local_cluster(dashboard=True) as started:
        started.add_node()
        yield started


def put_wav(location, samples):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, RATE, format="WAV")
    write_bytes(location, buffer.getvalue())


def finish(job):
    log, _ = job.communicate(timeout=900)
    assert job.returncode == 0, log
    return log


def test_training_and_then_a_night_with_the_new_model(cluster, bucket):
    rng, rows = np.random.default_rng(0), ["path,label,speaker,text"]
    for n in range(24):
        start = rng.integers(len(CALL) - RATE)
        put_wav(f"{bucket}/labelled/{n}.wav", CALL[start : start + RATE].sum(1) * (0.9 if n % 2 else 0.1))
        rows.append(f"{n}.wav,{'loud' if n % 2 else 'neutral'},speaker-{n // 4},hello there")
    write_bytes(f"{bucket}/labelled/labels.csv", "\n".join(rows).encode())
    model = f"{bucket}/models/new"
    options = ("--epochs=2", "--copies=0", "--trainers=2")
    finish(cluster.submit("train.py", f"{bucket}/labelled/labels.csv", "--out", model, *options))
    card = describe_model(model)
    assert sorted(card.labels) == ["loud", "neutral"]

    put_wav(f"{bucket}/dated/2026/03/09/call.wav", CALL[: 10 * RATE])
    prefix = f"{bucket}/dated/{{YYYY}}/{{MM}}/{{DD}}"
    finish(cluster.submit("nightly.py", prefix, f"{bucket}/nights", "--date=2026-03-10", "--model", model))
    files = files_at(f"{bucket}/nights/runs")
    [night] = [json.loads(files.read(name)) for name in files.names("")]
    assert (night["model_id"], night["counts"]["scored"]) == (card.model_id, 1)
    assert night["recon_error"]["segments"] > 0


def test_scoring_outlives_a_node(cluster, bucket):
    for n in range(CALLS):
        put_wav(f"{bucket}/calls/{n}.wav", CALL)
    job = cluster.submit("score.py", f"{bucket}/calls", f"{bucket}/out", "--customer-channel=left")
    while cluster.busy_workers() < 2:
        assert job.poll() is None, finish(job)
        time.sleep(0.2)
    cluster.kill_node()
    log = finish(job)
    assert f"Scored {CALLS} recordings" in log
    assert "(raylet)" not in log

    tables = read_tables(f"{bucket}/out")
    assert (len(tables["recordings"]), len(tables["errors"])) == (CALLS, 0)
    # The calls are copies, so those that were scored again must have the same rows as the others.
    turns = tables["segments"].groupby("source").text.agg(tuple)
    assert (len(turns), turns.nunique()) == (CALLS, 1)
