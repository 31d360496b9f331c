"""Step 1: from audio to a small trace of each segment. No later step touches the audio."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from ray_ser.asr.transcriber import Transcriber
from ray_ser.audio.level import rms
from ray_ser.audio.voice import VoiceDetector
from ray_ser.features.extractor import Extractor, Features
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import NOT_A_VOICE, SPEECH
from ray_ser.records import Segment, Word
from ray_ser.scoring import first_stage
from ray_ser.scoring.by_speaker import Speakers, by_speaker
from ray_ser.scoring.call import Call, Heard, Trace
from ray_ser.scoring.heap import Heap
from ray_ser.scoring.passages import Cut, batches_of_cuts
from ray_ser.scoring.survey import Survey, survey


class Listener:
    def __init__(self, model: EmotionModel, extractor: Extractor, transcriber: Transcriber | None) -> None:
        self._model = model
        self._extractor = extractor
        self._transcriber = transcriber
        self._detector = VoiceDetector()
        self._heap = Heap()

    def __call__(self, calls: Sequence[Call], language: str | None = None) -> list[Heard]:
        """Calls share batches, but none changes what is heard in another."""
        surveys = [self.survey(call, language) for call in calls]
        traces: list[list[Trace]] = [[] for _ in calls]
        for index, trace, _ in self.stream(surveys):
            traces[index].append(trace)
        return [surveyed.heard(own) for surveyed, own in zip(surveys, traces, strict=True)]

    def survey(self, call: Call, language: str | None = None) -> Survey:
        return survey(call, self._detector, language)

    def stream(self, surveys: Sequence[Survey]) -> Iterator[tuple[int, Trace, Features]]:
        """Each stretch of voice, with its call's index and the acoustic features that its trace sums up."""
        calls = [Speakers(surveyed) for surveyed in surveys]
        for batch in batches_of_cuts(surveys, self._transcriber is not None):
            cuts, parts = zip(*by_speaker(batch, calls), strict=True)
            features = self._extractor.hear_all([cut.utterance.waveform for cut in cuts])
            hearing = self._model.hear(features)
            scores = first_stage.with_voice_detection(hearing.kind_logits, [cut.heard_speech for cut in cuts])
            spoken = first_stage.may_be_speech(scores)
            texts = self._transcribe(
                cuts, [one and self._reads(cut) for one, cut in zip(spoken, cuts, strict=True)]
            )
            kinds, voices = first_stage.settle(scores, texts), hearing.voices.cpu().numpy()
            for row, (cut, part) in enumerate(zip(cuts, parts, strict=True)):
                if kinds[row] != NOT_A_VOICE and not cut.borrowed:
                    segment = self._segment(cut, part.speaker, kinds[row] == SPEECH, texts[row])
                    yield cut.call, Trace(segment, voices[row].copy(), variant=part.variant), features[row]
            self._heap.tidy()

    def _reads(self, cut: Cut) -> bool:
        """Whether there is a transcriber for the cut's language, which a manifest may have named."""
        code = cut.utterance.language.code if cut.utterance.language else None
        return self._transcriber is not None and (code is None or self._transcriber.knows(code))

    def _transcribe(self, cuts: Sequence[Cut], wanted: Sequence[bool]) -> list[tuple[Word, ...]]:
        if self._transcriber is None:
            return [()] * len(cuts)
        texts = self._transcriber.transcribe(cut.utterance for cut in compress(cuts, wanted))
        return [next(texts) if is_wanted else () for is_wanted in wanted]

    def _segment(self, cut: Cut, speaker: int, is_speech: bool, words: tuple[Word, ...]) -> Segment:
        return Segment(
            channel=cut.channel,
            role="unknown",
            start_s=cut.utterance.start_s,
            end_s=cut.utterance.start_s + cut.utterance.duration_s,
            kind="speech" if is_speech else "vocal",
            loudness_db=float(20 * np.log10(rms(cut.utterance.waveform))),
            words=(words if is_speech else ()) if self._reads(cut) else None,
            speaker=speaker,
        )
