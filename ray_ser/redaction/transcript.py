"""Mask a whole call."""

from collections.abc import Sequence
from dataclasses import replace

from ray_ser.records import Segment
from ray_ser.redaction.cues import Cues
from ray_ser.redaction.dates import find_dates, is_birth_date
from ray_ser.redaction.emails import find_emails
from ray_ser.redaction.masks import BIRTH_DATE, EMAIL, NUMBER
from ray_ser.redaction.numbers import find_numbers
from ray_ser.redaction.terms import Term, speaker_terms

LANGUAGES = ("en",)


def can_mask(language: str | None) -> bool:
    return (language or "en") in LANGUAGES


def redact(segments: Sequence[Segment], language: str | None = None) -> list[Segment]:
    """One call's segments, in order of start, with each secret word replaced by a mask."""
    if not can_mask(language):
        return [replace(segment, words=None) for segment in segments]
    speakers = [speaker_terms(segments, speaker) for speaker in {segment.speaker for segment in segments}]
    cues = Cues(speakers)
    masks: dict[Term, str] = {}
    dates: set[Term] = set()
    for terms in speakers:
        for date in find_dates(terms):
            parts = terms[date.span.start : date.span.stop]
            dates.update(parts)
            if is_birth_date(date, terms, cues):
                masks.update(dict.fromkeys(parts, BIRTH_DATE))
    masks.update(dict.fromkeys(find_numbers(speakers, dates, cues), NUMBER))
    for terms in speakers:
        masks.update(dict.fromkeys(find_emails(terms, cues), EMAIL))

    by_segment: dict[int, dict[int, str]] = {}
    for term, mask in masks.items():
        by_segment.setdefault(term.segment, {}).update(dict.fromkeys(term.words, mask))
    return [_masked(segment, by_segment.get(index, {})) for index, segment in enumerate(segments)]


def _masked(segment: Segment, masks: dict[int, str]) -> Segment:
    if not masks or segment.words is None:
        return segment
    words = (replace(word, text=masks.get(index, word.text)) for index, word in enumerate(segment.words))
    return replace(segment, words=tuple(words))
