"""How a call felt: emotion shares, sentiment and escalation, from segment verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ray_ser.records import Segment
from ray_ser.rules import COMPLAINT

POSITIVE = frozenset({"happy", "excited", "pleasure"})
NEGATIVE: Mapping[str, float] = {
    "angry": 1.0,
    "frustrated": 0.8,
    "disgust": 0.7,
    "fear": 0.6,
    "pain": 0.6,
    "disappointment": 0.5,
    "sad": 0.5,
}
"""Each negative label, and how much it speaks of a call that is getting out of hand."""

STRETCH_S = 15.0
PEAK_WEIGHT, ENDING_WEIGHT, OVERALL_WEIGHT = 0.7, 0.15, 0.15
RELIABLE_S = 2.0
"""The verdict on a shorter segment rests on too little to make it the worst moment on its own."""
VOICE_POWER, VOICE_DOUBT = 1.7, 6
"""The odds of a voice's heat are raised to the one and divided by the other. Every calm voice has a little
heat, which must not outweigh mild words."""
COMPLAINT_WEIGHTS = (0.75, 0.05, 0.05)
"""Of the most aggrieved turns: one clear complaint escalates a call, and so do three mild ones."""
CALM_TURNS = 5
"""Counted with a call's own, so that one report of a problem does not set the tone of a short call."""


@dataclass(frozen=True)
class Moment:
    """A scored segment, reduced to what the call's figures need."""

    start_s: float
    end_s: float
    emotion: str
    probabilities: Mapping[str, float]
    dissatisfaction: float | None
    grievance: float
    """The words' dissatisfaction. The voice adds to it only in a complaint."""

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def valence(self) -> float:
        return sum(p * polarity(label) for label, p in self.probabilities.items())

    @property
    def level(self) -> float:
        """Without a dissatisfaction, the verdict alone counts."""
        return heat(self.probabilities) if self.dissatisfaction is None else self.dissatisfaction


def heat(probabilities: Mapping[str, float]) -> float:
    return sum(p * NEGATIVE.get(label, 0.0) for label, p in probabilities.items())


def dissatisfaction(voice: Mapping[str, float], words: float = 0.0) -> float:
    """Either side raises it, and neither lowers it."""
    # Joy is mistaken for anger, so a voice that may be either counts for little.
    hot = min(1.0, max(0.0, heat(voice) - sum(p for label, p in voice.items() if label in POSITIVE)))
    upset, calm = hot**VOICE_POWER, VOICE_DOUBT * (1 - hot) ** VOICE_POWER
    return 1 - (1 - words) * calm / (upset + calm)


def polarity(label: str) -> int:
    """1 for a positive emotion, -1 for a negative one and 0 for any other label."""
    return (label in POSITIVE) - (label in NEGATIVE)


def moments(segments: Iterable[Segment]) -> list[Moment]:
    return [
        Moment(
            one.start_s,
            one.end_s,
            one.verdict.emotion,
            one.verdict.probabilities,
            one.dissatisfaction,
            (one.dissatisfaction or 0) if COMPLAINT in one.signals else one.grievance,
        )
        for one in sorted(segments, key=lambda segment: segment.start_s)
        if one.verdict is not None and one.duration_s > 0
    ]


def shares(scored: Sequence[Moment]) -> dict[str, float]:
    """The fraction of scored time under each of the model's labels."""
    total = sum(moment.duration_s for moment in scored)
    result = defaultdict(float, {label: 0.0 for moment in scored for label in moment.probabilities})
    for moment in scored:
        result[moment.emotion] += moment.duration_s
    return {label: seconds / total for label, seconds in result.items()}


def sentiment(scored: Sequence[Moment], start_s: float = 0.0, end_s: float = np.inf) -> float | None:
    """The mean valence of the scored time between two instants."""
    seconds = [max(0.0, min(end_s, moment.end_s) - max(start_s, moment.start_s)) for moment in scored]
    if not any(seconds):
        return None
    return float(np.clip(np.average([moment.valence for moment in scored], weights=seconds), -1, 1))


def escalation(scored: Sequence[Moment]) -> tuple[float | None, float | None]:
    """The escalation score, and the start of the worst moment."""
    if not scored:
        return None, None
    return max(_hottest_stretch(scored), _complaints(scored), key=lambda way: way[0])


def _complaints(scored: Sequence[Moment]) -> tuple[float, float | None]:
    """Strong words need not last to count. Mild ones count when they run through the call."""
    worst = sorted(scored, key=lambda one: -one.grievance)
    peak = sum(weight * one.grievance for weight, one in zip(COMPLAINT_WEIGHTS, worst, strict=False))
    tone = sum(one.grievance for one in scored) / (len(scored) + CALM_TURNS)
    return 1 - (1 - peak) * (1 - tone), worst[0].start_s


def _hottest_stretch(scored: Sequence[Moment]) -> tuple[float, float | None]:
    """A voice has to last: one loud turn is too often a false alarm."""
    seconds = np.array([moment.duration_s for moment in scored])
    levels = np.array([moment.level for moment in scored])
    # The clock counts scored voice only, so the other side's turns do not cool a stretch down.
    clock = np.concatenate([[0.0], np.cumsum(seconds)])
    heat_so_far = np.concatenate([[0.0], np.cumsum(levels * seconds)])

    # Heat is constant within a segment, so the hottest stretch starts or ends on a boundary.
    ends = np.concatenate([clock + STRETCH_S, clock])
    stretches = np.interp(ends, clock, heat_so_far) - np.interp(ends - STRETCH_S, clock, heat_so_far)
    peak, ending = stretches.max() / STRETCH_S, stretches[-1] / STRETCH_S
    score = PEAK_WEIGHT * peak + ENDING_WEIGHT * ending + OVERALL_WEIGHT * heat_so_far[-1] / clock[-1]

    end = ends[stretches.argmax()]
    inside = (clock[:-1] < end) & (clock[1:] > end - STRETCH_S)
    evidence = inside * levels * np.minimum(seconds, RELIABLE_S)
    worst_s = scored[int(evidence.argmax())].start_s if evidence.any() else None
    return float(np.clip(score, 0, 1)), worst_s
