"""Reads the voice out of calls in batches of bounded length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ray_ser.asr.transcriber import Utterance
from ray_ser.audio.segmenter import Span
from ray_ser.scoring.survey import Survey

PASSAGE_S = 240
SAMPLE_S, SAMPLED_CHANNELS = 36, 2
BATCH_S = 360
BATCH_CUTS = 400

Passage = Sequence[Span]
"""A run of one channel's spans."""


@dataclass(frozen=True)
class Cut:
    call: int
    channel: int
    heard_speech: bool
    utterance: Utterance = field(repr=False)
    borrowed: bool = False
    """Part of another portion, and here only so that both choose the same language."""


def batches_of_cuts(surveys: Sequence[Survey], transcribed: bool = True) -> Iterator[list[Cut]]:
    """A batch never divides a passage or a call's sample, so no recording changes another's words."""
    batch: list[Cut] = []
    for index, survey in enumerate(surveys):
        for cuts in _portion(index, survey, transcribed):
            batch += cuts
            if len(batch) >= BATCH_CUTS or sum(cut.utterance.duration_s for cut in batch) >= BATCH_S:
                yield batch
                batch = []
    if batch:
        yield batch


def _portion(index: int, survey: Survey, transcribed: bool) -> Iterator[list[Cut]]:
    """The call's sample, which is the first portion's, and then this portion's other passages."""

    def cuts(passage: Passage, sample: bool = False, borrowed: bool = False) -> Iterator[Cut]:
        for span in passage:
            waveform = survey.audio.read(span.channel, span.start, span.stop)
            utterance = Utterance((index, passage[0]), span.start_s, waveform, survey.language, sample)
            yield Cut(index, span.channel, span.heard_speech, utterance, borrowed)

    portion = survey.call.portion
    samples, others = _passages(survey.spans)
    if portion.number == 0 or (transcribed and survey.language.code is None):
        yield [cut for passage in samples for cut in cuts(passage, True, portion.number > 0)]
    loads = [0.0] * portion.of
    for passage in others:
        lightest = loads.index(min(loads))
        loads[lightest] += _seconds(passage)
        if lightest == portion.number:
            yield list(cuts(passage))


def _passages(channels: Sequence[Passage]) -> tuple[list[Passage], list[Passage]]:
    """The sample is the middle of the busiest channels' voice, since a call may open with a recorded menu."""
    samples: list[Passage] = []
    others: list[Passage] = []
    for rank, spans in enumerate(sorted(channels, key=_seconds, reverse=True)):
        first = last = 0
        if spans and rank < SAMPLED_CHANNELS:
            ends_s = np.cumsum([span.duration_s for span in spans])
            first, last = np.searchsorted(ends_s, (ends_s[-1] + np.array([-1, 1]) * SAMPLE_S) / 2) + (0, 1)
            samples.append(spans[first:last])
        others += (*_runs(spans[:first]), *_runs(spans[last:]))
    return samples, others


def _runs(spans: Passage) -> Iterator[Passage]:
    first, length_s = 0, 0.0
    for last, span in enumerate(spans, 1):
        length_s += span.duration_s
        if length_s >= PASSAGE_S or last == len(spans):
            yield spans[first:last]
            first, length_s = last, 0.0


def _seconds(spans: Passage) -> float:
    return sum(span.duration_s for span in spans)
