"""Teaches the classifier to ignore what differs between speakers, sentences, microphones and corpora.

Two neutral clips differ in all of those and not in emotion. Adding random mixtures of such differences to
every clip gives, in effect, angry speech in the voice of a corpus that holds only calm speech. Without
it, a model learns that any voice unlike the actors' is neutral, or that any is upset.
"""

from dataclasses import replace

import numpy as np
import torch

from ray_ser.models.batch import Batch
from ray_ser.models.model import EmotionModel
from ray_ser.records import NEUTRAL
from ray_ser.training.feature_set import Chunk

PAIRS = 24
STRENGTH = 0.8
"""The spread of what is added, as a share of the difference between two neutral clips."""


class Nuisance:
    def __init__(self, chunk: Chunk, model: EmotionModel, rng: np.random.Generator) -> None:
        rows = chunk.rows.reset_index(drop=True)
        calm = rows[rows.heard & (rows.kind == "speech") & (rows.label == NEUTRAL)]
        self._calm = [chunk.features[row] for row in calm.index]
        # Small corpora are drawn more than their share, since they are what shows another domain.
        chances = calm.groupby("corpus").label.transform("size").to_numpy(float) ** -0.5
        self._chances = chances / chances.sum()
        self._model, self._rng = model, rng

    def add_to(self, batch: Batch) -> Batch:
        if len(self._calm) < 2:
            return batch
        drawn = self._rng.choice(len(self._calm), 2 * PAIRS, p=self._chances)
        ones, others = self._model.batch([self._calm[row] for row in drawn]).acoustic[:, 0].chunk(2)
        mixtures = torch.randn(len(batch.acoustic), PAIRS, device=ones.device) * STRENGTH / PAIRS**0.5
        return replace(batch, acoustic=torch.addmm(batch.acoustic[:, 0], mixtures, ones - others)[:, None])
