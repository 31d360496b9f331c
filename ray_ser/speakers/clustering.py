"""Groups a channel's slices by voice: start with too many groups, and merge while two seem one person."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from ray_ser.speakers.prints import SLICE_S, Prints

MOST_VOICES = 8
PIECE_SLICES, MOST_PIECES = 6, 2000
"""The first groups come from pieces of about a second. Of a long call's, an even sample is enough."""
SHORTEST_TURN_S = 1.15
"""On average. Groups that take turns faster are parts of one person's sentences."""
LEAST_TALK_S = 3.0
"""One odd sentence does not make a person."""
SENTENCE_S, SCRAPS_DOUBT = 1.5, 0.25
"""A group with no turn this long must stand apart by so much more to be a person."""


class Company(NamedTuple):
    """What to expect of a channel."""

    same_person: float
    """The likeness from which two groups are one person."""
    change_cost: float
    """Of a change of speaker within a span, in seconds times cosine. It halves where the voice pauses."""


MIX = Company(0.88, 0.09)
ONE_SIDE = Company(0.78, np.inf)
"""It seldom holds a second person, and then after a pause."""


def cluster(prints: Prints, company: Company) -> tuple[np.ndarray, np.ndarray]:
    """Each slice's speaker, and its speaker had the last merge not been made."""
    before = labels = _follow(prints, _first_centres(prints), company.change_cost)
    while labels.max():
        pair = _one_person(prints, labels, company.same_person)
        if pair is None:
            break
        voices = centres(prints.vectors, np.where(labels == pair[1], pair[0], labels))
        before, labels = labels, _follow(prints, voices, company.change_cost)
    return labels, before


def _one_person(prints: Prints, labels: np.ndarray, same_person: float) -> tuple[int, int] | None:
    """The two groups to merge next, if any."""
    likeness, sizes = _likeness(prints, labels), np.bincount(labels)
    np.fill_diagonal(likeness, -np.inf)
    firsts = np.flatnonzero(np.diff(labels, prepend=-1))
    turns_s = SLICE_S * np.diff(firsts, append=len(labels))
    doubts = np.full(len(sizes), SCRAPS_DOUBT)
    doubts[labels[firsts[turns_s >= SENTENCE_S]]] = 0
    doubts[SLICE_S * sizes < LEAST_TALK_S] = np.inf
    needed = same_person if turns_s.mean() >= SHORTEST_TURN_S else -np.inf
    # Doubtful groups go last, since early on every group is in scraps.
    for allowed in (likeness >= needed, likeness >= same_person - doubts[:, None]):
        if (candidates := np.where(allowed, likeness, -np.inf)).max() > -np.inf:
            return divmod(int(candidates.argmax()), len(sizes))
    return None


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


def _follow(prints: Prints, voices: np.ndarray, change_cost: float) -> np.ndarray:
    """The best path among the voices through every span at once (Viterbi). Unused voices drop out."""
    firsts, lengths = prints.extents
    clear = np.minimum(prints.seconds, np.roll(prints.seconds, 1)).clip(max=SLICE_S) / SLICE_S
    costs = change_cost * (1 + clear) / 2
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


def _likeness(prints: Prints, labels: np.ndarray) -> np.ndarray:
    """[groups, groups] cosines, corrected by a logistic regression on calls of held-out speakers."""
    voices, seconds = centres(prints.vectors, labels), np.bincount(labels, prints.seconds)
    shares = (labels == np.arange(len(seconds))[:, None]) * prints.seconds / seconds[:, None]
    # A short print is noisy, and a sliver of a long talk is more often a mood than a person.
    noise = np.add.outer(1 / (seconds + 0.5), 1 / (seconds + 0.5))
    balance = (np.minimum.outer(seconds, seconds) / np.add.outer(seconds, seconds)).clip(0.1)
    # Anger changes a voice, but it follows or precedes the calm, where a second person would take turns.
    arousal = shares @ prints.arousal
    later = 2 * shares @ (shares.cumsum(1) - shares / 2).T - 1
    rise, peak = np.abs(later * np.subtract.outer(arousal, arousal)), np.maximum.outer(arousal, arousal)
    return voices @ voices.T + 0.82 * noise - 0.09 * np.log(balance) + 1.17 * rise - 0.29 * peak
