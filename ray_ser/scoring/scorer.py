"""Scores decoded calls in this process."""

import os
import weakref
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import torch

from ray_ser.asr.choice import load_transcriber
from ray_ser.audio.decode import Decoder
from ray_ser.audio.level import rms
from ray_ser.audio.voice import VoiceDetector
from ray_ser.config import ScoreOptions
from ray_ser.features.extractor import Extractor, Features
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import NOT_A_VOICE, SPEECH
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.records import VOCAL_EVENTS, Role, Segment, Word
from ray_ser.scoring import first_stage
from ray_ser.scoring.call import Call, CallResult, Heard, conclude
from ray_ser.scoring.passages import Cut, batches_of_cuts
from ray_ser.scoring.setup import scoring_settings
from ray_ser.scoring.sources import Source, open_source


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
        self.options = options or ScoreOptions()
        self.model = EmotionModel.load(None if model is None else os.fspath(model)).to(
            Arithmetic.fastest().device
        )
        self.model_id, self.labels = self.model.card.model_id, self.model.card.labels
        settings = scoring_settings(self.model.card, self.options)
        self.decoder = Decoder()
        weakref.finalize(self, self.decoder.close)
        self._detector = VoiceDetector()
        self._extractor = Extractor(settings)
        self._transcriber = load_transcriber(settings.asr, settings.asr_model, settings.language)
        self._extractor.load()

    def score(self, audio: Source, sample_rate: int | None = None) -> CallResult:
        """Scores a path or URL, a file's bytes, or an array of samples with its `sample_rate`."""
        with open_source(audio, sample_rate, self.decoder) as decoded:
            return self.score_calls([Call(decoded)])[0]

    def score_calls(self, calls: Sequence[Call]) -> list[CallResult]:
        """One result for each call. It does not depend on the others, which only fill the batches."""
        return [conclude(heard.info, heard.segments, self.options.transcripts) for heard in self.hear(calls)]

    def hear(self, calls: Sequence[Call]) -> list[Heard]:
        heard = [Heard(call.audio.info, []) for call in calls]
        for call, segment, _ in self.segments(calls):
            heard[call].segments.append(segment)
        return heard

    def segments(self, calls: Sequence[Call]) -> Iterator[tuple[int, Segment, Features]]:
        """Each stretch of voice with its call's index and its features, before any masking."""
        for cuts in batches_of_cuts(calls, self._detector):
            features = [self._extractor.hear(cut.utterance.waveform) for cut in cuts]
            outputs = self.model.outputs(features)
            scores = first_stage.with_voice_detection(outputs.kind_logits, [cut.heard_speech for cut in cuts])
            texts = self._transcribe(cuts, first_stage.may_be_speech(scores))
            kinds = first_stage.settle(scores, texts)
            texts = [words if kind == SPEECH else () for words, kind in zip(texts, kinds, strict=True)]
            if self.model.card.piece_width or outputs.kind_logits is not None:
                outputs = self.model.outputs(self._extractor.read(features, texts), kinds)
            verdicts = self.model.judge(outputs, self.options.prior, self.options.decision)
            for row, cut in enumerate(cuts):
                if kinds[row] == NOT_A_VOICE:
                    continue
                role = self._role(calls[cut.call], cut.channel)
                judged = role != "agent" or self.options.score_agents
                # A cry or a laugh names an emotion as well as the label does.
                event = VOCAL_EVENTS.get(verdicts[row].emotion, "other") if judged else None
                segment = Segment(
                    channel=cut.channel,
                    role=role,
                    start_s=cut.utterance.start_s,
                    end_s=cut.utterance.start_s + cut.utterance.duration_s,
                    kind="speech" if kinds[row] == SPEECH else "vocal",
                    vocal_event=None if kinds[row] == SPEECH else event,
                    loudness_db=float(20 * np.log10(rms(cut.utterance.waveform))),
                    words=texts[row] if self._transcriber else None,
                    verdict=verdicts[row] if judged else None,
                )
                yield cut.call, segment, features[row]

    def _transcribe(self, cuts: Sequence[Cut], wanted: Sequence[bool]) -> list[tuple[Word, ...]]:
        if self._transcriber is None:
            return [()] * len(cuts)
        texts = self._transcriber.transcribe(cut.utterance for cut in compress(cuts, wanted))
        return [next(texts) if is_wanted else () for is_wanted in wanted]

    def _role(self, call: Call, channel: int) -> Role:
        side = call.customer_channel or self.options.customer_channel
        # One channel, or two that are the same, holds both voices.
        if side is None or channel > 1 or call.audio.info.distinct_channels[:2] != (0, 1):
            return "unknown"
        return "customer" if channel == ("left", "right").index(side) else "agent"
