"""How a segment's words change the verdict on its voice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ray_ser.models.words import Reading, WordsModel
from ray_ser.records import NEUTRAL, Verdict, Word

ANGRY, HAPPY = "angry", "happy"
RAISED = (ANGRY, "frustrated", "disgust")
"""What a delighted voice is mistaken for."""


def tempered(voice: Mapping[str, float], reading: Reading) -> dict[str, float]:
    """Joy and anger sound alike, so the words say which a raised voice is."""
    moved = dict(voice)
    for label in RAISED:
        _move(moved, label, HAPPY, voice.get(label, 0) * reading.feelings[HAPPY])
    _move(moved, HAPPY, ANGRY, voice.get(HAPPY, 0) * reading.feelings[ANGRY])
    return moved


def fused(voice: Mapping[str, float], reading: Reading) -> dict[str, float]:
    """A flat voice is no evidence against plain words, so they share out what it gives to neutral."""
    moved = tempered(voice, reading)
    for label, share in reading.feelings.items():
        _move(moved, NEUTRAL, label, voice.get(NEUTRAL, 0) * share)
    return moved


def fuse(verdict: Verdict, reading: Reading) -> Verdict:
    probabilities = fused(verdict.probabilities, reading)
    emotion = max(probabilities, key=probabilities.__getitem__)
    return replace(verdict, emotion=emotion, confidence=probabilities[emotion], probabilities=probabilities)


def fuse_probabilities(
    words: WordsModel, texts: Sequence[Sequence[Word]], probabilities: np.ndarray, labels: Sequence[str]
) -> np.ndarray:
    """The same for [rows, labels]."""
    result = probabilities.copy()
    for row, reading in enumerate(words.read(texts)):
        if reading:
            result[row] = list(fused(dict(zip(labels, result[row], strict=True)), reading).values())
    return result


def _move(probabilities: dict[str, float], source: str, target: str, amount: float) -> None:
    """A model may lack either label."""
    if source in probabilities and target in probabilities:
        probabilities[source] = max(0.0, probabilities[source] - amount)
        probabilities[target] += amount
