import json
from datetime import date
from pathlib import Path

import pytest

from ray_ser.batch.nightly import run_night
from ray_ser.batch.summary import RunSummary
from ray_ser.errors import StorageError, UsageError
from tests.archive import CheapScorer, names, read_table, score_inline, write_call


def night(folder, day, pattern="calls/dt={YYYY}-{MM}-{DD}", **options):
    def score(inputs):
        return score_inline(list(inputs), folder / "out", CheapScorer())

    _, location = run_night(
        f"{folder}/{pattern}", str(folder / "out"), date(2026, 3, day), 1, score, **options
    )
    return json.loads(Path(location).read_text())


def arrive(folder, day, name):
    write_call(folder / f"calls/dt=2026-03-{day:02d}/{name}.wav", day)


def test_nights_look_back_catch_up_and_sweep(tmp_path):
    for day, name in {1: "too-old", 9: "yesterday", 10: "today"}.items():
        arrive(tmp_path, day, name)
    first = night(tmp_path, 10)
    assert names(read_table(tmp_path / "out", "recordings")) == ["today.wav", "yesterday.wav"]
    assert first["counts"]["scored"] == 2
    assert first["hours"] == pytest.approx(2 / 3600)
    assert sum(first["emotion_shares"].values()) == pytest.approx(1)
    assert first["recon_error"] == {"segments": 4, "mean": 0.5, "baseline": None, "drift": None}

    arrive(tmp_path, 11, "missed-night")
    arrive(tmp_path, 9, "late")
    (tmp_path / "calls/dt=2026-03-12").mkdir()
    caught_up = night(tmp_path, 15)
    assert caught_up["counts"]["scored"] == 2
    assert caught_up["recon_error"] == {"segments": 4, "mean": 0.5, "baseline": 0.5, "drift": 0}

    arrive(tmp_path, 9, "very-late")
    assert night(tmp_path, 16)["counts"]["scored"] == 0
    assert night(tmp_path, 17)["counts"]["scored"] == 1


@pytest.mark.parametrize(("pattern", "cause"), [("cals/{YYYY}", "does not exist"), ("{date}", "not one of")])
def test_a_wrong_prefix_is_named(tmp_path, pattern, cause):
    with pytest.raises(UsageError, match=cause):
        night(tmp_path, 1, pattern)


def test_numbers_without_a_leading_zero_are_found(tmp_path):
    for folder in ("month=3/day=5", "month=03/day=04", "month=3/day=25"):
        write_call(tmp_path / f"calls/year=2026/{folder}/a.wav", 1)
    assert night(tmp_path, 5, "calls/year={YYYY}/month={MM}/day={DD}")["counts"]["scored"] == 2
    write_call(tmp_path / "calls/2026-03-15.wav", 1)
    assert night(tmp_path, 1, "calls/{YYYY}-{MM}-{DD}*")["counts"]["scored"] == 0


@pytest.mark.parametrize("pattern", ["calls/dt={YYYY}-{MM}-{DD}", "calls"])
def test_too_many_quiet_days_fail_each_night_until_a_recording_arrives(tmp_path, pattern):
    arrive(tmp_path, 1, "first")
    nights = [night(tmp_path, day, pattern, max_quiet_days=4) for day in (1, 5, 6, 8)]
    assert [one["status"] for one in nights] == ["ok", "ok", "failed", "failed"]
    assert "no recording since 2026-03-01" in nights[-1]["failure"]
    arrive(tmp_path, 9, "second")
    assert night(tmp_path, 9, pattern, max_quiet_days=4)["status"] == "ok"


def test_a_pattern_that_has_never_matched_fails_at_once(tmp_path):
    arrive(tmp_path, 1, "first")
    assert "has no recordings" in night(tmp_path, 1, "calls/{YYYY}/{MM}/{DD}", max_quiet_days=4)["failure"]


def test_a_night_of_mostly_corrupt_files_is_recorded_as_failed(tmp_path):
    arrive(tmp_path, 1, "sound")
    for n in range(5):
        (tmp_path / f"calls/dt=2026-03-01/{n}.wav").write_text("not audio")
    assert night(tmp_path, 1)["failure"] == "5 of 6 recordings failed"


def test_a_night_that_breaks_off_is_recorded_and_made_up(tmp_path):
    def records():
        return [json.loads(path.read_text()) for path in sorted((tmp_path / "out/runs").iterdir())]

    def outage(_):
        assert records()[-1]["status"] == "running"
        raise StorageError("an outage")

    arrive(tmp_path, 1, "first")
    first = night(tmp_path, 1)
    arrive(tmp_path, 2, "missed")
    with pytest.raises(StorageError):
        partly = RunSummary("out", "cheap", scored=7)
        run_night(first["input"], f"{tmp_path}/out", date(2026, 3, 5), 1, outage, so_far=lambda: partly)
    failed = records()[-1]
    assert (failed["status"], failed["failure"], failed["counts"]["scored"]) == ("failed", "an outage", 7)
    assert failed.keys() == first.keys()
    assert night(tmp_path, 6)["counts"]["scored"] == 1
