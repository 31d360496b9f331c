"""`ray-ser score` and its companions, as a user runs them, with the starter model."""

import ipaddress
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import soundfile

from ray_ser.storage.filesystem import write_bytes
from tests.archive import assert_same_tables, names, read_tables, score_inline, write_calls

ROOT = Path(__file__).parents[2]


def ray_ser(*arguments, before=(), **environment):
    command = [*before, sys.executable, "-m", "ray_ser", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    samples, rate = soundfile.read(ROOT / "examples/call.wav")
    for n, start_s in enumerate((0, 7, 14)):
        soundfile.write(folder / f"call-{n}.wav", samples[start_s * rate : (start_s + 12) * rate], rate)
    (folder / "broken.wav").write_text("not audio")
    return folder


@pytest.fixture(scope="module")
def local_run(calls, tmp_path_factory):
    """One worker on a folder, traced where that is possible."""
    downloaded = ray_ser("download")
    assert downloaded.returncode == 0, downloaded.stderr
    folder = tmp_path_factory.mktemp("run")
    calls_to_trace = "trace=bind,connect,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-f", "--seccomp-bpf", "-s", "0", "-e", calls_to_trace, "-o", folder / "trace"]
    result = ray_ser(
        *("score", calls, folder / "out", "--customer-channel", "left", "--workers", 1),
        before=strace if shutil.which("strace") else (),
    )
    assert result.returncode == 0, result.stderr
    return folder, result


def test_a_folder_is_scored_and_summed_up_without_noise(local_run):
    folder, result = local_run
    tables = read_tables(folder / "out")
    assert names(tables["segments"]) == ["call-0.wav", "call-1.wav", "call-2.wav"]
    assert names(tables["errors"]) == ["broken.wav"]
    by_role = tables["segments"].groupby("role").emotion.count()
    assert by_role["agent"] == 0 < by_role["customer"]
    assert result.stdout.startswith("Scored 3 recordings")
    assert all(line.startswith("Scoring: ") for line in result.stderr.splitlines()), result.stderr

    longest = max(tables["segments"].query("source.str.endswith('call-0.wav')").text, key=len)
    assert longest not in result.stdout + result.stderr
    assert longest in ray_ser("show", folder / "out", "call-0.wav").stdout


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_local_run_listens_and_connects_on_loopback_only(local_run):
    lines = [
        line for line in (local_run[0] / "trace").read_text().splitlines() if "sa_family=AF_INET" in line
    ]
    assert {"bind", "connect"} <= {re.search(r"(\w+)\(", line)[1] for line in lines}
    for line in lines:
        address = ipaddress.ip_address(re.search(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', line)[1])
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback, line
        assert "htons(53)" not in line, "a name was looked up"


def test_s3_and_two_workers_give_the_same_rows(local_run, calls, s3_bucket):
    for path in calls.iterdir():
        write_bytes(f"{s3_bucket}/calls/{path.name}", path.read_bytes())
    result = ray_ser(
        "score", f"{s3_bucket}/calls", f"{s3_bucket}/out", "--customer-channel=left", "--workers=2"
    )
    assert result.returncode == 0, result.stderr
    local, remote = read_tables(local_run[0] / "out"), read_tables(f"{s3_bucket}/out")
    for table, rows in local.items():
        assert names(rows) == names(remote[table])
        same = rows.columns.difference(["recording_id", "source", "recorded_at", "fingerprint", "words"])
        pd.testing.assert_frame_equal(rows[same], remote[table][same], atol=0.01, rtol=0.01)


def test_a_small_job_gets_the_same_rows_without_ray(local_run, calls, tmp_path):
    result = ray_ser("score", calls, tmp_path, "--customer-channel=left", PYTHONPROFILEIMPORTTIME="1")
    assert result.returncode == 0 and " torch\n" in result.stderr and " ray\n" not in result.stderr
    expected = read_tables(local_run[0] / "out")["segments"]
    found = read_tables(tmp_path)["segments"].drop(columns="words")
    pd.testing.assert_frame_equal(found, expected[found.columns], atol=1e-4)


def test_reruns_and_forget_set_the_exit_status(local_run, calls, tmp_path):
    out = shutil.copytree(local_run[0] / "out", tmp_path / "out")
    again = ray_ser("score", calls, out, "--customer-channel=left", "--max-error-rate=0.1")
    assert "Already scored: 3" in again.stdout
    assert (again.returncode, again.stderr.count("1 of 4 recordings failed")) == (1, 1)
    assert ray_ser("score", calls, out).returncode == 2
    assert [ray_ser("forget", out, calls / "call-0.wav").returncode for _ in range(2)] == [0, 2]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["nowhere", "OUT"], 2, "nowhere does not exist"),
        (["CALLS", "OUT", "--model", "no-model"], 2, "no-model"),
        (["CALLS", "OUT", "--raw-format", "wav"], 2, "raw format"),
        (["s3://calls/2026", "OUT"], 1, "credentials"),
    ],
)
def test_a_mistake_gives_one_line_and_no_output(arguments, status, cause, calls, tmp_path):
    places = {"CALLS": calls, "OUT": tmp_path / "out"}
    nothing = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SHARED_CREDENTIALS_FILE"), "")
    result = ray_ser("score", *(places.get(argument, argument) for argument in arguments), **nothing)
    assert (result.returncode, len(result.stderr.splitlines())) == (status, 1), result.stderr
    assert cause in result.stderr
    assert not places["OUT"].exists()


def processes_in_session(session):
    """The living ones. /proc/PID/stat has the name in brackets, then state, parent, group and session."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = stat.read_text().partition("(")[2].rpartition(")")
            state, _, _, own_session = rest.split()[:4]
            # Ray's two agents first spend a minute trying to report that the others have gone.
            agent = name.startswith(("ray::Dashboard", "ray::RuntimeEnv"))
            if int(own_session) == session and state != "Z" and not agent:
                found.append(name)
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_killed_driver_takes_its_ray_along_and_a_rerun_completes(tmp_path):
    write_calls(tmp_path / "calls", 12)
    script = (
        "import os, sys; from ray_ser.distributed.score import score_archive; from tests import archive\n"
        "from ray_ser.batch import commits, workload\n"
        "commits.COMMIT_LATEST_S = 0; workload.LARGEST_SHARD_S = 16; add = commits.Commits.add\n"
        "commits.Commits.add = lambda self, *rows: (add(self, *rows), self.wait(), os.kill(os.getpid(), 9))\n"
        "score_archive(*sys.argv[1:], factory=archive.CheapScorer())"
    )
    command = [sys.executable, "-c", script, tmp_path / "calls", tmp_path / "out"]
    driver = subprocess.Popen(command, cwd=ROOT, start_new_session=True)
    assert driver.wait(300) == -9
    rerun = score_inline(tmp_path / "calls", tmp_path / "out")
    assert 0 < rerun.already_scored < 12
    score_inline(tmp_path / "calls", tmp_path / "undisturbed")
    assert_same_tables(tmp_path / "out", read_tables(tmp_path / "undisturbed"))

    deadline = time.monotonic() + 60
    while processes_in_session(driver.pid) and time.monotonic() < deadline:
        time.sleep(0.5)
    assert not processes_in_session(driver.pid)
