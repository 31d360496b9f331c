import json
from datetime import date
from pathlib import Path

import pytest

from ray_ser.batch.nightly import run_night
from ray_ser.errors import UsageError
from tests.archive import CheapScorer, names, read_table, score_inline, write_call


def night(folder, day, pattern="calls/dt={YYYY}-{MM}-{DD}"):
    def score(inputs):
        return score_inline(list(inputs), folder / "out", CheapScorer())

    _, location = run_night(f"{folder}/{pattern}", str(folder / "out"), date(2026, 3, day), 1, score)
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
