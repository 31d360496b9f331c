"""Step 2: number the call's speakers, and give each a role."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from ray_ser.config import Side
from ray_ser.conversation.dialogue import signs_of_one_person
from ray_ser.conversation.role_words import Evidence, weigh
from ray_ser.conversation.roles import are_two_sides, infer_roles, plain_role
from ray_ser.records import Role, RolesFrom, Segment
from ray_ser.scoring.call import Heard
from ray_ser.speakers.sameness import LEAST_ODDS, WORDS_ODDS

Party = Callable[[Segment], int]
"""Says whose words are weighed together."""
BY_CHANNEL, BY_SPEAKER = attrgetter("channel"), attrgetter("speaker")


@dataclass(frozen=True)
class Attributed:
    segments: list[Segment]
    """One for each trace."""
    roles_from: RolesFrom
    warnings: tuple[str, ...] = ()


def attribute(heard: Heard, customer_channel: Side | None) -> Attributed:
    """The call's own side wins over `customer_channel`, and a named side over the words."""
    segments = _speakers(heard)
    side, channels = heard.customer_channel or customer_channel, heard.info.distinct_channels
    if side and channels[:2] == (0, 1):
        customer = ("left", "right").index(side)
        return _given(heard, segments, {customer: "customer", 1 - customer: "agent"})
    if len({segment.channel for segment in segments if segment.kind == "speech"}) > 1:
        # Whoever takes over a side of the call takes over its role.
        segments = _inferred(heard, segments, BY_CHANNEL)
    else:
        segments = _inferred(heard, segments, BY_SPEAKER)
        if len({segment.speaker for segment in segments}) == 1:
            # Two voices that sound like one person are two after all, if they talk like the two sides.
            variants = [trace.variant.speaker for trace in heard.traces]
            if are_two_sides(_said(heard, apart := _numbered(heard, variants), BY_SPEAKER)):
                segments = _inferred(heard, apart, BY_SPEAKER)
    # A file that is said to hold one side may turn out to hold both.
    if heard.role and len(channels) == 1 and not _has_both_sides(segments):
        return _given(heard, segments, {channels[0]: heard.role})
    return Attributed(segments, "inferred" if any(one.role != "unknown" for one in segments) else "unknown")


def _speakers(heard: Heard) -> list[Segment]:
    """Voices of a mix that could be one person's are that, unless they talk to each other."""
    segments = _numbered(heard, [trace.segment.speaker for trace in heard.traces])
    odds = max((trace.variant.one_person for trace in heard.traces), default=-math.inf)
    odds += WORDS_ODDS * signs_of_one_person(segments)
    if odds < LEAST_ODDS or are_two_sides(_said(heard, segments, BY_SPEAKER)):
        return segments
    return _numbered(heard, [0] * len(segments))


def _numbered(heard: Heard, speakers: Sequence[int]) -> list[Segment]:
    """Listening tells speakers apart within each channel. They count by channel, then by who spoke first."""
    voices = [(trace.segment.channel, speaker) for trace, speaker in zip(heard.traces, speakers, strict=True)]
    order = sorted(dict.fromkeys(voices), key=lambda voice: voice[0])
    return [
        replace(trace.segment, speaker=order.index(voice))
        for trace, voice in zip(heard.traces, voices, strict=True)
    ]


def _given(heard: Heard, segments: Sequence[Segment], roles: dict[int, Role]) -> Attributed:
    said = _said(heard, segments, BY_CHANNEL)
    warnings = [f"silent_{role}" for channel, role in roles.items() if channel not in said]
    sides = {channel: said[channel] for channel in roles if channel in said}
    by_words = [*infer_roles(sides).items(), *((channel, plain_role(own)) for channel, own in sides.items())]
    if any(role not in (roles[channel], "unknown") for channel, role in by_words):
        warnings.append("roles_disagree")
    return Attributed(_with_roles(segments, BY_CHANNEL, roles), "given", tuple(warnings))


def _inferred(heard: Heard, segments: Sequence[Segment], party: Party) -> list[Segment]:
    return _with_roles(segments, party, infer_roles(_said(heard, segments, party), sides=party is BY_CHANNEL))


def _said(heard: Heard, segments: Sequence[Segment], party: Party) -> dict[int, Evidence]:
    texts = defaultdict(list)
    for segment in segments:
        if segment.kind == "speech":
            texts[party(segment)].append(segment.text or "")
    return {who: weigh(own, heard.language or "en") for who, own in texts.items()}


def _with_roles(segments: Sequence[Segment], party: Party, roles: dict[int, Role]) -> list[Segment]:
    return [replace(segment, role=roles.get(party(segment), "unknown")) for segment in segments]


def _has_both_sides(segments: Sequence[Segment]) -> bool:
    return {"customer", "agent"} <= {segment.role for segment in segments}
