"""The audio that must not be heard, since its words are masked or unknown."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from ray_ser.records import Segment
from ray_ser.redaction.masks import MASKS
from ray_ser.redaction.transcript import redact

Span = tuple[float, float]

LEAD_S = 0.25
"""How far a word's times can be out."""
TAIL_S = 0.5
"""The same, and time for an echo."""
UNWRITTEN_S = 2.0
"""A transcriber drops digits, so silence goes on towards the nearest readable word for up to this long."""
NEAR_S = 5.0


def spans_to_silence(
    segments: Sequence[Segment],
    language: str | None = None,
    channel: int | None = None,
    use_model: bool = True,
) -> list[Span]:
    """Start and end times, in order and apart, for one channel of a call or by default for their mix.

    The segments are a whole call's, masked or not.
    """
    return masked_spans(redact(segments, language, use_model), channel)


def masked_spans(masked: Sequence[Segment], channel: int | None = None) -> list[Span]:
    """The same for segments that `redact` has been through.

    One without a transcript is silenced whole. A masked word is silenced on every channel, since the other
    side's line may carry its echo.
    """
    secrets = _joined(
        span
        for number in {segment.channel for segment in masked}
        for span in _around_masks([segment for segment in masked if segment.channel == number])
    )
    unread = [
        (segment.start_s, segment.end_s)
        for segment in masked
        if channel in (None, segment.channel) and _may_hide_words(segment, secrets)
    ]
    return _joined([*secrets, *unread])


def _around_masks(segments: Sequence[Segment]) -> Iterator[Span]:
    words = [word for segment in segments for word in segment.words or ()]
    for index, word in enumerate(words):
        if word.text in MASKS:
            before_s = words[index - 1].end_s if index else 0.0
            after_s = words[index + 1].start_s if index + 1 < len(words) else float("inf")
            start_s = min(word.start_s - LEAD_S, max(before_s, word.start_s - UNWRITTEN_S))
            yield max(0.0, start_s), max(word.end_s + TAIL_S, min(after_s, word.end_s + UNWRITTEN_S))


def _may_hide_words(segment: Segment, secrets: Sequence[Span]) -> bool:
    """A lone digit or letter can pass for a vocal sound, so those are suspect near a secret."""
    if segment.words:
        return False
    if segment.words is None or segment.kind == "speech":
        return True
    begun = bisect_left(secrets, (segment.end_s + NEAR_S,))
    return begun > 0 and secrets[begun - 1][1] > segment.start_s - NEAR_S


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start_s, end_s in sorted(spans):
        if joined and start_s <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end_s, joined[-1][1])
        else:
            joined.append((start_s, end_s))
    return joined
