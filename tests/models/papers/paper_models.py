"""Untrained models of the papers' recipes, and random features for them."""

import numpy as np
import torch

from ray_ser.features.extractor import Features
from ray_ser.models.card import ModelCard
from ray_ser.models.catalogue import find_recipe
from ray_ser.models.model import EmotionModel

LABELS = ("angry", "happy", "neutral", "sad")
PIECE_WIDTH = 24


def untrained(name, kinds=("speech", "vocal")):
    torch.manual_seed(0)
    recipe = find_recipe(name)
    card = ModelCard(
        recipe=name,
        trained_labels=LABELS,
        kinds=kinds,
        features=recipe.features,
        acoustic_width={"prosody": 33, "spectral": 161}[recipe.features.acoustic],
        piece_width=PIECE_WIDTH if recipe.features.text_encoder else 0,
        decision=recipe.decision,
        has_bank=recipe.bank is not None,
    )
    return EmotionModel(card)


def random_features(model, frames, pieces=0):
    rng = np.random.default_rng([frames, pieces])
    acoustic = rng.normal(size=(frames, model.card.acoustic_width)).astype(np.float16)
    if not (pieces and model.card.piece_width):
        return Features(acoustic)
    vectors = rng.normal(size=(pieces, PIECE_WIDTH)).astype(np.float16)
    return Features(acoustic, vectors, rng.random(pieces, np.float32))
