"""The first paper's recipe from end to end, on the real Vosk library. MiniLM stands in for BERT."""

from dataclasses import replace

import pytest

from ray_ser.config import ScoreOptions
from ray_ser.models.catalogue import RECIPES
from ray_ser.models.default_recipe import DEFAULT
from ray_ser.models.papers.paper_recipes import RECONSTRUCTION
from ray_ser.records import SAMPLE_RATE
from ray_ser.scoring.scorer import Scorer
from ray_ser.training.add_emotion import add_emotion
from ray_ser.training.options import TrainOptions
from ray_ser.training.train import train
from tests.training.test_train import changed_weights
from tests.voices import AGENT, turns, write_corpus


@pytest.fixture(scope="module")
def model(vosk_model, runner, tmp_path_factory):
    recipe = replace(
        RECONSTRUCTION,
        features=RECONSTRUCTION.features.changed(text_encoder=DEFAULT.features.text_encoder),
        bank=RECONSTRUCTION.bank.model_copy(update={"epochs": 2}),
    )
    folder = tmp_path_factory.mktemp("reconstruction")
    corpus = write_corpus(folder / "corpus", {"neutral": 1.0, "happy": 1.3}, takes=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(RECIPES, recipe.name, recipe)
        train(
            [corpus], str(folder / "model"), TrainOptions(recipe.name, asr_model=vosk_model, epochs=2), runner
        )
        yield str(folder / "model")


def heard(model, **options):
    [segment] = (
        Scorer(model, ScoreOptions(prior="balanced", **options)).score(turns(AGENT)[0], SAMPLE_RATE).segments
    )
    return segment


def test_the_lowest_error_decides_on_the_words_of_either_transcriber(model):
    by_vosk, by_whisper = heard(model), heard(model, asr="whisper", asr_model="tiny")
    assert by_vosk.words and "morning" not in by_vosk.text and "morning" in by_whisper.text
    assert by_vosk.verdict.recon_errors != by_whisper.verdict.recon_errors
    for verdict in (by_vosk.verdict, by_whisper.verdict):
        assert verdict.emotion == min(verdict.recon_errors, key=verdict.recon_errors.get)


def test_an_added_emotion_changes_no_other_weight(model, runner, tmp_path):
    slow, out = write_corpus(tmp_path / "slow", {"slow": 0.78}), str(tmp_path / "model")
    card = add_emotion(model, "slow", [slow], out, TrainOptions(asr="none"), runner)
    assert card.labels == ("happy", "neutral", "slow") and not changed_weights(model, out)


def test_the_starter_model_takes_vosks_words(vosk_model):
    segment = heard(None, asr="vosk", asr_model=vosk_model)
    assert segment.words and segment.verdict.probabilities != heard(None, asr="none").verdict.probabilities
