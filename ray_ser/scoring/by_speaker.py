"""Divides cuts by speaker before they are heard, so that each part gets its own emotion and words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ray_ser.records import SAMPLE_RATE
from ray_ser.scoring.passages import Cut
from ray_ser.scoring.survey import Survey
from ray_ser.speakers.diarise import Part, diarise


class Speakers:
    """Found over the whole call, so every portion of it finds the same."""

    def __init__(self, survey: Survey) -> None:
        spoken = sum(any(span.heard_speech for span in spans) for spans in survey.spans)
        mixed = spoken == 1 and survey.call.role is None
        self._parts = {
            (span.channel, span.start_s): parts
            for spans in survey.spans
            for span, parts in diarise(survey.audio, spans, mixed).items()
        }

    def divide(self, cut: Cut) -> Iterator[tuple[Cut, Part]]:
        whole = cut.utterance
        for part in self._parts[cut.channel, whole.start_s]:
            own = replace(
                whole,
                voice=(whole.voice, part.read_with),
                start_s=whole.start_s + part.start / SAMPLE_RATE,
                waveform=whole.waveform[part.start : part.stop],
            )
            yield replace(cut, utterance=own), part


def by_speaker(cuts: Sequence[Cut], calls: Sequence[Speakers]) -> Iterator[tuple[Cut, Part]]:
    """Within a passage each speaker's cuts come together, to share the transcriber's windows."""
    for _, passage in groupby(cuts, lambda cut: cut.utterance.voice):
        divided = [one for cut in passage for one in calls[cut.call].divide(cut)]
        yield from sorted(divided, key=lambda one: one[1].read_with)
