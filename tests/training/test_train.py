import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import soundfile

from ray_ser.asr.whisper import WhisperTranscriber
from ray_ser.config import ScoreOptions
from ray_ser.datasets.labelled import list_example_shards
from ray_ser.errors import UsageError
from ray_ser.models.store import describe_model
from ray_ser.records import SAMPLE_RATE
from ray_ser.scoring.scorer import Scorer
from ray_ser.training import feature_set
from ray_ser.training.add_emotion import add_emotion
from ray_ser.training.calibrate import calibrate
from ray_ser.training.evaluate import evaluate_model, evaluate_recipe
from ray_ser.training.extraction import ShardExtractor
from ray_ser.training.gather import gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.train import train
from tests.voices import AGENT, CALL, paced, silence, turns, write_corpus

UNTRANSCRIBED = TrainOptions(asr="none", copies=1)


def weights(model):
    return safetensors.numpy.load_file(Path(model, describe_model(model).weights))


def changed_weights(before, after):
    old, new = weights(before), weights(after)
    return {name for name in old if not np.array_equal(old[name], new[name])}


def test_a_trained_model_scores_its_labels(trained):
    scorer = Scorer(trained, ScoreOptions(asr="none", prior="balanced"))
    assert scorer.labels == ("happy", "neutral", "sad")
    assert scorer.score(paced(turns(AGENT)[0], 0.78), SAMPLE_RATE).metrics.emotion == "sad"


def test_a_second_run_extracts_nothing_and_gives_the_same_model(
    trained, paced_corpus, quick, runner, tmp_path, monkeypatch
):
    monkeypatch.setattr(ShardExtractor, "__call__", lambda *_: pytest.fail("extracted again"))
    assert train([paced_corpus], str(tmp_path), quick, runner).model_id == describe_model(trained).model_id


def test_features_that_do_not_fit_in_memory_are_streamed(
    trained, paced_corpus, quick, runner, tmp_path, monkeypatch
):
    monkeypatch.setattr(feature_set, "MEMORY_BYTES", 2_000_000)
    monkeypatch.setattr(feature_set, "_loaded", type(feature_set._loaded)())
    train([paced_corpus], str(tmp_path / "model"), quick, runner)
    assert len(feature_set._loaded) < 4
    assert (
        evaluate_model([paced_corpus], str(tmp_path), str(tmp_path / "model"), UNTRANSCRIBED, runner)["ua"]
        > 85
    )


def test_clips_are_transcribed_once_for_all_copies_and_not_where_text_is_given(
    paced_corpus, quick, runner, tmp_path, monkeypatch
):
    folder, heard = Path(paced_corpus).parent, []
    (tmp_path / "a.csv").write_text(
        f"path,label,text\n{folder}/0-neutral-0.wav,neutral,\n{folder}/0-sad-0.wav,sad,So sad!"
    )
    transcribe = WhisperTranscriber.transcribe
    monkeypatch.setattr(
        WhisperTranscriber,
        "transcribe",
        lambda self, all: transcribe(self, (heard.append(u) or u for u in all)),
    )
    settings = replace(quick, asr="whisper", asr_model="tiny").resolve().features
    for copies in (["clean"], ["clean", "line", "augmented-0"]):
        rows = gather(list_example_shards([str(tmp_path / "a.csv")]), settings, copies, runner)
    assert len(heard) == 1 and len(rows) == 6
    assert set(rows.text[rows.label == "sad"]) == {"so sad"}
    assert rows.text[rows.label == "neutral"].str.startswith("good morning").all()


def test_text_only_rows_give_a_model_a_text_branch(trained, paced_corpus, quick, runner, tmp_path):
    words = {"happy": "wonderful", "neutral": "on the table", "sad": "heartbreaking"}
    texts = [
        f"{thing} is {word},{label}"
        for label, word in words.items()
        for thing in ("it", "that", "the news", "my card")
    ]
    (tmp_path / "texts.csv").write_text("\n".join(["text,label", *texts]))
    card = train([paced_corpus, str(tmp_path / "texts.csv")], str(tmp_path / "model"), quick, runner)
    assert card.features.text_encoder in card.pretrained
    assert describe_model(trained).features.text_encoder is None
    assert (
        evaluate_model(
            [str(tmp_path / "texts.csv")], str(tmp_path), str(tmp_path / "model"), UNTRANSCRIBED, runner
        )["ua"]
        > 80
    )


