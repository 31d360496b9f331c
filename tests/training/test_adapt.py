from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from ray_ser.datasets.labelled import list_example_shards
from ray_ser.features.text import written_words
from ray_ser.models.model import EmotionModel
from ray_ser.models.store import describe_model
from ray_ser.training.adapt import Site, taught_network, taught_words
from ray_ser.training.comparison import Comparison
from ray_ser.training.evaluate import evaluate_model
from ray_ser.training.gather import gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.predictions import decide
from ray_ser.training.rehearsal import rehearsed_rows
from ray_ser.training.runner import Runner
from ray_ser.training.team import Team
from ray_ser.training.train import train
from ray_ser.training.trial import FEWEST_GUARDS, HALFWAY, try_out
from tests.voices import write_corpus

QUICK = TrainOptions(asr="none", copies=1)


def adapted(site, start, out, runner, epochs=1):
    """What the command printed."""
    lines = []
    train(
        [site], str(out), replace(QUICK, epochs=epochs), Runner(runner.cache, lines.append), start_from=start
    )
    return "\n".join(lines)


def test_a_model_still_knows_the_clips_that_it_keeps(trained, runner):
    model = EmotionModel.load(trained)
    answers = decide(model, rehearsed_rows(model, runner.cache).assign(english=""))
    assert set(answers.label) == set(model.card.labels)
    assert (answers.emotion == answers.label).mean() > 0.9


def test_adapting_learns_a_sites_own_labels_and_says_what_it_gains(trained, runner, tmp_path):
    site, out = write_corpus(tmp_path / "site", {"neutral": 0.78, "happy": 1.0}), str(tmp_path / "model")
    told = adapted(site, trained, out, runner, epochs=None)
    assert "The new model is better" in told and "held-out callers" in told and "these labels: sad" in told
    against = evaluate_model([site], str(tmp_path), out, QUICK, runner, against=trained)["against"]
    assert against["gain"] > 40 and against["sure"]
    assert against["model_id"] == describe_model(trained).model_id


def test_rehearsal_keeps_a_label_that_the_site_lacks(trained, paced_corpus, runner, tmp_path):
    site = write_corpus(tmp_path / "site", {"neutral": 0.85, "happy": 1.1}, takes=1)
    model, recipe = EmotionModel.load(trained), QUICK.resolve(describe_model(trained))
    rows, old = (
        gather(list_example_shards([data]), recipe.features, ["clean", "line"], runner)
        for data in (site, paced_corpus)
    )
    forgetful, rehearsing = (
        decide(
            taught_network(model, Site(rows, kept, recipe), Team()), old[old.label == "sad"]
        ).prob_sad.mean()
        for kept in (pd.DataFrame(), rehearsed_rows(model, runner.cache))
    )
    assert rehearsing > forgetful + 0.1


def test_labels_that_teach_nothing_change_nothing_and_it_says_so(trained, paced_corpus, runner, tmp_path):
    assert "no better" in adapted(paced_corpus, trained, tmp_path, runner)
    card = describe_model(str(tmp_path))
    assert card.weights == describe_model(trained).weights
    assert card.history[-1].startswith("unchanged by 36 clips")


def test_a_comparison_weighs_labels_equally_and_knows_chance():
    truth = pd.DataFrame({"name": range(12), "label": ["angry"] * 2 + ["sad"] * 10})
    comparison = Comparison.of(truth.assign(emotion="angry"), truth.assign(emotion=["angry"] + ["sad"] * 11))
    assert comparison.recall.to_dict("list") == {"before": [100, 0], "after": [50, 100], "clips": [2, 10]}
    assert comparison.gain == pytest.approx(25) and not comparison.is_sure


def test_calm_complaints_teach_the_words(trained, paced_corpus, runner, tmp_path, monkeypatch):
    monkeypatch.setattr("ray_ser.training.teach_words.BATCH_ROWS", 4)  # It rehearses two batches an epoch.
    said = {"sad": "the box went amber {}", "neutral": "the shop opens {}"}
    lines = [
        f"{Path(paced_corpus).parent}/{speaker}-neutral-{take}.wav,{label},{said[label].format(day)}"
        for speaker, day in enumerate(("on monday", "today", "at noon", "this week"))
        for take, label in enumerate(said)
    ]
    (tmp_path / "site.csv").write_text("\n".join(["path,label,text", *lines]))
    model = EmotionModel.load(trained)
    recipe = QUICK.resolve(model.card, texts=True)
    rows = gather(list_example_shards([str(tmp_path / "site.csv")]), recipe.features, ["clean"], runner)
    before, after = (
        words.read([written_words("my box is amber")])[0].dissatisfaction
        for words in (model.words, taught_words(model, Site(rows, pd.DataFrame(), recipe)))
    )
    assert after > before + 0.2


def test_the_voice_moves_only_halfway_with_too_few_neutral_clips_to_show_a_loss(trained, runner, tmp_path):
    site = write_corpus(tmp_path / "site", {"neutral": 0.78, "happy": 1.0})
    recipe = QUICK.resolve(describe_model(trained))
    rows = gather(list_example_shards([site]), recipe.features, ["clean", "line"], runner)
    assert rows.name[rows.label == "neutral"].nunique() < FEWEST_GUARDS
    trial = try_out(
        trained, Site(rows, rehearsed_rows(EmotionModel.load(trained), runner.cache), recipe), runner
    )
    assert 0 < trial.move.voice <= HALFWAY
