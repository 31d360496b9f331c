"""Makes written sentences look like a call's transcript: run together, hesitant and partly misheard."""

from collections.abc import Sequence

import numpy as np

from ray_ser.features.text import spoken_form
from ray_ser.models.words import PASSAGE_WORDS, with_currency
from ray_ser.models.words_network import OUTPUTS
from ray_ser.records import Word
from ray_ser.training.words.lessons import Lesson, worded
from ray_ser.training.words.mishearing import Ear

OPENINGS = (
    "{um|uh|so|well|yeah|yes|okay|okay so|hi|hello|and|but|look|i mean|you know|right|no|oh|actually|"
    "honestly|listen|yeah hi|good morning|the thing is|sorry|ma'am|sir|alright|see|basically|now}"
)
CLOSINGS = "{okay|you know|please|thanks|thank you|right|so|and|yeah|to be honest|sir|though|now}"
ROUTINE_BELOW = 0.15
JOINED, OPENED, CLOSED = 0.35, 0.3, 0.12
GARBLED, GARBLED_WORTH = 0.04, 0.4
"""A transcriber that is unsure of every word has often made them up."""
_HAPPY = OUTPUTS.index("happy")


class Speaker:
    """Says a lesson differently each time."""

    def __init__(self, lessons: Sequence[Lesson], rng: np.random.Generator) -> None:
        self._rng = rng
        self._lessons = lessons
        self._routine = [lesson for lesson in lessons if lesson.target.max() < ROUTINE_BELOW]
        self._ear = Ear((word for lesson in lessons for word in spoken_form(lesson.text).split()), rng)

    def say(self, lesson: Lesson) -> tuple[list[Word], np.ndarray]:
        lesson = Lesson(worded(lesson.text, self._rng), lesson.target)
        if self._rng.random() < JOINED:
            lesson = self._joined(lesson)
        opening = OPENINGS * (self._rng.random() < OPENED)
        closing = CLOSINGS * (self._rng.random() < CLOSED)
        words = spoken_form(worded(f"{opening} {with_currency(lesson.text)} {closing}", self._rng)).split()
        if self._rng.random() < GARBLED:
            return [Word(word, 0, 0, self._rng.beta(1.3, 4)) for word in words], lesson.target * GARBLED_WORTH
        return self._ear.hear(words), lesson.target

    def _joined(self, lesson: Lesson) -> Lesson:
        other = self._any(self._routine if self._rng.random() < 0.7 else self._lessons)
        both = np.maximum(lesson.target, other.target)
        texts = self._rng.permutation([lesson.text, worded(other.text, self._rng)])
        mixed_feelings = both[_HAPPY] > ROUTINE_BELOW and both[0] > 2 * ROUTINE_BELOW
        if mixed_feelings or sum(len(text.split()) for text in texts) > PASSAGE_WORDS:
            return lesson
        return Lesson(" ".join(texts), both)

    def _any(self, choices: Sequence[Lesson]) -> Lesson:
        return choices[int(self._rng.integers(len(choices)))]
