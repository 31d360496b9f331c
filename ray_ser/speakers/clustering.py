"""Groups a channel's slices by voice: start with too many groups, and merge while two seem one person."""

from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from ray_ser.speakers.prints import SLICE_S, Prints

MOST_VOICES = 8
PIECE_SLICES, MOST_PIECES = 6, 2000
"""The first groups come from pieces of about a second. Of a long call's, an even sample is enough."""
CHANGE_COST = 0.09
"""Of a change of speaker within a span, in seconds times cosine. It halves where the voice pauses."""


def cluster(prints: Prints, same_person: float) -> tuple[np.ndarray, np.ndarray]:
    """Each slice's speaker, and its speaker had the last merge not been made."""
    before = labels = _follow(prints, _first_centres(prints))
    while labels.max():
        pairs = list(combinations(range(labels.max() + 1), 2))
        likeness = _likeness(prints, labels, pairs)
        if max(likeness) < same_person:
            break
        kept, merged = pairs[np.argmax(likeness)]
        before, labels = (
            labels,
            _follow(prints, centres(prints.vectors, np.where(labels == merged, kept, labels))),
        )
    return labels, before


def centres(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The direction of each group's print, in the order of the labels."""
    return _unit((labels == np.unique(labels)[:, None]) @ vectors)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _first_centres(prints: Prints) -> np.ndarray:
    firsts, lengths = prints.extents
    counts = np.maximum(1, np.round(lengths / PIECE_SLICES).astype(int))
    starts = [
        first + np.arange(n) * length // n for first, length, n in zip(firsts, lengths, counts, strict=True)
    ]
    pieces = np.add.reduceat(prints.vectors, np.concatenate(starts))[:: -(-counts.sum() // MOST_PIECES)]
    if len(pieces) == 1:
        return _unit(pieces)
    return centres(pieces, fcluster(linkage(_unit(pieces), "ward"), MOST_VOICES, "maxclust"))


def _follow(prints: Prints, voices: np.ndarray) -> np.ndarray:
    """The best path among the voices through every span at once (Viterbi). Unused voices drop out."""
    firsts, lengths = prints.extents
    clear = np.minimum(prints.seconds, np.roll(prints.seconds, 1)).clip(max=SLICE_S) / SLICE_S
    costs = CHANGE_COST * (1 + clear) / 2
    steps = [firsts[lengths > step] + step for step in range(1, lengths.max())]
    best = prints.vectors @ voices.T
    for rows in steps:
        earlier = best[rows - 1]
        best[rows] += np.maximum(earlier, (earlier.max(1) - costs[rows])[:, None])
    labels, changed = best.argmax(1), best.max(1) - np.roll(costs, -1)
    for rows in reversed(steps):
        stayed = rows[best[rows - 1, labels[rows]] >= changed[rows - 1]]
        labels[stayed - 1] = labels[stayed]
    return np.unique(labels, return_inverse=True)[1]


def _likeness(prints: Prints, labels: np.ndarray, pairs: list[tuple[int, int]]) -> list[float]:
    """The cosine of each pair's prints, corrected as a logistic regression on simulated calls found best."""
    voices, seconds = centres(prints.vectors, labels), np.bincount(labels, prints.seconds)
    turns = labels[np.diff(labels, prepend=-1) != 0]

    def likeness(one: int, other: int) -> float:
        both = seconds[[one, other]]
        # A short print is noisy, and a sliver of a long talk is more often a mood than a person.
        noise, share = (1 / (both + 0.5)).sum(), max(0.1, both.min() / both.sum())
        # Two people take turns. One who grows angry does not go back and forth.
        exchanges = min(12, np.count_nonzero(np.diff(turns[(turns == one) | (turns == other)])))
        return voices[one] @ voices[other] + 0.41 * noise - 0.08 * np.log(share) - 0.07 * np.log(exchanges)

    return [likeness(*pair) for pair in pairs]
