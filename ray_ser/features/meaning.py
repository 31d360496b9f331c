"""A unit vector for each sentence, near those of sentences that mean the same."""

from collections.abc import Sequence

import numpy as np

from ray_ser.features.feature_settings import SENTENCE_ENCODER
from ray_ser.features.text import TextFeatures, written_words
from ray_ser.pretrained.arithmetic import Arithmetic

SENTENCES_AT_ONCE = 256


class Meanings:
    def __init__(self) -> None:
        self._features = TextFeatures(SENTENCE_ENCODER, Arithmetic.fastest().for_features())

    def __call__(self, sentences: Sequence[str]) -> np.ndarray:
        """[sentences, width]. A sentence without words is near to nothing."""
        means = np.zeros((len(sentences), self._features.width), np.float32)
        for first in range(0, len(sentences), SENTENCES_AT_ONCE):
            texts = list(map(written_words, sentences[first : first + SENTENCES_AT_ONCE]))
            for row, read in enumerate(self._features(texts), first):
                if read is not None:
                    means[row] = read[0].mean(0, dtype=np.float32)
        return means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-9)
