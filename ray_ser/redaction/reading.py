"""Turn each speaker's words into terms."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ray_ser.records import Segment
from ray_ser.redaction.glossary import Glossary, load_glossary
from ray_ser.redaction.masks import MASKS
from ray_ser.redaction.numerals import is_numeral, join_numerals
from ray_ser.redaction.terms import Term, text_at
from ray_ser.redaction.vocabulary import ABBREVIATIONS, MONTHS, NOT_NAMES, SOUND_ALIKES

_PUNCTUATION = " .,;:!?\"'()[]…“”„‘’«»¿¡-–—"
_QUOTES = "\"'”’» "
_ORDINAL = re.compile(r"(\d{1,2})(?:st|nd|rd|th|\.?[ºª]|er)")
_CONTRACTED = re.compile(r"(name|surname|address|password|pin|code|number)'s", re.IGNORECASE)
_INITIAL = re.compile(r"[B-HJ-Z]\.")


def read_speakers(segments: Sequence[Segment], language: str) -> list[list[Term]]:
    glossary = load_glossary(language)
    speakers: dict[tuple[int, int], list[Term]] = {}
    for index, segment in enumerate(segments):
        english = glossary.translate(list(_word_terms(index, segment, glossary)))
        terms = _with_capitals(list(join_numerals(english, glossary)), glossary)
        speakers.setdefault((segment.channel, segment.speaker), []).extend(terms)
    return list(speakers.values())


def _word_terms(index: int, segment: Segment, glossary: Glossary) -> Iterator[Term]:
    words = segment.words or ()
    texts = [word.text.replace("’", "'") for word in words]
    bare = [text if text in MASKS else text.strip(_PUNCTUATION) for text in texts]
    spoken = [position for position, text in enumerate(bare) if text]
    for position, following in zip(spoken, [*spoken[1:], len(words)], strict=False):
        # French sets its question mark apart, as a word of its own.
        ending = "".join(texts[position:following]).rstrip(_QUOTES)
        if bare[position].lower() in ABBREVIATIONS or _INITIAL.fullmatch(ending):
            ending = ending.removesuffix(".")
        if ending in MASKS:  # It took the place of its word's punctuation too.
            ending = "." if following < len(words) and bare[following][0].isupper() else ","
        parts = _parts(bare[position], glossary)
        for count, part in enumerate(parts, 1):
            mark = ending[-1:] if count == len(parts) else ""
            ordinal = _ORDINAL.fullmatch(part.lower())
            yield Term(
                text=part.lower(),
                written=part,
                segment=index,
                words=range(position, position + 1),
                start_s=words[position].start_s,
                end_s=words[position].end_s,
                closes=mark in (".", "?", "!") or (count == len(parts) and following == len(words)),
                punctuated=mark in (",", ".", "?", "!", ";", ":"),
                asks=mark == "?",
                digits="" if ordinal else "".join(filter(str.isdecimal, part)),
                ordinal=int(ordinal[1]) if ordinal else None,
            )


def _parts(word: str, glossary: Glossary) -> list[str]:
    if contracted := _CONTRACTED.fullmatch(word):
        return [contracted[1], "is"]
    parts = re.split(r"[-,.]", word)
    if len(parts) > 1 and all(is_numeral(part, glossary) or part.lower() in SOUND_ALIKES for part in parts):
        return parts
    return glossary.split(word)


def _with_capitals(terms: Sequence[Term], glossary: Glossary) -> Iterator[Term]:
    opens = True
    for index, term in enumerate(terms):
        if glossary.dotted_days and len(term.digits) in (1, 2) and text_at(terms, index + 1) in MONTHS:
            term = replace(term, closes=False, punctuated=False)
        if term.capital and not (opens or glossary.capital_nouns or term.text in NOT_NAMES):
            term = replace(term, proper=True)
        opens = term.closes
        yield term
