"""One speaker's words as terms, in which "forty five" and "45" are the same number."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ray_ser.records import Segment
from ray_ser.redaction.vocabulary import CARDINALS, ORDINALS, SCALES, SOUND_ALIKES

_PUNCTUATION = " .,;:!?\"'()[]…“”‘’-–—"
_ORDINAL = re.compile(r"(\d{1,2})(?:st|nd|rd|th)")
_LONGEST_NUMBER = 12
"""Words in "nine hundred and ninety nine thousand nine hundred and ninety nine", and one to spare."""


@dataclass(frozen=True, eq=False)
class Term:
    text: str
    """In lower case without outer punctuation. A number that was spoken in words is in figures."""
    segment: int
    words: range
    start_s: float
    end_s: float
    closes: bool
    """Whether a sentence or a segment ends here."""
    punctuated: bool
    digits: str = ""
    ordinal: int | None = None

    @property
    def value(self) -> int | None:
        """The number, if the term is a short whole number and nothing else."""
        return int(self.text) if self.text.isdecimal() and len(self.text) < 10 else None


def speaker_terms(segments: Sequence[Segment], speaker: int) -> list[Term]:
    return [
        term
        for index, segment in enumerate(segments)
        if segment.speaker == speaker
        for term in _join_numbers(list(_word_terms(index, segment)))
    ]


def text_at(terms: Sequence[Term], index: int) -> str:
    return terms[index].text if 0 <= index < len(terms) else ""


def lead_in(terms: Sequence[Term], index: int, limit: int = 8) -> Iterator[str]:
    """The words before a term in its sentence, nearest first."""
    for term in reversed(terms[max(0, index - limit) : index]):
        if term.closes:
            return
        yield term.text


def _word_terms(index: int, segment: Segment) -> Iterator[Term]:
    words = segment.words or ()
    for position, word in enumerate(words):
        text = word.text.lower().replace("’", "'").strip(_PUNCTUATION)
        parts = re.split(r"[-,.]", text)
        if not all(
            part in CARDINALS or part in ORDINALS or part in SCALES or part in SOUND_ALIKES for part in parts
        ):
            parts = [text]
        for count, part in enumerate(parts, 1):
            last = count == len(parts)
            written = _ORDINAL.fullmatch(part)
            ordinal = int(written[1]) if written else ORDINALS.get(part)
            yield Term(
                text=part,
                segment=index,
                words=range(position, position + 1),
                start_s=word.start_s,
                end_s=word.end_s,
                closes=last and (position == len(words) - 1 or word.text.endswith((".", "?", "!"))),
                punctuated=last and word.text.endswith((",", ".", "?", "!", ";")),
                digits="" if ordinal else "".join(filter(str.isdecimal, part)),
                ordinal=ordinal,
            )


def _join_numbers(terms: Sequence[Term]) -> Iterator[Term]:
    index = 0
    while index < len(terms):
        first = terms[index]
        if first.text not in CARDINALS and first.text not in SCALES:
            yield first
            index += 1
            continue
        phrase = []
        for term in terms[index : index + _LONGEST_NUMBER]:
            phrase.append(term.text)
            if term.punctuated and term.text not in SCALES:
                break
        value, used = _cardinal(phrase)
        ordinal = None
        if value in (20, 30) and used < len(phrase) and ORDINALS.get(phrase[used], 10) < 10:
            ordinal, used = value + ORDINALS[phrase[used]], used + 1
        index += used
        last = terms[index - 1]
        yield replace(
            last,
            text=f"{ordinal}th" if ordinal else str(value),
            words=range(first.words.start, last.words.stop),
            start_s=first.start_s,
            digits="" if ordinal else str(value),
            ordinal=ordinal,
        )


def _cardinal(words: Sequence[str], scales: Sequence[str] = ("thousand", "hundred")) -> tuple[int, int]:
    """The longest well-formed number that the words start with, and how many words it takes."""
    if not scales:
        tens, units = (CARDINALS.get(word, -1) for word in [*words, "", ""][:2])
        if tens >= 20 and 0 < units < 10:
            return tens + units, 2
        return (tens, 1) if tens >= 0 else (0, 0)
    value, used = _cardinal(words, scales[1:])
    if words[used : used + 1] != [scales[0]]:
        return value, used
    value, used = (value or 1) * SCALES[scales[0]], used + 1
    skip = words[used : used + 1] == ["and"]
    rest, more = _cardinal(words[used + skip :], scales[1:])
    return (value + rest, used + skip + more) if rest else (value, used)
