"""Cuts one channel into stretches of voice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import percentile_filter, uniform_filter1d

from ray_ser.audio.voice import FRAME_S, FRAME_SAMPLES, Activity
from ray_ser.records import SAMPLE_RATE, Audio


def _frames(seconds: float) -> int:
    return round(seconds / FRAME_S)


SPEECH_ON, SPEECH_OFF = 0.5, 0.3
PAUSE = _frames(0.5)
MARGIN = _frames(0.1)
SHORTEST = _frames(0.12)
LONGEST = _frames(12)

# Silero misses many laughs, sobs and screams, so a short sound well above the line's noise counts too.
BURST_ABOVE_FLOOR_DB, BURST_EDGE_ABOVE_FLOOR_DB = 18, 10
BURST_BELOW_SPEECH_DB = 10
QUIETEST_BURST_DB = -50
SHORTEST_BURST, LONGEST_BURST = _frames(0.19), _frames(6)
FLOOR_SPAN = _frames(20)

Run = tuple[int, int]


@dataclass(frozen=True)
class Span:
    """A candidate for a segment, in samples at SAMPLE_RATE."""

    channel: int
    start: int
    stop: int
    heard_speech: bool
    """False for a burst that only its level gave away."""

    @property
    def start_s(self) -> float:
        return self.start / SAMPLE_RATE

    @property
    def duration_s(self) -> float:
        return (self.stop - self.start) / SAMPLE_RATE


def find_spans(audio: Audio, channel: int, detector: Callable[[Audio, int], Activity]) -> list[Span]:
    """The channel's candidates, in order and without overlap."""
    activity = detector(audio, channel)
    speech = [
        (first, last)
        for first, last in _runs(activity.speech >= SPEECH_OFF, activity.speech >= SPEECH_ON)
        if last - first >= SHORTEST
    ]
    runs = sorted([(run, True) for run in speech] + [(run, False) for run in _bursts(activity, speech)])
    return [
        Span(channel, first * FRAME_SAMPLES, min(last * FRAME_SAMPLES, audio.samples), heard_speech)
        for (start, stop), heard_speech in runs
        for first, last in _split(max(0, start - MARGIN), stop + MARGIN, activity)
    ]


def _runs(active: np.ndarray, certain: np.ndarray) -> list[Run]:
    """Runs of active frames that hold a certain one, joined across gaps shorter than a pause."""
    runs: list[Run] = []
    for first, last in np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2).tolist():
        if not certain[first:last].any():
            continue
        if runs and first - runs[-1][1] < PAUSE:
            first = runs.pop()[0]
        runs.append((first, last))
    return runs


def _bursts(activity: Activity, speech: list[Run]) -> Iterator[Run]:
    level_db = activity.level_db
    if not len(level_db):
        return
    spoken = np.zeros(len(level_db), bool)
    for first, last in speech:
        spoken[max(0, first - 2 * MARGIN) : last + 2 * MARGIN] = True
    floor_db = percentile_filter(level_db, 5, min(FLOOR_SPAN, len(level_db)))
    # Breaths, keys and the other side's echo lie far below the speaker's own voice.
    voice_db = np.median(level_db[activity.speech >= SPEECH_ON]) if speech else -np.inf
    least_db = max(QUIETEST_BURST_DB, voice_db - BURST_BELOW_SPEECH_DB)
    loud = level_db > np.maximum(floor_db + BURST_ABOVE_FLOOR_DB, least_db)
    audible = level_db > np.maximum(floor_db + BURST_EDGE_ABOVE_FLOOR_DB, least_db - 10)
    for first, last in _runs(audible, loud):
        if SHORTEST_BURST <= last - first <= LONGEST_BURST and not spoken[first:last].any():
            yield first, last


def _split(first: int, last: int, activity: Activity) -> Iterator[Run]:
    """Cuts long speech where it is quietest, leaving no piece shorter than a quarter of the limit."""
    while last - first > LONGEST:
        choices = slice(first + LONGEST // 4, min(first + LONGEST, last - LONGEST // 4))
        voice = uniform_filter1d(activity.level_db[choices] + 20 * activity.speech[choices], 5)
        cut = choices.start + int(voice.argmin())
        yield first, cut
        first = cut
    yield first, last
