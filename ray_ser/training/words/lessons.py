"""Sentences with the scores that they should get, and the model-written ones in `sentences/`."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ray_ser.models.words_network import DISSATISFACTION, FEELINGS, OUTPUTS

SENTENCES = Path(__file__).with_name("sentences")
ANGER_FROM = 0.6
"""A complaint that names no feeling counts as partly angry, the more the further it is above this."""
PATTERN_COPIES = 5


@dataclass(frozen=True)
class Lesson:
    text: str
    target: np.ndarray
    """One for each of OUTPUTS, from 0 to 1."""


def worded(pattern: str, rng: np.random.Generator) -> str:
    """With one choice from each `{this|that}`."""
    return re.sub(r"{(.*?)}", lambda choices: rng.choice(choices[1].split("|")), pattern)


def target(**scores: float) -> np.ndarray:
    values = np.zeros(len(OUTPUTS), np.float32)
    values[[OUTPUTS.index(name) for name in scores]] = list(scores.values())
    return values


def read_lessons(path: Path) -> list[Lesson]:
    """A line such as `[0.8 long_wait sad:0.6]` gives the dissatisfaction and the rest for those below it."""
    lessons = []
    for line in filter(None, path.read_text("utf-8").splitlines()):
        if line.startswith("["):
            level, *tags = line.strip("[]").split()
            scores = {name: float(share or 1) for name, _, share in (tag.partition(":") for tag in tags)}
            if not scores.keys() & FEELINGS:
                scores["angry"] = max(0.0, float(level) - ANGER_FROM) / (1 - ANGER_FROM) * 0.8
            scores[DISSATISFACTION] = float(level)
        elif not line.startswith("#"):
            lessons += [Lesson(line, target(**scores))] * (PATTERN_COPIES if "{" in line else 1)
    return lessons


def written_lessons() -> list[Lesson]:
    return [lesson for path in sorted(SENTENCES.glob("*.txt")) for lesson in read_lessons(path)]