def test_cross_validation_tests_every_clip_once(paced_corpus, quick, runner, tmp_path):
    evaluate_recipe([paced_corpus], str(tmp_path), replace(quick, epochs=3), runner, telephone=True)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert min(metrics["ua"], metrics["wa"], metrics["macro_f1"]) > 60
    assert (metrics["rows"], len(metrics["folds"])) == (36, 4)
    assert set(metrics["decisions"]) == {"classifier", "bank", "fused"}
    assert (tmp_path / "confusion-fused.png").read_bytes().startswith(b"\x89PNG")
    assert not pd.read_parquet(tmp_path / "predictions.parquet").duplicated(["name", "decision"]).any()


def test_adding_an_emotion_changes_no_other_weight(trained, paced_corpus, runner, tmp_path):
    shrill, out = write_corpus(tmp_path / "shrill", {"shrill": 1.8}), str(tmp_path / "model")
    card = add_emotion(trained, "Shrill", [shrill], out, UNTRANSCRIBED, runner, latent_copies=2)
    assert card.labels == ("happy", "neutral", "sad", "shrill")
    assert changed_weights(trained, out) == set()
    metrics = evaluate_model([paced_corpus, shrill], str(tmp_path), out, UNTRANSCRIBED, runner)
    assert min(metrics["decisions"]["fused"]["recall"].values()) >= 60


def test_retraining_an_emotion_changes_its_reconstructor_alone(trained, paced_corpus, runner, tmp_path):
    add_emotion(trained, "sad", [paced_corpus], str(tmp_path), UNTRANSCRIBED, runner)
    assert {name[:7] for name in changed_weights(trained, str(tmp_path))} == {"bank.2."}


def test_calibration_makes_a_sites_ordinary_speech_neutral(trained, tmp_path):
    (tmp_path / "site").mkdir()
    slow = np.concatenate([part for turn in turns(AGENT) * 10 for part in (paced(turn, 0.78), silence(1))])
    soundfile.write(tmp_path / "site" / "call.wav", slow, SAMPLE_RATE)
    (tmp_path / "site" / "broken.wav").write_text("not audio")
    calibrate(str(tmp_path / "site"), str(tmp_path / "model"), trained)
    assert changed_weights(trained, str(tmp_path / "model")) == {"network.standardise.site_offset"}
    scorers = (
        Scorer(model, ScoreOptions(asr="none", prior="balanced")) for model in (trained, tmp_path / "model")
    )
    assert [scorer.score(slow[: 15 * SAMPLE_RATE], SAMPLE_RATE).metrics.emotion for scorer in scorers] == [
        "sad",
        "neutral",
    ]


def test_wrong_requests_name_their_cause(trained, paced_corpus, quick, runner, tmp_path):
    out, odd = str(tmp_path / "model"), write_corpus(tmp_path / "odd", {"odd": 1.1})
    with pytest.raises(UsageError, match="at least two emotions"):
        train([odd], out, quick, runner)
    with pytest.raises(UsageError, match="no label odd.*add-emotion"):
        train([odd], out, TrainOptions(), runner, start_from=trained)
    with pytest.raises(UsageError, match="--encoder small"):
        train([paced_corpus], out, TrainOptions(encoder="small"), runner, start_from=trained)
    with pytest.raises(UsageError, match="no recipe 'best'"):
        train([paced_corpus], out, TrainOptions(recipe="best"), runner)
    with pytest.raises(UsageError, match="no audio labelled bored"):
        add_emotion(trained, "bored", [paced_corpus], out, UNTRANSCRIBED, runner)
    with pytest.raises(UsageError, match="calibration needs 10"):
        calibrate(str(CALL), out, trained)
