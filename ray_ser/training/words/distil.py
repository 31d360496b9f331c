"""Trains the small words model on written lessons and on the teachers' labels."""

from collections.abc import Callable, Sequence

import numpy as np

from ray_ser.features.feature_settings import SENTENCE_ENCODER
from ray_ser.features.text import encode, load_tokenizer
from ray_ser.models.words import WordsModel
from ray_ser.training.words.lessons import Lesson
from ray_ser.training.words.speech import Speaker
from ray_ser.training.words.tuning import tunable, tune, tuned_state

EPOCHS, RATE = 8, 2e-3
WRITTEN_REPEATS, PUBLIC_SHARE = 2, 0.5
"""In each epoch. The public sentences are many more, and their labels are rougher."""


def distil(
    written: Sequence[Lesson],
    public: Sequence[Lesson],
    rng: np.random.Generator,
    after_epoch: Callable[[float], None],
) -> WordsModel:
    tokenizer, network = load_tokenizer(SENTENCE_ENCODER), tunable(SENTENCE_ENCODER)
    speaker = Speaker([*written] * WRITTEN_REPEATS + [*public], rng)
    epochs = []
    for _ in range(EPOCHS):
        lessons = [*written] * WRITTEN_REPEATS + [one for one in public if rng.random() < PUBLIC_SHARE]
        said = map(speaker.say, lessons)
        epochs.append([(encode(tokenizer, words), words, target) for words, target in said])
    tune(network, epochs, RATE, rng, after_epoch)
    return WordsModel.of(tuned_state(network))
