"""Groups a channel's slices by voice: start with too many groups, and merge while two seem one person."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from ray_ser.speakers.adaptation import contrasted, steadied
from ray_ser.speakers.groups import LIKENESS, centres, describe_pairs, pieces, unit
from ray_ser.speakers.prints import SLICE_S, Prints
from ray_ser.speakers.sameness import LEAST_ODDS, WORDS_ODDS

MOST_VOICES = {True: 8, False: 4}
"""In a mix, and on one side of a call."""
MOST_PIECES = 2000
"""Of a long call's pieces, an even sample is enough for the first groups."""
FEW_VOICES, CHANGE_COSTS = 3, (0.18, 0.11)
"""Of a change of speaker within a span, in seconds times cosine, among many voices and among few.

Many voices fit single words by chance. The cost halves where the voice pauses.
"""
SURE_ODDS = LEAST_ODDS + WORDS_ODDS
TWIN_LIKENESS, TWIN_ODDS = 0.75, 25
"""Two people's prints are seldom closer, but one long talk's halves are. The judge knows short calls."""
LEAST_TALK_S = 3.0
"""One odd sentence does not make a person, whatever the judge says."""

Judge = Callable[[np.ndarray], np.ndarray]
"""Gives each two groups' log odds of being one person, from `describe_pairs`."""


class Grouping(NamedTuple):
    labels: np.ndarray
    pairs: np.ndarray
    """What the judge was shown."""
    odds: float
    """In favour of the next merge."""


class Clusters(NamedTuple):
    speakers: np.ndarray
    variants: np.ndarray
    """Each slice's speaker had the last merge not been made."""
    one_person: float
    """The log odds of the hardest merge that stands between these speakers and a single one."""


def cluster(prints: Prints, mixed: bool, judge: Judge) -> Clusters:
    """The last two voices of a mix stay apart while in doubt, so that the words can settle it."""
    every = list(groupings(prints, mixed, judge))
    last = next(
        number
        for number, (labels, _, odds) in enumerate(every)
        if odds < (SURE_ODDS if mixed and labels.max() == 1 else LEAST_ODDS)
    )
    one_person = min((one.odds for one in every[last:-1]), default=np.inf) if mixed else -np.inf
    return Clusters(every[last].labels, every[max(0, last - 1)].labels, float(one_person))


def groupings(prints: Prints, mixed: bool, judge: Judge) -> Iterator[Grouping]:
    """Ever fewer groups, down to one."""
    prints = steadied(prints)
    contrasts = contrasted(prints)
    labels = _follow(contrasts, _first_centres(contrasts, MOST_VOICES[mixed]), mixed)
    while labels.max():
        odds = judge(pairs := describe_pairs(prints, labels, mixed))
        odds += TWIN_ODDS * (pairs[..., LIKENESS] - TWIN_LIKENESS).clip(0)
        np.fill_diagonal(odds, -np.inf)
        scraps = SLICE_S * np.bincount(labels) < LEAST_TALK_S
        if odds.max() < SURE_ODDS and scraps.any():
            odds[~scraps] = -np.inf
        yield Grouping(labels, pairs, max(odds.max(), SURE_ODDS) if scraps.any() else odds.max())
        kept, gone = divmod(odds.argmax(), len(odds))
        labels = _follow(contrasts, centres(contrasts.vectors, np.where(labels == gone, kept, labels)), mixed)
    yield Grouping(labels, np.zeros(0), -np.inf)


def _first_centres(prints: Prints, count: int) -> np.ndarray:
    firsts = pieces(prints.extents[0], len(prints.vectors))
    sample = np.add.reduceat(prints.vectors, firsts)[:: -(-len(firsts) // MOST_PIECES)]
    if len(sample) == 1:
        return unit(sample)
    return centres(sample, fcluster(linkage(unit(sample), "ward"), count, "maxclust"))


def _follow(prints: Prints, voices: np.ndarray, mixed: bool) -> np.ndarray:
    """Each slice's voice, where one side of a call changes only between spans. Unused voices drop out."""
    (firsts, lengths), fits = prints.extents, prints.vectors @ voices.T
    labels = _best_path(prints, fits) if mixed else np.add.reduceat(fits, firsts).argmax(1).repeat(lengths)
    return np.unique(labels, return_inverse=True)[1]


def _best_path(prints: Prints, best: np.ndarray) -> np.ndarray:
    """Viterbi's, through every span at once. It adds up each slice's fits in `best`."""
    firsts, lengths = prints.extents
    clear = np.minimum(prints.seconds, np.roll(prints.seconds, 1)).clip(max=SLICE_S) / SLICE_S
    costs = CHANGE_COSTS[best.shape[1] <= FEW_VOICES] * (1 + clear) / 2
    steps = [firsts[lengths > step] + step for step in range(1, lengths.max())]
    for rows in steps:
        earlier = best[rows - 1]
        best[rows] += np.maximum(earlier, (earlier.max(1) - costs[rows])[:, None])
    labels, changed = best.argmax(1), best.max(1) - np.roll(costs, -1)
    for rows in reversed(steps):
        stayed = rows[best[rows - 1, labels[rows]] >= changed[rows - 1]]
        labels[stayed - 1] = labels[stayed]
    return labels
