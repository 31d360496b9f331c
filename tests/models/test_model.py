import json
from pathlib import Path

import numpy as np
import pytest
import torch

from ray_ser.errors import ModelError
from ray_ser.features.extractor import Features
from ray_ser.models.attention import CorrectedAttention
from ray_ser.models.card import ModelCard
from ray_ser.models.default_recipe import DEFAULT
from ray_ser.models.model import EmotionModel
from ray_ser.models.store import STARTER, describe_model

CARD = ModelCard(
    recipe="default",
    trained_labels=("angry", "neutral", "sad"),
    kinds=("speech",),
    features=DEFAULT.features,
    acoustic_width=40,
    piece_width=12,
    decision="fused",
    has_bank=True,
)


@pytest.fixture
def model():
    torch.manual_seed(0)
    return EmotionModel(CARD)


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    return [
        Features(
            rng.normal(size=(1, 40)), *((rng.normal(size=(words, 12)), rng.random(words)) if words else ())
        )
        for words in (3, 0, 17)
    ]


def probabilities(model, rows, prior="balanced", decision=None):
    verdicts = model.judge(model.outputs(rows), prior, decision)
    return np.array([list(verdict.probabilities.values()) for verdict in verdicts])


def test_padding_changes_nothing_even_without_words(model, rows):
    alone = np.concatenate([probabilities(model, [row]) for row in rows])
    assert probabilities(model, rows) == pytest.approx(alone, abs=1e-6)
    assert alone.sum(1) == pytest.approx(1)


def test_a_doubtful_word_gets_less_attention():
    beta = CorrectedAttention(4)(
        torch.ones(1, 3, 4), torch.tensor([[0.9, 0.1, 1]]), torch.tensor([[True, True, False]])
    )
    assert beta[0, 0] > beta[0, 1] > beta[0, 2] == 0


def test_the_calls_prior_multiplies_neutrals_odds_alone(model, rows):
    ratios = probabilities(model, rows, "calls") / probabilities(model, rows)
    assert ratios / ratios[:, 2:] == pytest.approx(
        np.tile([1, CARD.call_odds["neutral"], 1], (3, 1)), rel=1e-4
    )


def test_the_bank_picks_the_lowest_normalised_error(model, rows):
    model.bank[2].mu.fill_(50)
    for verdict in model.judge(model.outputs(rows), "balanced", "bank"):
        assert verdict.emotion == min(verdict.recon_errors, key=verdict.recon_errors.get) == "sad"


def test_unfamiliar_means_past_every_threshold(model, rows):
    for count, reconstructor in enumerate(model.bank, 1):
        reconstructor.threshold.fill_(0)
        assert model.judge(model.outputs(rows), "calls")[0].unfamiliar == (count == 3)


def test_a_saved_model_gives_the_same_verdicts_from_s3(model, rows, s3_bucket):
    card = model.save(f"{s3_bucket}/model")
    loaded = EmotionModel.load(f"{s3_bucket}/model")
    assert loaded.card == card
    assert probabilities(loaded, rows) == pytest.approx(probabilities(model, rows), abs=0.002)


def test_saving_over_a_model_leaves_one_model_with_a_new_id(model, tmp_path):
    first = model.save(str(tmp_path))
    second = EmotionModel(CARD).save(str(tmp_path))
    assert first.model_id != second.model_id
    assert {path.name for path in tmp_path.iterdir()} == {"model.json", second.weights}


def test_each_kind_of_damage_is_named(model, tmp_path):
    with pytest.raises(ModelError, match="no model.json"):
        describe_model(str(tmp_path))
    card = model.save(str(tmp_path))
    (tmp_path / card.weights).write_bytes(b"cut")
    with pytest.raises(ModelError, match="checksum"):
        EmotionModel.load(str(tmp_path))
    for text, cause in [("{", "does not describe"), (json.dumps({"format_version": 99}), "format 99")]:
        (tmp_path / "model.json").write_text(text)
        with pytest.raises(ModelError, match=cause):
            describe_model(str(tmp_path))


def test_the_starter_is_small_and_has_the_seven_labels():
    assert sum(path.stat().st_size for path in Path(STARTER).iterdir()) < 20_000_000
    assert describe_model(None).labels == ("angry", "disgust", "fear", "happy", "neutral", "sad", "surprise")
