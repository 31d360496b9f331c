"""Who spoke when: talk, silence, overlap and interruptions, from segment times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ray_ser.records import Role, Segment

Span = tuple[float, float]

TURN_PAUSE_S = 0.5
"""A shorter pause does not end a turn."""
MIN_OVERLAP_S = 0.5
"""Segments are padded, so those of a prompt reply overlap by about 0.2 s."""
MIN_INTERRUPTION_S = 1.0
ACKNOWLEDGEMENTS = frozenset(
    {"ah", "alright", "hmm", "huh", "mhm", "mm", "mm-hmm", "oh", "ok", "okay", "right", "sure", "uh"}
    | {"uh-huh", "um", "yeah", "yep", "yes"}
)


@dataclass
class Turn:
    speaker: int
    role: Role
    start_s: float
    end_s: float
    only_acknowledges: bool


def voiced(segments: Iterable[Segment]) -> list[Span]:
    """The disjoint spans in which any of the segments sounds."""
    spans: list[Span] = []
    for start, end in sorted((segment.start_s, segment.end_s) for segment in segments):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def talk_time(segments: Iterable[Segment]) -> float:
    return float(sum(end - start for start, end in voiced(segments)))


def silences(segments: Iterable[Segment], duration_s: float) -> list[float]:
    """The length of each stretch without voice, the first and the last included."""
    spans = [(0.0, 0.0), *voiced(segments), (duration_s, duration_s)]
    return [max(0.0, after[0] - before[1]) for before, after in pairwise(spans)]


def overlap(segments: Iterable[Segment]) -> float:
    """Seconds in which two or more people speak."""
    by_speaker: dict[int, list[Segment]] = {}
    for segment in segments:
        by_speaker.setdefault(segment.speaker, []).append(segment)
    spans = [span for own in by_speaker.values() for span in voiced(own)]
    edges = sorted([(start, 1) for start, _ in spans] + [(end, -1) for _, end in spans])
    total, voices = 0.0, 0
    for (time, step), (next_time, _) in pairwise(edges):
        voices += step
        if voices > 1:
            total += next_time - time
    return total


def interruptions(segments: Sequence[Segment]) -> list[Turn]:
    """The turns that cut into another speaker's turn."""
    found = []
    latest: dict[int, Turn] = {}
    for turn in _turns(segments):
        if turn.only_acknowledges or turn.end_s - turn.start_s < MIN_INTERRUPTION_S:
            continue
        if any(_cuts_into(turn, other) for other in latest.values()):
            found.append(turn)
        latest[turn.speaker] = turn
    return found


def _cuts_into(turn: Turn, other: Turn) -> bool:
    # Two people who start together have collided; neither had the floor.
    had_floor = turn.start_s - other.start_s >= MIN_OVERLAP_S
    return had_floor and other.end_s - turn.start_s >= MIN_OVERLAP_S


def _turns(segments: Sequence[Segment]) -> list[Turn]:
    turns = []
    latest: dict[int, Turn] = {}
    for segment in sorted(segments, key=lambda segment: segment.start_s):
        if segment.kind != "speech":
            continue
        turn = latest.get(segment.speaker)
        if turn is None or segment.start_s - turn.end_s >= TURN_PAUSE_S:
            turn = Turn(segment.speaker, segment.role, segment.start_s, segment.end_s, True)
            latest[segment.speaker] = turn
            turns.append(turn)
        turn.end_s = max(turn.end_s, segment.end_s)
        turn.only_acknowledges &= _acknowledges(segment)
    return turns


def _acknowledges(segment: Segment) -> bool:
    words = [word.text.lower().strip(".,!?") for word in segment.words or ()]
    return bool(words) and ACKNOWLEDGEMENTS.issuperset(words)
