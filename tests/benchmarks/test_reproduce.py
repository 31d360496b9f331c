"""Each paper's command, on small trees of hummed tones in the corpora's layouts."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import reproduce
from ray_ser.config import ScoreOptions
from ray_ser.errors import ModelError
from ray_ser.models.catalogue import RECIPES
from ray_ser.models.papers.paper_recipes import RECONSTRUCTION
from ray_ser.scoring.scorer import Scorer
from ray_ser.training.options import TrainOptions
from ray_ser.training.runner import Runner
from ray_ser.training.train import train
from tests.audio.sounds import tones, with_soundfile
from tests.trees import put

CALL = Path(__file__).parents[2] / "examples/call.wav"
PITCHES = (120, 200, 330, 520)


def hum(pitch, speaker):
    return with_soundfile(tones(pitch + speaker, 2 * pitch, seconds=0.25).mean(1))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def iemocap(tmp_path_factory):
    root = tmp_path_factory.mktemp("iemocap")
    for session in range(1, 6):
        dialog, lines = f"Ses0{session}F_impro01", []
        for sex, (turn, code) in product("FM", enumerate(("ang", "exc", "neu", "sad"))):
            name = f"{dialog}_{sex}00{turn}"
            lines.append(f"[0 - 1]\t{name}\t{code}\t[2, 2, 2]")
            put(root, {f"Session{session}/sentences/wav/{dialog}/{name}.wav": hum(PITCHES[turn], session)})
        put(root, {f"Session{session}/dialog/EmoEvaluation/{dialog}.txt": "\n".join(lines)})
    return f"iemocap:{root}"


@pytest.fixture(scope="module")
def asvp_esd(tmp_path_factory):
    root = tmp_path_factory.mktemp("asvp")
    spoken_anger, spoken_calm, laugh, rage = "01-05", "01-02", "02-03", "02-05"
    for actor, (pitch, code) in product(
        (1, 3, 5, 7), zip(PITCHES, (spoken_anger, spoken_calm, laugh, rage), strict=True)
    ):
        put(root, {f"Audio/actor_{actor}/03-{code}-01-01-0{actor}-01.wav": hum(pitch, actor)})
    return f"asvp-esd:{root}"


@pytest.fixture
def run(tmp_path, cache):
    def run(study, data, *options):
        reproduce.main([study, data, "--out", str(tmp_path), "--cache", cache, *options])
        return (tmp_path / "tables.txt").read_text()

    return run


@pytest.fixture
def lessons(monkeypatch):
    seen, fit = [], reproduce.fit
    bank = RECONSTRUCTION.bank.model_copy(update={"epochs": 1})
    monkeypatch.setitem(RECIPES, "reconstruction", replace(RECONSTRUCTION, bank=bank))
    monkeypatch.setattr(reproduce, "fit", lambda *given: seen.append(given[1]) or fit(*given))
    return seen


def test_the_first_paper_has_a_fold_for_each_session(run, iemocap, lessons, tmp_path):
    tables = run("reconstruction", iemocap, "--asr", "none", "--epochs", "12")
    metrics = json.loads((tmp_path / "reconstruction/metrics.json").read_text())
    assert list(metrics["folds"]) == list("12345") and metrics["decision"] == "bank"
    assert min(decision["ua"] for decision in metrics["decisions"].values()) > 80
    assert "reconstruction, bank: by emotion" in tables
    for session, lesson in zip("12345", lessons, strict=True):
        assert session not in {*lesson.training.fold, *lesson.validation.fold}
        assert not set(lesson.training.speaker) & set(lesson.validation.speaker)


def test_the_second_paper_tests_session_5_and_a_cut_spares_the_test(run, iemocap, lessons, tmp_path):
    run("cnn-blstm-iemocap", iemocap, "--epochs", "1", "--cut", "sad")
    predictions = pd.read_parquet(tmp_path / "cnn-blstm-mel/predictions.parquet")
    assert set(predictions.fold) == {"5"} and (predictions.label == "sad").sum() == 2
    assert lessons[0].training.label.value_counts().to_dict() == {
        "angry": 7,
        "happy": 7,
        "neutral": 7,
        "sad": 1,
    }


def test_the_papers_selection_trains_on_every_other_speaker(run, lessons, tmp_path_factory):
    root = tmp_path_factory.mktemp("emodb")
    for speaker, (pitch, code) in product((3, 8, 9, 10), zip(PITCHES, "WT", strict=False)):
        put(root, {f"wav/{speaker:02}a01{code}a.wav": hum(pitch, speaker)})
    tables = run("cnn-blstm-emodb", f"emodb:{root}", "--epochs", "1", "--select-on-test", "--folds", "03+08")
    assert lessons[0].by_accuracy and "last epoch" in tables
    assert set(lessons[0].validation.speaker) == {"emodb-03", "emodb-08"}
    assert set(lessons[0].training.speaker) == {"emodb-09", "emodb-10"}


def test_table_4_has_six_systems_and_no_rage(run, asvp_esd, tmp_path):
    tables = run("two-stage", asvp_esd, "--epochs", "1", "--folds", "1")
    results = [pd.read_parquet(file) for file in tmp_path.glob("*/predictions.parquet")]
    assert [sorted(result.label) for result in results] == [["angry", "happy", "neutral"]] * 6
    assert tables.count("stage one,") == tables.count("stage two\n") == 3


def test_a_fold_that_is_not_there_is_named(run, asvp_esd, capsys):
    with pytest.raises(SystemExit, match="2"):
        run("two-stage", asvp_esd, "--folds", "9")
    assert "no fold 9; it has 1, 2, 3, 4" in capsys.readouterr().err


def test_a_two_stage_model_trains_and_scores_a_call(asvp_esd, cache, tmp_path):
    train([asvp_esd], str(tmp_path), TrainOptions("two-stage:cnn-lstm+vgg", epochs=3), Runner(cache))
    segments = Scorer(tmp_path, ScoreOptions(asr="none")).score(CALL).segments
    assert len(segments) >= 8
    for segment in segments:
        assert np.sum(list(segment.verdict.probabilities.values())) == pytest.approx(1, abs=1e-4)
        assert segment.verdict.recon_errors == {}


def test_reconstruction_asks_for_a_vosk_model_before_any_work(iemocap, tmp_path):
    with pytest.raises(ModelError, match="Vosk needs a model"):
        train(
            [iemocap],
            str(tmp_path / "model"),
            TrainOptions("reconstruction"),
            Runner(str(tmp_path / "cache")),
        )
    assert not (tmp_path / "cache").exists()
