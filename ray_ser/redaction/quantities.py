"""Numbers that stay readable: amounts, times, years and counts."""

import re
from collections.abc import Sequence

from ray_ser.redaction.cues import Cues
from ray_ser.redaction.dates import year_at
from ray_ser.redaction.terms import Term, lead_in, text_at
from ray_ser.redaction.vocabulary import (
    AMOUNT_WORDS,
    CLOCK,
    HOLDER_WORDS,
    MEASURES,
    MONEY,
    SECRET_WORDS,
    TIME_WORDS,
    UNITS,
    YEAR_WORDS,
    ZEROS,
)

MAX_TERMS = 5
"""As in "nine thirty to five thirty"."""

_FIGURE = r"(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,7})(?:\.\d{1,3})?"
_HOUR = r"(?:[01]?\d|2[0-3])"
_NUMBER = re.compile(rf"{_FIGURE}(?:-\d{{1,3}})?")
_WITH_UNIT = re.compile(
    rf"[$£€]{_FIGURE}[km]?|{_FIGURE}(?:k|-?(?:{'|'.join(map(re.escape, sorted(UNITS | MONEY)))}))"
    rf"|{_HOUR}(?:[:.]?[0-5]\d)?[ap]\.?m|{_HOUR}h(?:[0-5]\d)?|24[/-]7"
)
_TIME = re.compile(rf"{_HOUR}[:.][0-5]\d|{_HOUR}|(?:1[0-2]|[1-9])(?:[ -]?[0-5]\d| oh? \d)?")
_PRICE = re.compile(rf"{_FIGURE}|\d{{1,3}} \d\d\d?(?:\.\d\d)?|\d+ point \d\d?(?: \d)?")
_TIME_OR_ROUND = re.compile(rf"{_HOUR}:[0-5]\d|\d{{1,3}},\d{{3}}\.\d\d|[1-9]00|[1-9]\d{{0,2}},?000")
_SIGNS = ("$", "€", "£")
_RANGE_WORDS = ("to", "or", "and")
_COMPARES = ("of", "not", "than", "to", "or", "was", "be")
_TOWARDS = ("to", "into", "from", "on", "with", "using")


def with_unit(terms: Sequence[Term], index: int) -> range:
    """The terms of a quantity that ends at a term and names its unit; empty if there is none."""
    term, after = terms[index], text_at(terms, index + 1)
    if len(term.digits) > 2 and SECRET_WORDS.intersection(lead_in(terms, index, 2)):
        return range(0)
    sign = (
        text_at(terms, index - 1)
        if text_at(terms, index - 1) in _SIGNS and not _follows_digit(terms, index - 1)
        else ""
    )
    if _WITH_UNIT.fullmatch(sign + term.text):
        return range(_range_start(terms, index), index + 1)
    if (text_at(terms, index - 1), after) == ("last", "of") and len(term.digits) == 1:
        return range(index, index + 1)
    if term.punctuated or term.closes:
        return range(0)
    if after in CLOCK or (after in ("a", "p") and text_at(terms, index + 2) == "m"):
        shape = _TIME
    elif after in MONEY or after == "percent":
        shape = _PRICE
    elif after in UNITS and len(term.digits) <= (5 if after in MEASURES else 2):
        shape = _NUMBER
    else:
        return range(0)
    for start in range(max(0, index - 3), index + 1):
        if shape.fullmatch(_phrase(terms, range(start, index + 1))) and not _follows_digit(terms, start):
            return range(_range_start(terms, start), index + 1)
    # "... four two, fifty dollars" keeps its amount, but "... four two one moment" may end in a digit.
    return range(index, index + 1) if shape is not _NUMBER and len(term.digits) <= 2 else range(0)


def named_as_quantity(terms: Sequence[Term], run: range, cues: Cues) -> bool:
    """Whether the words before a run of numbers make it an amount, a time or a year."""
    if len(run) > MAX_TERMS:
        return False
    before = list(lead_in(terms, run.start))
    nearest = before[0] if before else ""
    if nearest in HOLDER_WORDS or SECRET_WORDS.intersection(before[:2]):
        return False
    ends = _ends(terms, run)
    is_time, is_price = all(map(_TIME.fullmatch, ends)), all(map(_PRICE.fullmatch, ends))
    is_year = year_at(terms, run.start)[1] == run.stop
    asked = cues.latest(terms[run.start])
    if is_year and nearest in YEAR_WORDS:
        return asked != "birth" or nearest != "in"
    if is_time and nearest in TIME_WORDS:
        return True
    if nearest in MONEY and len(run) == 1 and len(terms[run.start].text) <= 2:
        return True
    topic = next((word for word in before if word in AMOUNT_WORDS or word in SECRET_WORDS), None)
    if topic is not None:
        between = before[: before.index(topic)]
        # In "pay $50, 731" the sum has been said already.
        is_second = (
            any(word in MONEY or word.startswith(_SIGNS) for word in between) and nearest not in _COMPARES
        )
        return topic in AMOUNT_WORDS and is_price and not (is_second or _names_account(between))
    # In "4532, and fifty dollars" the sum is still to come.
    ahead = range(run.stop, min(len(terms), run.stop + 3))
    precedes_sum = any(text_at(terms, i + 1) in MONEY or terms[i].text.startswith(_SIGNS) for i in ahead)
    return asked == "quantity" and not precedes_sum and (is_price or is_time or is_year)


def shaped_as_quantity(terms: Sequence[Term], span: range) -> bool:
    """Whether numbers look like a time or a round sum. Weak evidence: a transcriber writes PINs so too."""
    if len(span) > MAX_TERMS or HOLDER_WORDS.intersection(lead_in(terms, span.start, 2)):
        return False
    return all(map(_TIME_OR_ROUND.fullmatch, _ends(terms, span)))


def _names_account(between: Sequence[str]) -> bool:
    """Judged by the words from a number back to "pay" or the like: "pay with my card, it's 4532"."""
    if between and between[0] in _TOWARDS:
        return not {"comes", "came", "up"}.intersection(between)
    return bool(HOLDER_WORDS.intersection(between)) and between[0] not in ("is", "was", "of", "for")


def _ends(terms: Sequence[Term], span: range) -> list[str]:
    """The number, or both ends of a range such as "9 to 5"."""
    return re.split(r" (?:to|or|and) ", _phrase(terms, span), maxsplit=1)


def _phrase(terms: Sequence[Term], span: range) -> str:
    return " ".join(terms[index].text for index in span)


def _follows_digit(terms: Sequence[Term], index: int) -> bool:
    if index == 0 or terms[index - 1].closes or terms[index - 1].punctuated:
        return False
    return terms[index - 1].value is not None or terms[index - 1].text in ZEROS


def _range_start(terms: Sequence[Term], start: int) -> int:
    """Take in the "three to" of "three to five days"."""
    if start < 2 or terms[start - 1].text not in _RANGE_WORDS or _follows_digit(terms, start - 2):
        return start
    low = terms[start - 2]
    named = not (SECRET_WORDS | HOLDER_WORDS).isdisjoint(lead_in(terms, start - 2, 3))
    comparable = 0 < len(low.digits) <= len(terms[start].digits) + 2
    return start - 2 if comparable and not named and not low.punctuated else start
