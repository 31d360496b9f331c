"""What goes into the scorer and what comes out."""

from dataclasses import dataclass

from ray_ser.config import Side
from ray_ser.records import Audio, AudioInfo, Segment
from ray_ser.scoring.metrics import CallMetrics


@dataclass(frozen=True)
class Call:
    audio: Audio
    customer_channel: Side | None = None
    """Overrides the scorer's option, for a manifest that names the side row by row."""


@dataclass(frozen=True)
class CallResult:
    info: AudioInfo
    segments: tuple[Segment, ...]
    """In order of start time, with transcripts already masked or dropped as the options say."""
    metrics: CallMetrics
