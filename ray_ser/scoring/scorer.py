"""Scores calls in this process: listen, attribute, judge, conclude."""

import os
import threading
import weakref
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ray_ser.asr.choice import load_transcriber
from ray_ser.audio.arrays import from_array
from ray_ser.audio.decode import Decoder
from ray_ser.config import ScoreOptions
from ray_ser.conversation.reasons import Explainer, load_rules
from ray_ser.errors import UsageError
from ray_ser.features.extractor import Extractor
from ray_ser.models.model import EmotionModel
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.scoring.attribute import Attributed, attribute
from ray_ser.scoring.call import Call, CallResult, Heard
from ray_ser.scoring.conclude import conclude
from ray_ser.scoring.judge import judge
from ray_ser.scoring.listen import Listener
from ray_ser.scoring.setup import scoring_settings
from ray_ser.scoring.sources import Source, decode_source
from ray_ser.scoring.weigh_words import weigh_words, words_for


class Scorer:
    """Loads a model and its pretrained parts once. `model` is a location, or None for the starter model."""

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        options: ScoreOptions | None = None,
        threads: int | None = None,
    ) -> None:
        if threads:
            torch.set_num_threads(threads)
        self._finishing = threading.Lock()
        self.options = options or ScoreOptions()
        self._explain = Explainer(load_rules(self.options.rules))
        self.model = EmotionModel.load(None if model is None else os.fspath(model)).to(
            Arithmetic.fastest().device
        )
        self.model_id, self.labels = self.model.card.model_id, self.model.card.labels
        settings = scoring_settings(self.model.card, self.options)
        self.decoder = Decoder()
        weakref.finalize(self, self.decoder.close)
        self._extractor = Extractor(settings)
        transcriber = load_transcriber(settings.asr, settings.asr_model, settings.language)
        self._extractor.load()
        self.words = words_for(self.model, settings)
        self.listener = Listener(self.model, self._extractor, transcriber)

    def score(self, audio: Source | np.ndarray, sample_rate: int | None = None) -> CallResult:
        """Scores a path or URL, a file's bytes, or an array of samples with its `sample_rate`."""
        if isinstance(audio, np.ndarray):
            if sample_rate is None:
                raise UsageError("an array of samples needs its sample_rate")
            return self.score_calls([Call(from_array(audio, sample_rate))])[0]
        with decode_source(audio, self.decoder) as decoded:
            return self.score_calls([Call(decoded)])[0]

    def score_calls(self, calls: Sequence[Call]) -> list[CallResult]:
        """One result for each call. It does not depend on the others, which only fill the batches."""
        return [self.finish(heard) for heard in self.listen(calls)]

    def listen(self, calls: Sequence[Call]) -> list[Heard]:
        """Step 1, which may be given a portion of a call."""
        return self.listener(calls, self.options.language)

    def attribute(self, heard: Heard) -> Attributed:
        """Step 2."""
        return attribute(heard, self.options.customer_channel)

    def finish(self, heard: Heard) -> CallResult:
        """Steps 2 to 4, which need the whole call."""
        # Threads take turns, or each would load the name tagger. This is mostly Python anyway.
        with self._finishing:
            return self._finish(heard)

    def _finish(self, heard: Heard) -> CallResult:
        who = self.attribute(heard)
        voices = [trace.voice for trace in heard.traces]
        segments = judge(who.segments, voices, self.model, self._extractor, self.options, heard.language)
        as_released = self.model.words is None
        segments = weigh_words(segments, self.words, heard.language, keep_verdicts=as_released)
        segments, reasons = self._explain(segments, heard.language)
        return conclude(
            heard, replace(who, segments=segments), self.options.transcripts, reasons, as_released
        )
