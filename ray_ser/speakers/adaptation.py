"""Fits prints to their own call, before anyone in it is known."""

from dataclasses import replace

import numpy as np

from ray_ser.speakers.prints import SLICE_S, Prints

SYLLABLE_SLICES = 2
PRINT_SHRINKAGE, TIMBRE_SHRINKAGE = 4.0, 0.05
TIMBRE_WEIGHT = 0.7


def steadied(prints: Prints) -> Prints:
    """With less of what changes from syllable to syllable, which is the words and not the voice."""
    vectors = _whitened(prints.vectors, PRINT_SHRINKAGE)
    timbres = _whitened(prints.timbres - _common(prints.timbres, prints.seconds), TIMBRE_SHRINKAGE)
    return replace(prints, vectors=vectors, timbres=timbres)


def contrasted(prints: Prints) -> Prints:
    """With vectors that hold what sets a call's speakers apart: less of what they share, and their lines."""
    voices = _scaled(prints.vectors - _common(prints.vectors, prints.seconds) / 2)
    return replace(prints, vectors=_scaled(np.hstack([voices, TIMBRE_WEIGHT * prints.timbres])))


def _common(rows: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return np.outer(seconds, rows.sum(0) / seconds.sum())


def _whitened(rows: np.ndarray, shrinkage: float) -> np.ndarray:
    changes = rows[SYLLABLE_SLICES:] - rows[:-SYLLABLE_SLICES]
    spreads, axes = np.linalg.eigh(changes.T @ changes)
    return _scaled(rows @ (axes / np.sqrt(spreads + shrinkage * spreads.mean() + 1e-9)))


def _scaled(rows: np.ndarray) -> np.ndarray:
    return rows * (SLICE_S / (np.linalg.norm(rows, axis=1).mean() + 1e-9))
