"""The log odds that two groups of slices are one person, by a small network on how they compare."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

WEIGHTS = Path(__file__).with_name("sameness.safetensors")
"""Written by tools/train_speakers.py."""
LEAST_ODDS = -0.8
"""Groups merge even against these log odds, since new voices and moods vary more than those of training."""
WORDS_ODDS = 1.4
"""What it is worth that two voices answer each other, or that they never do."""


class Sameness:
    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.weights = weights

    def __call__(self, pairs: np.ndarray) -> np.ndarray:
        """[groups, groups], from `describe_pairs`."""
        weights = self.weights
        hidden = np.tanh(pairs @ weights["hidden"] + weights["hidden_bias"])
        odds = hidden @ weights["output"] + pairs @ weights["direct"] + weights["bias"]
        return (odds + odds.T) / 2


@cache
def shipped() -> Sameness:
    return Sameness(load_file(WEIGHTS))
