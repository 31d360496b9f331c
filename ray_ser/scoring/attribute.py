"""Step 2: who speaks in each segment, and in which role."""

from dataclasses import dataclass, replace

from ray_ser.config import Side
from ray_ser.records import AudioInfo, Role, RolesFrom, Segment
from ray_ser.scoring.call import Heard


@dataclass(frozen=True)
class Attributed:
    segments: list[Segment]
    """One for each trace."""
    roles_from: RolesFrom
    warnings: tuple[str, ...] = ()


def attribute(heard: Heard, customer_channel: Side | None) -> Attributed:
    """The call's own side wins over `customer_channel`."""
    segments = [trace.segment for trace in heard.traces]
    channels = sorted({segment.channel for segment in segments})
    side = heard.customer_channel or customer_channel
    segments = [
        replace(one, speaker=channels.index(one.channel), role=_role(heard.info, one.channel, side))
        for one in segments
    ]
    return Attributed(segments, "given" if any(one.role != "unknown" for one in segments) else "unknown")


def _role(info: AudioInfo, channel: int, side: Side | None) -> Role:
    # One channel, or two that are the same, holds both voices.
    if side is None or channel > 1 or info.distinct_channels[:2] != (0, 1):
        return "unknown"
    return "customer" if channel == ("left", "right").index(side) else "agent"
