"""Times each word from the decoder's attention, and hands it to the utterance that it came from."""

from collections.abc import Container, Iterator, Sequence

import numpy as np
from numba import njit

from ray_ser.asr.greedy import Hypothesis
from ray_ser.asr.packing import Window
from ray_ser.asr.vocabulary import Vocabulary
from ray_ser.pretrained.whisper_encoder import FRAME_S
from ray_ser.records import Word

LONGEST_TOKEN_S = 0.8

Spelled = tuple[str, list[int]]
"""A word, and its tokens' places among those that are spoken."""


def align(hypothesis: Hypothesis, window: Window, vocabulary: Vocabulary) -> list[list[Word]]:
    """The words of each of the window's utterances."""
    words: list[list[Word]] = [[] for _ in window.utterances]
    spoken = [index for index, token in enumerate(hypothesis.tokens) if not vocabulary.is_punctuation(token)]
    if not spoken:
        return words
    attention = np.stack([hypothesis.attention[index] for index in spoken])
    firsts, lasts = np.array(window.extents).T
    masses = np.add.reduceat(attention, firsts, axis=1)
    rows = {index: row for row, index in enumerate(spoken)}

    def place(breaks: Container[int] = ()) -> tuple[list[Spelled], np.ndarray]:
        spelled = [
            (text, [rows[index] for index in indices if index in rows])
            for text, indices in vocabulary.words(hypothesis.tokens, hypothesis.language, breaks)
        ]
        spelled = [(text, own) for text, own in spelled if own]
        return spelled, _owners(np.stack([masses[own].mean(0) for _, own in spelled]))

    spelled, owners = place()
    if breaks := {spoken[row] for row in _pauses_in_numbers(spelled, set(owners), _owners(masses))}:
        spelled, owners = place(breaks)
    for owner, utterance in enumerate(window.utterances):
        mine = [word for word, place in zip(spelled, owners, strict=True) if place == owner]
        if not mine:
            continue
        inside = attention[mine[0][1][0] : mine[-1][1][-1] + 1, firsts[owner] : lasts[owner]]
        edges_s = np.minimum(_edges(inside) * FRAME_S, utterance.duration_s)
        for text, own in mine:
            start_s, end_s = edges_s[np.array([own[0], own[-1] + 1]) - mine[0][1][0]].tolist()
            end_s = min(end_s, start_s + LONGEST_TOKEN_S * len(own))
            confidence = float(np.mean([hypothesis.probabilities[spoken[row]] for row in own]))
            words[owner].append(
                Word(text, utterance.start_s + start_s, utterance.start_s + end_s, confidence)
            )
    return words


def _owners(masses: np.ndarray) -> np.ndarray:
    return _monotonic_path(np.log(masses + 1e-3))


def _pauses_in_numbers(spelled: Sequence[Spelled], worded: set[int], owners: np.ndarray) -> Iterator[int]:
    """Whisper writes a number as one word, though it was said over several utterances.

    Those that got no word would be read again, and their digits written twice.
    """
    for text, own in spelled:
        if any(map(str.isdigit, text)) and not worded.issuperset(owners[own]):
            yield from (row for row in own[1:] if owners[row] != owners[row - 1])


def _edges(attention: np.ndarray) -> np.ndarray:
    """The frame at which each token starts, and then the end, from attention of [tokens, frames]."""
    shares = attention / (attention.sum(0) + 1e-6)
    token_at = _monotonic_path(np.ascontiguousarray(shares.T), most_skipped=1)
    return np.searchsorted(token_at, np.arange(len(attention) + 1))


@njit(cache=True)
def _monotonic_path(scores: np.ndarray, most_skipped: int = 1 << 30) -> np.ndarray:
    """The column for each row that gives the greatest sum and never goes back."""
    rows, columns = scores.shape
    best = np.full(columns, -np.inf)
    best[0] = 0
    came_from = np.zeros((rows, columns), np.int64)
    for row in range(rows):
        for column in range(columns - 1, -1, -1):
            nearest = max(0, column - most_skipped)
            came_from[row, column] = nearest + best[nearest : column + 1].argmax()
            best[column] = best[came_from[row, column]] + scores[row, column]
    path = np.empty(rows, np.int64)
    column = int(best.argmax())
    for row in range(rows - 1, -1, -1):
        path[row] = column
        column = came_from[row, column]
    return path
