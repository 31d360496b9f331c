"""Trains the small words model on what a large one wrote and labelled."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from ray_ser.features.feature_settings import SENTENCE_ENCODER
from ray_ser.features.text import load_tokenizer
from ray_ser.models.words import WordsModel, encode
from ray_ser.training.words.lessons import Lesson
from ray_ser.training.words.speech import Speaker
from ray_ser.training.words.tuning import Row, tunable, tune, tuned_state

EPOCHS, RATE, BATCH_ROWS = 5, 2e-3, 64
PUBLIC_SHARE = 0.6
"""In each epoch. The public sentences are more varied than the written ones, but less like a call."""


def distil(
    written: Sequence[Lesson], public: Sequence[Lesson], after_epoch: Callable[[float], None]
) -> WordsModel:
    tokenizer, rng = load_tokenizer(SENTENCE_ENCODER), np.random.default_rng(0)
    epochs: list[list[Row]] = []
    speaker = Speaker([*written, *public], rng)
    for _ in range(EPOCHS):
        said = map(speaker.say, [*written, *(one for one in public if rng.random() < PUBLIC_SHARE)])
        epochs.append([(encode(tokenizer, words), words, target) for words, target in said])
    torch.manual_seed(0)
    network = tunable()
    tune(network, epochs, RATE, np.random.default_rng(0), after_epoch, BATCH_ROWS)
    return WordsModel.of(tuned_state(network))
