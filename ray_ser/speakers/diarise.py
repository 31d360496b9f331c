"""Divides one channel's spans where the speaker changes, and says who speaks in each part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from ray_ser.audio.segmenter import Span
from ray_ser.records import SAMPLE_RATE, Audio, Variant
from ray_ser.speakers import sameness
from ray_ser.speakers.clustering import Clusters, cluster
from ray_ser.speakers.groups import centres
from ray_ser.speakers.prints import SLICE_SAMPLES, Prints, voice_prints

SHORTEST_SLICES = 3
SIDE_SLICES = 11
"""A span of one side has one speaker, whom so much of it shows."""
QUIET_SAMPLES = SAMPLE_RATE // 25


@dataclass(frozen=True)
class Part:
    """In samples from the start of its span."""

    start: int
    stop: int
    speaker: int = 0
    """Within the channel."""
    variant: Variant = Variant()

    @property
    def read_with(self) -> int:
        """Voices that may yet prove one person's are transcribed together, so that no sentence is torn."""
        return 0 if self.variant.one_person >= sameness.LEAST_ODDS - sameness.WORDS_ODDS else self.speaker


def diarise(audio: Audio, spans: Sequence[Span], mixed: bool) -> dict[Span, list[Part]]:
    """`spans` are all of one channel's. It is `mixed` if it may hold both sides of the call."""
    parts = {span: [Part(0, span.stop - span.start)] for span in spans}
    speech = [span for span in spans if span.heard_speech]
    if len(speech) < (1 if mixed else 2):
        return parts
    prints = _prints(audio, speech if mixed else [_middle(span) for span in speech])
    speakers, variants, one_person = cluster(prints, mixed, sameness.shipped())
    for span, first, length in zip(speech, *prints.extents, strict=True):
        own = slice(first, first + length)
        parts[span] = _divide(audio, span, Clusters(speakers[own], variants[own], one_person))

    # A laugh or a sob is too unlike speech to found a speaker, so it goes to the nearest.
    if (bursts := [span for span in spans if not span.heard_speech]) and speakers.max():
        sounds = _prints(audio, bursts)
        likeness = np.add.reduceat(sounds.vectors, sounds.extents[0]) @ centres(prints.vectors, speakers).T
        for span, speaker in zip(bursts, likeness.argmax(1).tolist(), strict=True):
            variant = Variant(_commonest(variants[speakers == speaker]), one_person)
            parts[span] = [Part(0, span.stop - span.start, speaker, variant)]
    return parts


def _prints(audio: Audio, spans: Sequence[Span]) -> Prints:
    return voice_prints(audio.read(span.channel, span.start, span.stop) for span in spans)


def _middle(span: Span) -> Span:
    spare = max(0, span.stop - span.start - SIDE_SLICES * SLICE_SAMPLES)
    return replace(span, start=span.start + spare - spare // 2, stop=span.stop - spare // 2)


def _divide(audio: Audio, span: Span, clusters: Clusters) -> list[Part]:
    """A run too short to hold a word joins the one before it, or else the one after."""
    speakers, variants, one_person = clusters
    runs = pairwise([0, *(np.flatnonzero(np.diff(speakers)) + 1).tolist(), len(speakers)])
    firsts = [first for first, last in runs if last - first >= SHORTEST_SLICES]
    changes = [first for earlier, first in pairwise(firsts) if speakers[first] != speakers[earlier]]
    cuts = [
        0,
        *(_quietest(audio, span, change * SLICE_SAMPLES) for change in changes),
        span.stop - span.start,
    ]
    return [
        Part(
            start,
            stop,
            _commonest(speakers[first:last]),
            Variant(_commonest(variants[first:last]), one_person),
        )
        for (start, stop), (first, last) in zip(
            pairwise(cuts), pairwise([0, *changes, len(speakers)]), strict=True
        )
    ]


def _quietest(audio: Audio, span: Span, near: int) -> int:
    """The best place for a cut within a slice of `near`, so that no word is cut in two."""
    first = near - SLICE_SAMPLES
    waveform = audio.read(span.channel, span.start + first, span.start + near + SLICE_SAMPLES)
    return first + int(uniform_filter1d(waveform**2, QUIET_SAMPLES).argmin())


def _commonest(labels: np.ndarray) -> int:
    return int(np.bincount(labels).argmax())
