"""Turns shards of labelled examples into stored features, once per input and settings."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from ray_ser.asr.choice import load_transcriber
from ray_ser.asr.transcriber import Transcriber, Utterance
from ray_ser.audio.arrays import from_array
from ray_ser.audio.augment import augment, change_speed, random_cut
from ray_ser.audio.non_voice import non_voice
from ray_ser.audio.segmenter import find_spans
from ray_ser.audio.telephone import telephone
from ray_ser.audio.voice import VoiceDetector
from ray_ser.datasets.labelled import read_examples
from ray_ser.features.extractor import Extractor, Features
from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.features.text import written_words
from ray_ser.records import NO_VOICE, SAMPLE_RATE, Example, Waveform, Word
from ray_ser.storage.filesystem import exists, read_bytes, write_bytes
from ray_ser.training.feature_files import write_features
from ray_ser.training.feature_plan import CLEAN, LINE, NON_VOICE_ROWS, ShardPlan

LONGEST_CLIP_SAMPLES = 30 * SAMPLE_RATE


@dataclass(frozen=True)
class _Clip:
    example: Example
    voice: slice
    """Where the segmenter finds voice. Features come from there, as they do in scoring."""


class ShardExtractor:
    def __init__(self, settings: FeatureSettings) -> None:
        self._settings = settings
        self._extractor = Extractor(settings)
        self._detector = VoiceDetector()

    def __call__(self, plan: ShardPlan) -> None:
        clips = [self._locate(example) for example in _examples(plan)]
        texts = self._texts(clips, plan.transcripts)
        read = self._extractor.read([Features()] * len(clips), texts)
        for file in plan.files:
            features = [
                replace(text, acoustic=self._hear(clip, file.copy))
                for clip, text in zip(clips, read, strict=True)
            ]
            write_features(file.location, [clip.example for clip in clips], texts, features)

    def _locate(self, example: Example) -> _Clip:
        if example.waveform is None:
            return _Clip(example, slice(0))
        spans = find_spans(from_array(example.waveform, SAMPLE_RATE), 0, self._detector)
        spans = [span for span in spans if span.heard_speech] or spans
        start, stop = (spans[0].start, spans[-1].stop) if spans else (0, len(example.waveform))
        return _Clip(example, slice(start, min(stop, start + LONGEST_CLIP_SAMPLES)))

    def _hear(self, clip: _Clip, copy: str) -> np.ndarray | None:
        waveform, voice = clip.example.waveform, clip.voice
        if waveform is None:
            return None
        if copy == CLEAN:
            heard = waveform[voice]
        elif copy == LINE:
            heard = telephone(waveform[voice])
        else:
            rng = np.random.default_rng([zlib.crc32(waveform.tobytes()), zlib.crc32(copy.encode())])
            cut = waveform[random_cut(voice.start, voice.stop, rng)]
            heard = augment(change_speed(cut, rng), rng)
        return self._extractor.hear(heard).acoustic

    def _texts(self, clips: Sequence[_Clip], stored_at: str | None) -> list[tuple[Word, ...]]:
        """The given text where there is one, else a transcript that every copy and recipe reuses."""
        texts = [written_words(clip.example.text or "") for clip in clips]
        unread = {
            index: clip.example.waveform[clip.voice]
            for index, clip in enumerate(clips)
            if clip.example.waveform is not None
            and not clip.example.text
            and clip.example.kind == "speech"
            and clip.example.label != NO_VOICE
        }
        if stored_at and unread:
            if not exists(stored_at):
                write_bytes(stored_at, json.dumps(self._transcribe(list(unread.values()))).encode())
            for index, words in zip(unread, json.loads(read_bytes(stored_at)), strict=True):
                texts[index] = tuple(Word(*word) for word in words)
        return texts

    def _transcribe(self, waveforms: Sequence[Waveform]) -> list[list[tuple[object, ...]]]:
        utterances = (Utterance((index, 0), 0, waveform) for index, waveform in enumerate(waveforms))
        return [list(map(astuple, words)) for words in self._transcriber.transcribe(utterances)]

    @cached_property
    def _transcriber(self) -> Transcriber:
        transcriber = load_transcriber(self._settings.asr, self._settings.asr_model, self._settings.language)
        assert transcriber
        return transcriber


def _examples(plan: ShardPlan) -> list[Example]:
    if not isinstance(plan.shard, int):
        return list(read_examples(plan.shard))
    rng = np.random.default_rng(plan.shard)
    return [
        Example(f"{NO_VOICE} {plan.shard}.{row}", NO_VOICE, non_voice(rng)) for row in range(NON_VOICE_ROWS)
    ]
