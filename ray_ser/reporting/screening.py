"""Cut clips in which no secret can be heard, whatever the tables hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ray_ser.errors import RecordingError
from ray_ser.records import SAMPLE_RATE, Audio, Segment, Waveform
from ray_ser.redaction import can_mask, masked_spans, redact
from ray_ser.reporting.turns import Row
from ray_ser.tables.reading import released_language

if TYPE_CHECKING:
    from ray_ser.scoring.scorer import Scorer

SHORTEST_AUDIBLE_S = 1.0
"""What must be left of a clip that is partly silenced."""


def spoken_language(output: str, call: Row) -> str | None:
    """Of a row of `recordings`. In one from 0.2.0, a `language` column can only be a manifest's."""
    is_released = call.get("roles_from") is None
    return released_language(output, call["settings_id"] or "") if is_released else call["language"]


@dataclass(frozen=True)
class Screened:
    audio: Audio
    masked: Sequence[Segment]
    """The whole call. Only what these cover has been checked."""

    def clip(self, channel: int, start_s: float, end_s: float) -> Waveform | None:
        """None if too little is left to judge a voice by."""
        first = round(start_s * SAMPLE_RATE)
        waveform = self.audio.read(channel, first, round(end_s * SAMPLE_RATE))
        checked = [(own.start_s, own.end_s) for own in self.masked if own.channel == channel]
        audible = np.zeros(len(waveform), bool)
        for spans, value in ((checked, True), (masked_spans(self.masked, channel), False)):
            for span in spans:
                start, stop = (max(0, round(seconds * SAMPLE_RATE) - first) for seconds in span)
                audible[start:stop] = value
        enough = audible.sum() >= max(1, min(SHORTEST_AUDIBLE_S * SAMPLE_RATE, 0.9 * len(audible)))
        return waveform * audible if enough else None


class Screener:
    def __call__(self, audio: Audio, stored: Sequence[Segment], language: str | None) -> Screened:
        """A call that was stored without its words is transcribed again."""
        masked = None
        if can_mask(language) and any(segment.words is None for segment in stored):
            from ray_ser.scoring.call import Call

            (result,) = self._scorer.score_calls([Call(audio, language=language)])
            masked, language = result.segments, result.language
        if not can_mask(language):
            raise RecordingError("score", "language_unsupported", f"secrets cannot be masked in {language!r}")
        return Screened(audio, redact(stored, language) if masked is None else masked)

    @cached_property
    def _scorer(self) -> Scorer:
        from ray_ser.scoring.scorer import Scorer

        return Scorer()
