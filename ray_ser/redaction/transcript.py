"""Mask a whole call."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ray_ser.records import Segment
from ray_ser.redaction.answers import find_answers
from ray_ser.redaction.clauses import find_clauses
from ray_ser.redaction.cues import REACH_S, Cues
from ray_ser.redaction.dates import date_mask, find_dates
from ray_ser.redaction.emails import find_emails
from ray_ser.redaction.glossary import LANGUAGES
from ray_ser.redaction.masks import ADDRESS, BIRTH_DATE, EMAIL, EXPIRY_DATE, NAME, NUMBER, with_masks
from ray_ser.redaction.mentions import find_mentions
from ray_ser.redaction.names import NameFinder, after_titles
from ray_ser.redaction.numbers import find_numbers
from ray_ser.redaction.reading import read_speakers
from ray_ser.redaction.spelling import find_spellings
from ray_ser.redaction.streets import find_streets
from ray_ser.redaction.terms import Term

Speakers = Sequence[Sequence[Term]]


def can_mask(language: str | None) -> bool:
    return (language or "en") in LANGUAGES


def redact(segments: Sequence[Segment], language: str | None = None, use_model: bool = True) -> list[Segment]:
    """One call's segments, in order of start, with each secret replaced by a mask.

    A language that cannot be masked loses its words. Without `use_model`, every word that the NER model
    would have been asked about is taken for a name.
    """
    if not can_mask(language):
        return [replace(segment, words=None) for segment in segments]
    language = language or "en"
    names = NameFinder(language, use_model)
    one_channel = len({segment.channel for segment in segments if segment.words}) == 1
    segments = list(segments)
    # Masks change how the words around them read. Going on until nothing changes makes masking idempotent.
    while True:
        masks: dict[Term, str] = {}
        for reading in _readings(segments):
            masks |= _find_secrets(read_speakers(reading, language), names, one_channel)
        masked = _masked(segments, masks)
        if all(new is old for new, old in zip(masked, segments, strict=True)):
            return masked
        segments = masked


def _readings(segments: Sequence[Segment]) -> Iterator[Sequence[Segment]]:
    """Speakers that share a channel are told apart by a guess, which may cut one person's number in two."""
    if len({(s.channel, s.speaker) for s in segments}) > len({s.channel for s in segments}):
        yield [replace(segment, speaker=0) for segment in segments]
    yield segments


def _find_secrets(speakers: Speakers, names: NameFinder, one_channel: bool) -> dict[Term, str]:
    """Each step knows better than the one before what kind a secret is."""
    cased = any(term.capital for terms in speakers for term in terms)
    masks, dates = _by_shape(speakers)
    spellings = [list(find_spellings(terms)) for terms in speakers]
    clauses = [
        clause
        for terms, spans in zip(speakers, spellings, strict=True)
        for clause in find_clauses(terms, {index for span in spans for index in span})
    ]
    read_backs: dict[Term, str] = {}
    for term, kind, by_asker in list(find_answers(clauses, masks, dates, one_channel)):
        if masks.get(term) != EMAIL:
            (read_backs if by_asker and term not in masks else masks)[term] = kind
    for terms in speakers:
        masks |= {term: NAME for term in after_titles(terms, cased) if term not in masks}
        masks |= {term: term.text for term in terms if term.is_mask}
    masks |= dict(_spelled(speakers, spellings, read_backs | masks))
    masks = read_backs | masks | dict(find_mentions(speakers, masks, cased))
    people = dict.fromkeys(names(speakers, masks), NAME)
    if people or read_backs:
        masks |= people
        masks |= dict(find_mentions(speakers, masks, cased))
    return masks


def _by_shape(speakers: Speakers) -> tuple[dict[Term, str], set[Term]]:
    """The secrets that need no prompt, and the terms of every date."""
    cues = Cues(speakers)
    masks: dict[Term, str] = {}
    dates: set[Term] = set()
    for terms in speakers:
        for date in find_dates(terms):
            parts = terms[date.span.start : date.span.stop]
            dates.update(parts)
            if mask := date_mask(date, terms, cues):
                masks.update(dict.fromkeys(parts, mask))
    masks.update(dict.fromkeys(find_numbers(speakers, dates, cues), NUMBER))
    for terms in speakers:
        masks.update(dict.fromkeys(find_streets(terms), ADDRESS))
        masks.update(dict.fromkeys(find_emails(terms, cues), EMAIL))
    return masks, dates


def _spelled(
    speakers: Speakers, spellings: Sequence[Sequence[range]], masks: Mapping[Term, str]
) -> Iterator[tuple[Term, str]]:
    """What is spelled out is the secret just before it, or else a name."""
    said = sorted(
        (term.start_s, mask) for term, mask in masks.items() if mask not in (BIRTH_DATE, EXPIRY_DATE)
    )
    for terms, spans in zip(speakers, spellings, strict=True):
        for span in spans:
            own = terms[span.start : span.stop]
            before = bisect_right(said, own[-1].start_s, key=lambda secret: secret[0])
            is_near = before and own[0].start_s - said[before - 1][0] <= REACH_S
            yield from ((term, said[before - 1][1] if is_near else NAME) for term in own if term not in masks)


def _masked(segments: Sequence[Segment], masks: Mapping[Term, str]) -> list[Segment]:
    by_segment: dict[int, dict[int, str]] = {}
    for term, mask in masks.items():
        by_segment.setdefault(term.segment, {}).update(dict.fromkeys(term.words, mask))
    masked = list(segments)
    for index, own in by_segment.items():
        words = segments[index].words or ()
        new = tuple(with_masks(words, own))
        if [word.text for word in new] != [word.text for word in words]:
            masked[index] = replace(segments[index], words=new)
    return masked
