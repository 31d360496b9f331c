"""Trains the small words model on what a large one wrote and labelled.

One pupil alone learns its lessons' accidents, and then hears complaints in harmless sentences. Several that
start alike and hear the lessons differently learn different accidents, so their mean keeps what they share.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from ray_ser.features.feature_settings import SENTENCE_ENCODER
from ray_ser.features.text import load_tokenizer
from ray_ser.models.words import WordsModel, encode
from ray_ser.training.words.lessons import Lesson
from ray_ser.training.words.speech import Speaker
from ray_ser.training.words.tuning import Row, tunable, tune, tuned_state

PUPILS, EPOCHS, RATE, BATCH_ROWS = 2, 4, 2e-3, 64
PUBLIC_SHARE = 0.6
"""In each epoch. The public sentences are more varied than the written ones, but less like a call."""


def recited(written: Sequence[Lesson], public: Sequence[Lesson], seed: int) -> list[list[Row]]:
    """Each epoch's lessons, as a transcriber might hear them."""
    tokenizer, rng = load_tokenizer(SENTENCE_ENCODER), np.random.default_rng(seed)
    epochs: list[list[Row]] = []
    speaker = Speaker([*written, *public], rng)
    for _ in range(EPOCHS):
        said = map(speaker.say, [*written, *(one for one in public if rng.random() < PUBLIC_SHARE)])
        epochs.append([(encode(tokenizer, words), words, target) for words, target in said])
    return epochs


def distil(epochs: Sequence[Sequence[Row]], seed: int, tell: Callable[[str], None]) -> WordsModel:
    torch.manual_seed(0)  # Only heads that start alike can be averaged.
    network = tunable(SENTENCE_ENCODER)
    tune(
        network, epochs, RATE, np.random.default_rng(seed), lambda loss: tell(f"Loss {loss:.3f}"), BATCH_ROWS
    )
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
