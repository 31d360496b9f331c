"""The slips of a transcriber on a telephone line, for words that nobody has spoken."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ray_ser.records import Word

TABLE = Path(__file__).with_name("mishearings.tsv")
"""What Whisper took the lessons' phrases for, such as "counsel" for "cancel"."""
LONGEST = 3
"""Words in a phrase of the table."""
MISHEARD, BAD_LINE = 0.6, 2.0
"""The share of sentences that may have slips, and how much likelier than in the table those then are."""
DROPPED, SWAPPED, INSERTED, REPEATED = 0.02, 0.025, 0.01, 0.015
"""Each word's chances of a slip that the table lacks."""
_SOUNDS = str.maketrans("bfvcgjkqxzdmr", "pppkkkkksstnl", "aeiouyhw'")


class Slip(NamedTuple):
    heard: list[str]
    chance: float
    confidence: float


def _sound(word: str) -> str:
    """The same for words that a telephone line confuses, such as "sue", "so" and "zoo"."""
    return re.sub(r"(.)\1+", r"\1", word.translate(_SOUNDS))


class Ear:
    """A transcriber is sure of most words that it gets right, and of few that it gets wrong."""

    def __init__(self, vocabulary: Iterable[str], rng: np.random.Generator) -> None:
        self._rng, self._vocabulary = rng, sorted(set(vocabulary))
        self._alike = defaultdict(list)
        for word in self._vocabulary:
            self._alike[_sound(word)].append(word)
        self._slips = defaultdict(list)
        with TABLE.open(encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t"):
                slip = Slip(row["heard"].split(), float(row["chance"]), float(row["confidence"]))
                self._slips[tuple(row["said"].split())].append(slip)

    def hear(self, words: Sequence[str]) -> list[Word]:
        # One slip in a very short sentence leaves nothing of what its label rests on.
        if len(words) <= 3 or self._rng.random() >= MISHEARD:
            return list(map(self._right, words))
        heard, done = [], 0
        while done < len(words):
            size, taken = self._known_slip(words[done : done + LONGEST]) or (1, self._any_slip(words[done]))
            heard += taken
            done += size
        return heard or list(map(self._right, words))

    def _known_slip(self, words: Sequence[str]) -> tuple[int, list[Word]] | None:
        """How many of the words it takes, and what it makes of them."""
        draw = self._rng.random() / BAD_LINE
        for size in range(1, len(words) + 1):
            for slip in self._slips.get(tuple(words[:size]), ()):
                if (draw := draw - slip.chance) < 0:
                    confidences = self._rng.normal(slip.confidence, 0.15, len(slip.heard)).clip(0.02, 1)
                    return size, [Word(w, 0, 0, c) for w, c in zip(slip.heard, confidences, strict=True)]
        return None

    def _any_slip(self, word: str) -> list[Word]:
        fault = np.searchsorted(np.cumsum([DROPPED, SWAPPED, INSERTED, REPEATED]), self._rng.random())
        others = self._alike.get(_sound(word), [word]) if fault == 1 else self._vocabulary
        right = self._right(word)
        wrong = Word(others[self._rng.integers(len(others))], 0, 0, self._rng.beta(1.3, 3))
        return ([], [wrong], [right, wrong], [right, right], [right])[fault]

    def _right(self, word: str) -> Word:
        return Word(word, 0, 0, min(1.0, 1.05 * self._rng.beta(4, 0.8)))
