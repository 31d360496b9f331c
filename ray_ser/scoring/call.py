"""What goes into the scorer and what comes out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ray_ser.config import Side, Transcripts
from ray_ser.conversation.metrics import CallMetrics, measure
from ray_ser.records import Audio, AudioInfo, Segment
from ray_ser.redaction import redact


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


@dataclass(frozen=True)
class CallResult:
    info: AudioInfo
    segments: tuple[Segment, ...]
    """In order of start time, with transcripts already masked or dropped as the options say."""
    metrics: CallMetrics


@dataclass(frozen=True)
class Heard:
    """The segments of a call, or of a portion of one. Nothing is masked yet, as that takes the whole call."""

    info: AudioInfo
    segments: list[Segment]


def conclude(info: AudioInfo, heard: Iterable[Segment], transcripts: Transcripts) -> CallResult:
    segments = sorted(heard, key=lambda segment: (segment.start_s, segment.channel))
    metrics = measure(segments, info)
    if transcripts == "redacted":
        segments = redact(segments)
    elif transcripts == "none":
        segments = [replace(segment, words=None) for segment in segments]
    return CallResult(info, tuple(segments), metrics)
