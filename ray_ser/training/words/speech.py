"""Makes written sentences look like a call's transcript: run together, hesitant and partly misheard."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ray_ser.features.text import spoken_form
from ray_ser.models.words import PASSAGE_WORDS
from ray_ser.models.words_network import OUTPUTS
from ray_ser.records import Word
from ray_ser.training.words.lessons import Lesson, worded

T = TypeVar("T")
OPENINGS = (
    "{um|uh|so|well|yeah|yes|okay|okay so|hi|hello|and|but|look|i mean|you know|right|no|oh|actually|"
    "honestly|listen|yeah hi|good morning|the thing is|sorry|ma'am|sir|alright|see|basically|now}"
)
CLOSINGS = "{okay|you know|please|thanks|thank you|right|so|and|yeah|to be honest|sir|though|now}"
ROUTINE_BELOW = 0.15
JOINED, OPENED, CLOSED, MISHEARD = 0.35, 0.3, 0.12, 0.5
DROPPED, SWAPPED, INSERTED, REPEATED = 0.03, 0.07, 0.02, 0.02
"""Each word's chances in a misheard sentence."""
GARBLED, GARBLED_WORTH = 0.04, 0.4
"""A transcriber that is unsure of every word has often made them up."""
_HAPPY = OUTPUTS.index("happy")
_SOUNDS = str.maketrans("bfvcgjkqxzdmr", "pppkkkkksstnl", "aeiouyhw'")


def _sound(word: str) -> str:
    """The same for words that a telephone line confuses, such as "sue", "so" and "zoo"."""
    return re.sub(r"(.)\1+", r"\1", word.translate(_SOUNDS))


class Speaker:
    """Says a lesson differently each time."""

    def __init__(self, lessons: Sequence[Lesson], rng: np.random.Generator) -> None:
        self._rng = rng
        self._lessons = lessons
        self._routine = [lesson for lesson in lessons if lesson.target.max() < ROUTINE_BELOW]
        self._vocabulary = sorted({word for lesson in lessons for word in spoken_form(lesson.text).split()})
        self._alike = defaultdict(list)
        for word in self._vocabulary:
            self._alike[_sound(word)].append(word)

    def say(self, lesson: Lesson) -> tuple[list[Word], np.ndarray]:
        lesson = Lesson(worded(lesson.text, self._rng), lesson.target)
        if self._rng.random() < JOINED:
            lesson = self._joined(lesson)
        opening = OPENINGS * (self._rng.random() < OPENED)
        closing = CLOSINGS * (self._rng.random() < CLOSED)
        words = spoken_form(worded(f"{opening} {lesson.text} {closing}", self._rng)).split()
        if self._rng.random() < GARBLED:
            return [Word(word, 0, 0, self._rng.beta(1.3, 4)) for word in words], lesson.target * GARBLED_WORTH
        return self.hear(words), lesson.target

    def hear(self, words: Sequence[str]) -> list[Word]:
        """A transcriber is sure of most words that it gets right, and of few that it gets wrong."""
        rng, heard = self._rng, []
        # One slip in a very short sentence leaves nothing of what its label rests on.
        faulty = len(words) > 3 and rng.random() < MISHEARD
        bounds = np.cumsum([DROPPED, SWAPPED, INSERTED, REPEATED]) * faulty
        for word, fault in zip(words, np.searchsorted(bounds, rng.random(len(words))), strict=True):
            right = Word(word, 0, 0, min(1.0, 1.05 * rng.beta(4, 0.8)))
            other = self._any(self._alike.get(_sound(word), [word]) if fault == 1 else self._vocabulary)
            wrong = Word(other, 0, 0, rng.beta(1.3, 3))
            heard += ([], [wrong], [right, wrong], [right, right], [right])[fault]
        return heard or [Word(word, 0, 0, 1) for word in words]

    def _joined(self, lesson: Lesson) -> Lesson:
        other = self._any(self._routine if self._rng.random() < 0.7 else self._lessons)
        both = np.maximum(lesson.target, other.target)
        texts = self._rng.permutation([lesson.text, worded(other.text, self._rng)])
        mixed_feelings = both[_HAPPY] > ROUTINE_BELOW and both[0] > 2 * ROUTINE_BELOW
        if mixed_feelings or sum(len(text.split()) for text in texts) > PASSAGE_WORDS:
            return lesson
        return Lesson(" ".join(texts), both)

    def _any(self, choices: Sequence[T]) -> T:
        return choices[int(self._rng.integers(len(choices)))]
