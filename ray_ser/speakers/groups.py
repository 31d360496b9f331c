"""Describes each two groups of a channel's slices, for the choice of whether they are one person."""

import numpy as np

from ray_ser.speakers.prints import SLICE_S, Prints

PIECE_SLICES = 8
"""A piece is a second or so of one span."""
CALM_FOCUS = 4.0
"""A piece's weight in its group's calm print falls by this many e-folds over the range of arousal."""
LIKENESS = 0
"""Among a pair's features, the cosine of its prints."""
MANY_TURNS, LONG_TURN_S, MUCH_TALK_S = 12, 6.0, 40.0
"""More than these tell no more, so that an hour's call is judged as the calls of training were."""


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def centres(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The direction of each group's print, in the order of the labels."""
    return unit((labels == np.unique(labels)[:, None]) @ vectors)


def pieces(firsts: np.ndarray, rows: int) -> np.ndarray:
    """The first row of each piece, given that of each stretch to be cut evenly."""
    lengths = np.diff(firsts, append=rows)
    counts = np.maximum(1, np.round(lengths / PIECE_SLICES).astype(int))
    places = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    return firsts.repeat(counts) + places * lengths.repeat(counts) // counts.repeat(counts)


def describe_pairs(prints: Prints, labels: np.ndarray, mixed: bool) -> np.ndarray:
    """[groups, groups, features]. No feature holds a print, so a few voices are enough to learn from."""
    (own_sound, shared_sound), (own_turns, shared_turns) = _sound(prints, labels), _turns(prints, labels)
    count = labels.max() + 1
    own, shared = np.stack([*own_sound, *own_turns], -1), np.stack([*shared_sound, *shared_turns], -1)
    rows = np.broadcast_to(own[:, None], (count, *own.shape))
    call = np.broadcast_to([mixed, count == 2, np.log(count)], (count, count, 3))
    return np.concatenate([shared, rows, rows.swapaxes(0, 1), call], -1).astype(np.float32)


def _sound(prints: Prints, labels: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """How alike the groups sound, beside how much each varies. Features of each, and of each pair."""
    firsts = pieces(np.union1d(prints.extents[0], np.flatnonzero(np.diff(labels)) + 1), len(labels))
    vectors, seconds, aroused = (
        np.add.reduceat(rows, firsts)
        for rows in (prints.vectors, prints.seconds, prints.seconds * prints.arousal)
    )
    owners, arousal = labels[firsts], (aroused / seconds).clip(-0.2, 1.2)
    member = (owners == np.arange(labels.max() + 1)[:, None]).astype(np.float32)
    talk_s, sums = member @ seconds, member @ vectors
    shares = member * seconds / talk_s[:, None]
    voices, calm_voices = unit(sums), unit((member * np.exp(-CALM_FOCUS * arousal)) @ vectors)
    likeness, directions = voices @ voices.T, unit(vectors)
    # A piece is compared with the rest of its own group, and a lone one with nothing.
    at_home = (directions * unit(sums[owners] - vectors)).sum(1)
    margins = at_home[:, None] - directions @ voices.T
    margin, mood = shares @ margins, shares @ arousal
    separation = margin / np.sqrt(shares @ margins**2 - margin**2 + 0.01)
    moodiness = np.sqrt((shares @ arousal**2 - mood**2).clip(0))
    # For each pair, how near the first comes to any third group.
    itself = np.eye(len(voices), dtype=bool)
    rivals = np.where(itself[:, None] | itself, -0.2, likeness[:, None]).max(2)
    # 1 if all of one group's talk comes before the other's, as anger follows calm, and 0 if they mingle.
    later = np.abs(2 * shares @ (shares.cumsum(1) - shares / 2).T - 1)
    own = [
        1 / np.sqrt(talk_s.clip(0.5, MUCH_TALK_S)),
        talk_s / talk_s.sum(),
        mood,
        moodiness,
        shares @ at_home,
    ]
    timbres = member @ np.add.reduceat(prints.timbres, firsts) / talk_s[:, None]
    unlike_lines = np.log(np.linalg.norm(timbres[:, None] - timbres, axis=2) + 0.1)
    shared = [likeness, calm_voices @ calm_voices.T, later, np.abs(mood[:, None] - mood), unlike_lines]
    return own, [*shared, *(one for pair in (margin, separation, rivals) for one in (pair, pair.T))]


def _turns(prints: Prints, labels: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """How the groups follow each other. Two people answer each other, and one person's moods do not."""
    count, firsts = labels.max() + 1, np.flatnonzero(np.diff(labels, prepend=-1))
    order, turns_s = labels[firsts], SLICE_S * np.diff(firsts, append=len(labels))
    member = order == np.arange(count)[:, None]
    turns = member.sum(1)

    def between(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(order[:-1] * count + order[1:], values, count**2).reshape(count, count)
        return sums + sums.T

    follows = between(np.ones(len(order) - 1))
    pauses = np.minimum(prints.seconds, np.roll(prints.seconds, 1)) < SLICE_S / 2
    pauses[prints.extents[0]] = True
    # A group's turn alternates with each group that has spoken since its own last turn.
    latest = np.maximum.accumulate(np.where(member, np.arange(len(order)), -1), 1)[:, :-1]
    returns = member[:, 1:] @ (latest > latest[order[1:], np.arange(len(order) - 1)]).T.astype(float)
    alternations, neighbours = returns + returns.T, follows / (follows.sum(1, keepdims=True) + 1e-9)
    mean_s = member @ turns_s / turns
    spread_s = np.sqrt(member @ (turns_s - mean_s[order]) ** 2 / turns)
    span_ends = np.diff(np.searchsorted(prints.extents[0], [*firsts, len(labels)], "right"))
    own = [
        np.log(turns.clip(max=MANY_TURNS)),
        np.log(mean_s.clip(max=LONG_TURN_S)),
        np.log((member * turns_s).max(1).clip(max=LONG_TURN_S)),
        np.log1p(spread_s.clip(max=LONG_TURN_S / 2)),
        member @ (span_ends > 0) / turns,
    ]
    return own, [
        np.log(alternations.clip(1, MANY_TURNS)),
        np.log1p(follows.clip(max=MANY_TURNS)),
        (between(pauses[firsts[1:]]) + 0.5) / (follows + 1),
        neighbours,
        neighbours.T,
        np.sqrt(neighbours) @ np.sqrt(neighbours).T,
    ]
