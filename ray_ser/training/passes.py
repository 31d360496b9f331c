"""Runs a model over stored features without training it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch

from ray_ser.models.batch import Batch
from ray_ser.models.model import BATCH_ROWS, EmotionModel
from ray_ser.models.network import Outputs, joined
from ray_ser.records import NEUTRAL
from ray_ser.training.feature_set import chunks
from ray_ser.training.texts import lend_texts

SAMPLE_ROWS = 1000


def run_over(model: EmotionModel, rows: pd.DataFrame, lend: bool = False) -> tuple[pd.DataFrame, Outputs]:
    """Outputs, and the rows in their order. With `lend`, text-only rows serve only as lent texts."""
    rng = np.random.default_rng(0)
    seen, parts = [], []
    for chunk in chunks(rows):
        features = lend_texts(chunk, rng) if lend else chunk.features
        kept = np.flatnonzero(chunk.rows.heard | (not lend))
        if len(kept):
            seen.append(chunk.rows.iloc[kept])
            parts.append(model.outputs([features[row] for row in kept]))
    return pd.concat(seen), joined(parts)


def sample_batches(model: EmotionModel, rows: pd.DataFrame) -> Iterator[Batch]:
    for chunk in chunks(rows.sample(min(len(rows), SAMPLE_ROWS), random_state=0)):
        for first in range(0, len(chunk.features), BATCH_ROWS):
            yield model.batch(chunk.features[first : first + BATCH_ROWS])


def fit_standardiser(model: EmotionModel, rows: pd.DataFrame) -> None:
    total, squares, neutral = np.zeros((3, model.card.acoustic_width))
    rows = rows[rows.heard]
    calm = (rows.label == NEUTRAL) & (rows.kind == "speech")
    for chunk in chunks(rows):
        for is_calm, features in zip(calm[chunk.rows.index], chunk.features, strict=True):
            assert features.acoustic is not None
            frames = torch.tensor(features.acoustic).float().numpy()
            row_total = frames.sum(0)
            total += row_total
            squares += np.square(frames).sum(0)
            if is_calm:
                neutral += row_total
    mean = total / rows.frames.sum()
    deviation = np.sqrt((squares / rows.frames.sum() - mean**2).clip(0))
    standardiser = model.network.standardise
    standardiser.mean.copy_(torch.from_numpy(mean))
    standardiser.deviation.copy_(torch.from_numpy(deviation + 0.01 * np.median(deviation) + 1e-6))
    standardiser.neutral_mean.copy_(
        torch.from_numpy(neutral / rows.frames[calm].sum() if calm.any() else mean)
    )
