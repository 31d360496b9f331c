"""Find street addresses that nobody was heard to ask for."""

from collections.abc import Iterator, Sequence

from ray_ser.redaction.quantities import with_unit
from ray_ser.redaction.terms import Term, is_everyday, text_at
from ray_ser.redaction.vocabulary import word_set

_SURE = word_set("street avenue boulevard road lane ave blvd rd crescent terrace parkway")
_DOUBTFUL = word_set(
    "st drive court way place circle close square trail highway gardens plaza row alley loop"
)
STREET_WORDS = _SURE | _DOUBTFUL - {"way", "close", "place", "row"}
_FLATS = word_set("apartment apt suite flat")
_LINKS = _FLATS | word_set("unit floor building number no zip code postcode of the in")
MAX_NAME_WORDS = 4
PAUSE_S = 5.0


def find_streets(terms: Sequence[Term]) -> Iterator[Term]:
    for index, term in enumerate(terms):
        if term.text == "box" and text_at(terms, index - 1) in ("po", "p.o", "o"):
            yield from terms[index - 1 : _stop(terms, index)]
        if term.text in _FLATS and not term.closes and _is_number(terms, index + 1):
            yield from terms[index : index + 2]
        if term.text not in _SURE and term.text not in _DOUBTFUL:
            continue
        start, stop = _start(terms, index), _stop(terms, index)
        numbered = bool(terms[start].digits) and index - start > 1
        named = start < index and term.capital and (terms[index - 1].capital or terms[index - 1].ordinal)
        # Other languages put the name or the number after the word, as in "calle Mayor" and "Hauptstraße 5".
        leads = term.written.lower() != term.text and stop > index + 1 and not term.closes
        if named or leads or (numbered and (term.text in _SURE or terms[index - 1].capital)):
            yield from terms[start:stop]


def _start(terms: Sequence[Term], street: int) -> int:
    start = named = street
    while start > max(0, street - MAX_NAME_WORDS) and _joins(terms, start - 1):
        term = terms[start - 1]
        if term.digits or term.punctuated or (is_everyday(terms, start - 1) and not term.ordinal):
            break
        start -= 1
        named = start if named == start + 1 and (term.capital or term.ordinal) else named
    number = start
    while number > 0 and _joins(terms, number - 1) and _is_number(terms, number - 1):
        number -= 1
    return number if number < start else named


def _stop(terms: Sequence[Term], street: int) -> int:
    """Past the flat, the town and the postcode."""
    stop = street + 1
    for index in range(street + 1, len(terms)):
        term = terms[index]
        if not _joins(terms, index - 1) or index - stop > 2:
            break
        if _is_number(terms, index) or (term.capital and not is_everyday(terms, index)):
            stop = index + 1
        elif term.text not in _LINKS:
            break
    return stop


def _is_number(terms: Sequence[Term], index: int) -> bool:
    return bool(terms[index].digits) and not with_unit(terms, index)


def _joins(terms: Sequence[Term], index: int) -> bool:
    """Whether the sentence goes on after a term, if only in the next segment."""
    term = terms[index]
    return not (term.closes and term.punctuated) and terms[index + 1].start_s - term.end_s <= PAUSE_S
