"""Trains the small words model on written lessons and on the teachers' labels.

One pupil alone learns its lessons' accidents, and then hears complaints in harmless sentences. Two that
start alike and read different lessons learn different accidents, so their mean keeps what they agree on.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from ray_ser.features.feature_settings import SENTENCE_ENCODER
from ray_ser.features.text import encode, load_tokenizer
from ray_ser.models.words import WordsModel
from ray_ser.training.words.lessons import Lesson, written_lessons
from ray_ser.training.words.speech import Speaker
from ray_ser.training.words.tuning import tunable, tune, tuned_state

RATE = 2e-3


class Pupil(NamedTuple):
    seed: int
    epochs: int
    public_share: float
    """In each epoch. The public sentences are more varied than the written ones, but roughly labelled."""
    unread: tuple[str, ...] = ()
    """Files of written lessons. Pupils that read the same ones gain nothing by their mean."""


PUPILS = (
    Pupil(1, 5, 0.6),
    Pupil(2, 12, 0.26, ("turns", "turns_second_language", "reasons_by_trade", "near_misses")),
)


def distil(pupil: Pupil, public: Sequence[Lesson], after_epoch: Callable[[float], None]) -> WordsModel:
    written = written_lessons(pupil.unread)
    torch.manual_seed(0)  # Only heads that start alike can be averaged.
    tokenizer, network = load_tokenizer(SENTENCE_ENCODER), tunable(SENTENCE_ENCODER)
    rng, epochs = np.random.default_rng(pupil.seed), []
    speaker = Speaker([*written, *public], rng)
    for _ in range(pupil.epochs):
        lessons = [*written, *(one for one in public if rng.random() < pupil.public_share)]
        said = map(speaker.say, lessons)
        epochs.append([(encode(tokenizer, words), words, target) for words, target in said])
    tune(network, epochs, RATE, rng, after_epoch)
    return WordsModel.of(tuned_state(network))


def averaged(models: Sequence[WordsModel]) -> WordsModel:
    """The factors are joined side by side, since the mean of products is not the product of the means."""
    states, mean = [model.state() for model in models], {}
    for name in states[0]:
        parts = [state[name] for state in states]
        if name.endswith(".up"):
            mean[name] = torch.cat(parts, 1) / len(parts)
        else:
            mean[name] = torch.cat(parts) if name.endswith(".down") else torch.stack(parts).mean(0)
    return WordsModel.of(mean)
