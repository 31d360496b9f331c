"""Find dates, and tell a birth date or a card's expiry from any other."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ray_ser.redaction.cues import Cues
from ray_ser.redaction.masks import BIRTH_DATE, EXPIRY_DATE
from ray_ser.redaction.terms import Term, lead_in, text_at
from ray_ser.redaction.vocabulary import (
    BIRTH_WORDS,
    EVENT_WORDS,
    MONTHS,
    SECRET_WORDS,
    SOUND_ALIKES,
    ZEROS,
)

LAST_BIRTH_YEAR = 2012
"""A full date up to this year is taken for a birth date even if nobody was heard to ask for one."""

_NUMERIC = re.compile(r"\d\d?([/.-])\d\d?\1(?P<year>(?:19|20)?\d\d)|(?P<iso>(?:19|20)\d\d)-\d\d-\d\d")
_MONTH_AND_MORE = re.compile(r"(?:0?[1-9]|1[0-2])/(?:20)?\d\d?")


@dataclass(frozen=True)
class Date:
    span: range
    year: int | None = None
    has_day: bool = True


def find_dates(terms: Sequence[Term]) -> Iterator[Date]:
    index = 0
    while index < len(terms):
        date = _date_at(terms, index)
        if date:
            yield date
        index = date.span.stop if date else index + 1


def date_mask(date: Date, terms: Sequence[Term], cues: Cues) -> str | None:
    """None for a date that stays readable."""
    first = terms[date.span.start]
    is_month_and_year = not date.has_day and (date.year is not None or bool(first.digits))
    is_of_a_card = cues.latest(first) == "secret" and EVENT_WORDS.isdisjoint(lead_in(terms, date.span.start))
    if is_month_and_year and is_of_a_card and (date.year is None or date.year > LAST_BIRTH_YEAR):
        return EXPIRY_DATE
    return BIRTH_DATE if _is_birth_date(date, terms, cues) else None


def _is_birth_date(date: Date, terms: Sequence[Term], cues: Cues) -> bool:
    before = list(lead_in(terms, date.span.start))
    for word in before:
        if word in BIRTH_WORDS:
            return True
        if word in EVENT_WORDS:
            return False
    if date.year is not None and date.has_day and date.year <= LAST_BIRTH_YEAR:
        return True
    # An answer to "when were you born?" is shorter than "someone took the money out on ...".
    if date.year is None and len(before) > 4 and {"on", "by"}.intersection(before[:2]):
        return False
    named_after = any(text_at(terms, date.span.stop + ahead) in BIRTH_WORDS for ahead in range(5))
    return cues.raised("birth", terms[date.span.start]) or (named_after and not terms[date.span[-1]].closes)


def year_at(terms: Sequence[Term], index: int) -> tuple[int | None, int]:
    """The year that starts at a term, as in "1985", "19 85" or "19 oh 5", and the index after it."""
    first, second, third = (_value(terms, index + ahead) for ahead in range(3))
    if 1900 <= first < 2100:
        return first, index + 1
    if first in (19, 20) and 10 <= second < 100:
        return first * 100 + second, index + 2
    if first in (19, 20) and text_at(terms, index + 1) in ZEROS and 0 < third < 10:
        return first * 100 + third, index + 3
    return None, index


def _date_at(terms: Sequence[Term], start: int) -> Date | None:
    term = terms[start]
    if term.digits and term.value is None:
        return _numeric_date(terms, start)
    if term.text in MONTHS:
        day = _skip(terms, start + 1)
        misheard = text_at(terms, day) in SOUND_ALIKES and year_at(terms, day + 1)[0] is not None
        has_day = misheard or (_is_day(terms, day) and year_at(terms, day)[0] is None)
        date = _with_year(terms, start, day + 1 if has_day else start + 1, has_day)
        # Alone, these two are more often verbs.
        return None if len(date.span) == 1 and term.text in ("may", "march") else date
    if not _is_day(terms, start):
        return None
    month = _skip(terms, start + 1)
    if text_at(terms, month) in MONTHS and (term.ordinal or _is_day_before_month(terms, start, month)):
        return _with_year(terms, start, month + 1, True)
    if not term.ordinal:
        return None
    # "The third of the fourth, eighty five", or a day whose month was misheard.
    by_number = month < len(terms) and terms[month].ordinal
    date = _with_year(terms, start, month + 1 if by_number else start + 1, True)
    return date if len(date.span) > 1 or term.text[0].isdecimal() else None


def _is_day_before_month(terms: Sequence[Term], day: int, month: int) -> bool:
    """False for the last digit of a number in "... four two. May I ..." or "... four two, June 5th"."""
    ends_number = day > 0 and terms[day - 1].digits and not terms[day - 1].closes
    has_own_day = _is_day(terms, month + 1) and year_at(terms, month + 1)[0] is None
    return not (ends_number or has_own_day or text_at(terms, month + 1) in ("i", "we"))


def _numeric_date(terms: Sequence[Term], index: int) -> Date | None:
    text = terms[index].text
    among_digits = any(
        0 <= near < len(terms) and terms[near].value is not None for near in (index - 1, index + 1)
    )
    if among_digits or SECRET_WORDS.intersection(lead_in(terms, index, 3)):
        return None
    if _MONTH_AND_MORE.fullmatch(text):
        return Date(range(index, index + 1), has_day=False)
    match = _NUMERIC.fullmatch(text)
    if not match:
        return None
    year = match["year"] or match["iso"]
    # A transcriber writes digits that were read out in pairs as 12-34-56.
    if len(year) == 2 and match[1] != "/":
        return None
    return Date(range(index, index + 1), _full_year(int(year)))


def _with_year(terms: Sequence[Term], start: int, stop: int, has_day: bool) -> Date:
    index = _skip(terms, stop)
    year, after = year_at(terms, index)
    if year is None and has_day and 31 < _value(terms, index) < 100:
        year, after = _full_year(_value(terms, index)), index + 1
    return Date(range(start, stop if year is None else after), year, has_day)


def _full_year(year: int) -> int:
    return year if year >= 100 else year + (1900 if year >= 40 else 2000)


def _skip(terms: Sequence[Term], index: int) -> int:
    for word in ("of", "the"):
        index += text_at(terms, index) == word
    return index


def _is_day(terms: Sequence[Term], index: int) -> bool:
    # Any ordinal will do, since "fifteenth" is often heard as "50th".
    return index < len(terms) and (bool(terms[index].ordinal) or 1 <= _value(terms, index) <= 31)


def _value(terms: Sequence[Term], index: int) -> int:
    value = terms[index].value if index < len(terms) else None
    return -1 if value is None else value
