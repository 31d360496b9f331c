"""What becomes of the validation speakers when the papers' recipes have few of them."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from ray_ser.features.extractor import Features
from ray_ser.models.default_recipe import DEFAULT
from ray_ser.models.papers.paper_recipes import RECONSTRUCTION
from ray_ser.records import Example
from ray_ser.training.feature_files import write_features
from ray_ser.training.feature_plan import CLEAN, FeatureFile
from ray_ser.training.feature_set import index_features
from ray_ser.training.fit import fit, plan_lesson
from ray_ser.training.passes import run_over
from ray_ser.training.team import Team


def recipe(epochs):
    return replace(
        RECONSTRUCTION,
        classifier=RECONSTRUCTION.classifier.model_copy(update={"epochs": epochs}),
        bank=RECONSTRUCTION.bank.model_copy(update={"epochs": 1}),
    )


@pytest.fixture
def rows(tmp_path):
    examples = [Example(str(n), ("sad", "angry")[n % 2], speaker=str(n // 4)) for n in range(16)]
    rng, file = np.random.default_rng(0), str(tmp_path / "features.parquet")
    features = [Features(rng.normal(n % 2, size=(8, 33)).astype(np.float16)) for n in range(16)]
    write_features(file, examples, [()] * 16, features)
    return index_features([FeatureFile(file, "corpus", CLEAN)])


def test_they_are_learnt_unless_they_are_many_or_the_user_set_them_apart(rows, monkeypatch):
    assert len(plan_lesson(rows, RECONSTRUCTION).pooled.training) == 16
    given = rows.assign(split=np.where(rows.speaker == "0", "validation", "train"))
    assert len(plan_lesson(given, RECONSTRUCTION).pooled.training) == 12
    assert len(plan_lesson(rows, DEFAULT).pooled.training) == 12
    monkeypatch.setattr("ray_ser.training.fit.FEWEST_JUDGING_CLIPS", 4)
    assert len(plan_lesson(rows, RECONSTRUCTION).pooled.training) == 12


def test_they_fit_the_decision_before_they_are_learnt(rows, monkeypatch):
    lesson = plan_lesson(rows, recipe(5))
    pooled = fit(recipe(5), lesson, Team())
    monkeypatch.setattr("ray_ser.training.fit_classifier.POOLED_SHARE", 0)
    before = fit(recipe(3), plan_lesson(rows, recipe(3)), Team())
    torch.testing.assert_close(pooled.decider.state_dict(), before.decider.state_dict())
    # Its bank is centred on the last epoch's z, of every speaker.
    z = run_over(pooled, rows[rows.label == pooled.card.labels[0]])[1].latent
    torch.testing.assert_close(pooled.bank[0].centre, z.mean(0), atol=1e-4, rtol=1e-3)
    assert not torch.equal(pooled.network.classifier[1].weight, before.network.classifier[1].weight)
