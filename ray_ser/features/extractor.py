"""The one extraction that training and scoring share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ray_ser.features.encoder import EncoderFeatures
from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.features.text import TextFeatures
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.records import Waveform, Word


@dataclass(frozen=True, slots=True)
class Features:
    """One segment. Either side may be missing."""

    acoustic: np.ndarray | None = None
    """[frames, width], in float16."""
    pieces: np.ndarray | None = None
    """[word pieces, width], in float16."""
    confidences: np.ndarray | None = None


class Extractor:
    """Loads each pretrained part when it is first needed."""

    def __init__(self, settings: FeatureSettings, arithmetic: Arithmetic | None = None) -> None:
        self._settings = settings
        self._arithmetic = (arithmetic or Arithmetic.fastest()).for_features()

    def load(self) -> None:
        """Loads every part now, so that a fault in one is not blamed on the first recording."""
        _ = self._acoustic, self._settings.text_encoder and self._settings.asr != "none" and self._text

    def hear(self, waveform: Waveform) -> Features:
        return self.hear_all([waveform])[0]

    def hear_all(self, waveforms: Sequence[Waveform]) -> list[Features]:
        return [Features(acoustic.astype(np.float16)) for acoustic in self._acoustic(waveforms)]

    def read(self, features: Sequence[Features], texts: Sequence[Sequence[Word]]) -> list[Features]:
        """The same features with their text side filled in."""
        if self._settings.text_encoder is None or not any(texts):
            return list(features)
        return [
            heard if text is None else replace(heard, pieces=text[0], confidences=text[1])
            for heard, text in zip(features, self._text(texts), strict=True)
        ]

    @cached_property
    def _acoustic(self) -> Callable[[Sequence[Waveform]], Iterable[np.ndarray]]:
        # librosa takes seconds to import, and the default recipe does without it.
        if self._settings.acoustic == "prosody":
            from ray_ser.features.prosody import prosody

            return partial(map, prosody)
        if self._settings.acoustic == "spectral":
            from ray_ser.features.spectral import spectral

            return partial(map, spectral)
        assert self._settings.encoder
        return EncoderFeatures(
            self._settings.encoder, self._settings.depth, self._settings.layers, self._arithmetic
        )

    @cached_property
    def _text(self) -> TextFeatures:
        assert self._settings.text_encoder
        return TextFeatures(self._settings.text_encoder, self._arithmetic)
