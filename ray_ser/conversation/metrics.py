"""One row of figures per call. docs/metrics.md defines each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ray_ser.conversation import mood, turns
from ray_ser.records import AudioInfo, Role, Segment


@dataclass(frozen=True)
class CallMetrics:
    """None means that the recording cannot tell, as with overlap in a mono mix."""

    emotion: str | None = None
    escalation: float | None = None
    worst_moment_s: float | None = None
    sentiment: float | None = None
    sentiment_q1: float | None = None
    sentiment_q2: float | None = None
    sentiment_q3: float | None = None
    sentiment_q4: float | None = None
    sentiment_change: float | None = None
    talk_s: float | None = None
    customer_talk_s: float | None = None
    agent_talk_s: float | None = None
    customer_wpm: float | None = None
    agent_wpm: float | None = None
    silence_s: float | None = None
    longest_silence_s: float | None = None
    overlap_s: float | None = None
    interruptions: int | None = None
    customer_interruptions: int | None = None
    agent_interruptions: int | None = None
    loudness_db: float | None = None
    customer_loudness_db: float | None = None
    agent_loudness_db: float | None = None
    customer_share: Mapping[str, float] = field(default_factory=dict)
    """By label; empty where no customer's voice was scored."""


@dataclass(frozen=True)
class _Speaker:
    talk_s: float | None = None
    wpm: float | None = None
    interruptions: int | None = None
    loudness_db: float | None = None


def measure(segments: Sequence[Segment], info: AudioInfo) -> CallMetrics:
    """Sum up one call. Emotion figures are the customer's, or everyone's where roles are unknown."""
    roles_known = any(segment.role != "unknown" for segment in segments)
    # In a mix, a voice without a role may be the customer's own, changed by shouting.
    channels = {one.channel for one in segments if one.role == "customer" or not roles_known}
    scored = mood.moments(one for one in segments if one.role != "agent" and one.channel in channels)
    shares = mood.shares(scored)
    escalation, worst_moment_s = mood.escalation(scored)
    quarters = [
        mood.sentiment(scored, q * info.duration_s / 4, (q + 1) * info.duration_s / 4) for q in range(4)
    ]
    heard = [quarter for quarter in quarters if quarter is not None]

    # In a mix, two voices at once look like one.
    mixed = len({one.channel for one in segments}) == 1 and len({one.speaker for one in segments}) > 1
    separate = len(info.distinct_channels) > 1 and not mixed
    cuts = turns.interruptions(segments) if separate else None
    silences = turns.silences(segments, info.duration_s)
    customer = _speaker("customer", segments, cuts) if roles_known else _Speaker()
    agent = _speaker("agent", segments, cuts) if roles_known else _Speaker()
    return CallMetrics(
        emotion=max(shares, key=lambda label: shares[label], default=None),
        escalation=escalation,
        worst_moment_s=worst_moment_s,
        sentiment=mood.sentiment(scored),
        sentiment_q1=quarters[0],
        sentiment_q2=quarters[1],
        sentiment_q3=quarters[2],
        sentiment_q4=quarters[3],
        sentiment_change=heard[-1] - heard[0] if len(heard) > 1 else None,
        talk_s=turns.talk_time(segments),
        customer_talk_s=customer.talk_s,
        agent_talk_s=agent.talk_s,
        customer_wpm=customer.wpm,
        agent_wpm=agent.wpm,
        silence_s=sum(silences),
        longest_silence_s=max(silences),
        overlap_s=turns.overlap(segments) if separate else None,
        interruptions=None if cuts is None else len(cuts),
        customer_interruptions=customer.interruptions,
        agent_interruptions=agent.interruptions,
        loudness_db=_loudness_db(segments),
        customer_loudness_db=customer.loudness_db,
        agent_loudness_db=agent.loudness_db,
        customer_share=shares if roles_known else {},
    )


def _speaker(role: Role, segments: Sequence[Segment], cuts: Sequence[turns.Turn] | None) -> _Speaker:
    own = [segment for segment in segments if segment.role == role]
    return _Speaker(
        talk_s=turns.talk_time(own),
        wpm=_words_per_minute(own),
        interruptions=None if cuts is None else sum(turn.role == role for turn in cuts),
        loudness_db=_loudness_db(own),
    )


def _words_per_minute(segments: Sequence[Segment]) -> float | None:
    spoken = [segment for segment in segments if segment.kind == "speech" and segment.words]
    seconds = sum(segment.duration_s for segment in spoken)
    return 60 * sum(len(segment.words or ()) for segment in spoken) / seconds if seconds else None


def _loudness_db(segments: Sequence[Segment]) -> float | None:
    """The RMS level of the segments laid end to end."""
    energy = sum(segment.duration_s * 10 ** (segment.loudness_db / 10) for segment in segments)
    return 10 * math.log10(energy / sum(segment.duration_s for segment in segments)) if energy else None
