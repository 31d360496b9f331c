"""What goes into the scorer, what listening leaves for the later steps, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ray_ser.config import Side
from ray_ser.conversation.metrics import CallMetrics
from ray_ser.records import Audio, AudioInfo, Role, RolesFrom, Segment, Variant


class Portion(NamedTuple):
    """Which of several workers' shares of a long call's voice."""

    number: int
    of: int


WHOLE = Portion(0, 1)


@dataclass(frozen=True)
class Call:
    audio: Audio
    customer_channel: Side | None = None
    """Overrides the scorer's option, for a manifest that names the side row by row."""
    portion: Portion = WHOLE
    language: str | None = None
    """Overrides the scorer's option too."""
    role: Role | None = None
    """Of the one person in a mono file, where a manifest says so."""


@dataclass(frozen=True)
class Trace:
    """All that is kept of a segment's audio: about a kilobyte, so that the longest call fits in memory."""

    segment: Segment
    """With unmasked words, and as yet no role or verdict. Its speaker counts within its channel."""
    voice: np.ndarray = field(repr=False)
    """The network's summary of the sound."""
    variant: Variant = Variant()


@dataclass(frozen=True)
class Heard:
    """A call, or a portion of one, after listening."""

    info: AudioInfo
    traces: list[Trace]
    """In order of start time."""
    customer_channel: Side | None = None
    role: Role | None = None
    language: str | None = None
    """None if no transcript is made and none was named."""
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.traces.sort(key=lambda trace: (trace.segment.start_s, trace.segment.channel))

    @staticmethod
    def joined(portions: Sequence[Heard]) -> Heard:
        return replace(portions[0], traces=[trace for portion in portions for trace in portion.traces])


@dataclass(frozen=True)
class CallResult:
    info: AudioInfo
    segments: tuple[Segment, ...]
    """In order of start time, with transcripts already masked or dropped as the options say."""
    metrics: CallMetrics
    language: str | None = None
    roles_from: RolesFrom = "unknown"
    reasons: tuple[str, ...] = ()
    """The customer's signals, the weightiest first."""
    warnings: tuple[str, ...] = ()
