"""Accuracy and calibration of one decision's predictions, in percent."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

RESAMPLES = 1000
CALIBRATION_BINS = 10


def measure_accuracy(predictions: pd.DataFrame) -> dict[str, Any]:
    """UA is the mean recall over the data's labels, and WA the share of rows that are right."""
    tested = sorted(set(predictions.label))
    labels = tested + sorted(set(predictions.emotion) - set(tested))
    confusion = confusion_matrix(predictions.label, predictions.emotion, labels=labels)
    hits, truths, guesses = (
        counts[: len(tested)] for counts in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    recall, f1 = 100 * hits / truths, 200 * hits / (truths + guesses)
    return {
        "ua": recall.mean(),
        "wa": 100 * hits.sum() / truths.sum(),
        "macro_f1": f1.mean(),
        **_intervals(predictions),
        "calibration_error": _calibration_error(predictions),
        "f1": dict(zip(tested, f1.tolist(), strict=True)),
        "recall": dict(zip(tested, recall.tolist(), strict=True)),
        "confusion": {"labels": labels, "counts": confusion[: len(tested)].tolist()},
    }


def unweighted_accuracy(predictions: pd.DataFrame) -> float:
    return 100 * float((predictions.emotion == predictions.label).groupby(predictions.label).mean().mean())


def _intervals(predictions: pd.DataFrame) -> dict[str, list[float]]:
    """95% intervals from drawing whole speakers, since one speaker's clips succeed or fail together."""
    right = (predictions.emotion == predictions.label).groupby([predictions.group, predictions.label])
    hits, truths = (table.unstack(fill_value=0).to_numpy(float) for table in (right.sum(), right.size()))
    rng = np.random.default_rng(0)
    ua, wa = [], []
    for _ in range(RESAMPLES):
        drawn = np.bincount(rng.integers(len(hits), size=len(hits)), minlength=len(hits))
        drawn_hits, drawn_truths = drawn @ hits, drawn @ truths
        ua.append(np.mean(drawn_hits[drawn_truths > 0] / drawn_truths[drawn_truths > 0]))
        wa.append(drawn_hits.sum() / drawn_truths.sum())
    return {
        f"{name}_interval": (100 * np.percentile(draws, [2.5, 97.5])).tolist()
        for name, draws in (("ua", ua), ("wa", wa))
    }


def _calibration_error(predictions: pd.DataFrame) -> float:
    """The mean gap between confidence and accuracy over equal-width bins of confidence."""
    gaps = predictions.confidence - (predictions.emotion == predictions.label)
    bins = (predictions.confidence * CALIBRATION_BINS).astype(int).clip(upper=CALIBRATION_BINS - 1)
    return 100 * float(gaps.groupby(bins).sum().abs().sum()) / len(predictions)
