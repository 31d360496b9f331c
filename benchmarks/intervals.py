"""Figures over several seeds, with 95% intervals from drawing both speakers and seeds anew."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

RESAMPLES = 2000


@dataclass(frozen=True)
class Figure:
    draws: np.ndarray
    """In percent: the figure itself, and then its value in each resample."""

    def __sub__(self, other: Figure) -> Figure:
        """A paired difference, where both have the same speakers and seeds: they were then drawn alike."""
        return Figure(self.draws - other.draws)

    def __str__(self) -> str:
        low, high = np.nanpercentile(self.draws[1:], [2.5, 97.5])
        return f"{self.draws[0]:.1f} ({low:.1f} to {high:.1f})"


def recall(predictions: pd.DataFrame, labels: list[str] | None = None) -> Figure:
    """The mean recall of these labels. That of all of them is UA."""
    hits, clips = (counts[labels or counts.columns].to_numpy() for counts in _resampled(predictions))
    return Figure(100 * np.ma.masked_invalid(hits / np.where(clips, clips, np.nan)).mean(1).filled(np.nan))


def accuracy(predictions: pd.DataFrame) -> Figure:
    """WA."""
    hits, clips = _resampled(predictions)
    return Figure(100 * (hits.sum(axis=1) / clips.sum(axis=1)).to_numpy())


def _resampled(predictions: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Right answers and clips, each [draws, labels]."""
    right = (predictions.emotion == predictions.label).groupby(
        [predictions.seed, predictions.group, predictions.label]
    )
    hits, clips = (table.unstack(fill_value=0) for table in (right.sum(), right.size()))
    rng, weights = np.random.default_rng(0), np.ones((1 + RESAMPLES, len(hits)))
    for level, places in zip(hits.index.levels, hits.index.codes, strict=True):
        weights[1:] *= rng.multinomial(len(level), np.ones(len(level)) / len(level), RESAMPLES)[:, places]
    return tuple(pd.DataFrame(weights @ table.to_numpy(), columns=table.columns) for table in (hits, clips))
