"""Read number words, so that "forty five" and "45" are the same term."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from text_to_num import Token, find_numbers

from ray_ser.redaction.glossary import Glossary
from ray_ser.redaction.terms import Term
from ray_ser.redaction.vocabulary import MONEY, ZEROS

_SPELLINGS = {"naught": "zero", "niner": "nine", "o": ""}
_LEFT_TO_THE_RULES = MONEY | ZEROS | {"point"}


@dataclass(frozen=True)
class _Token(Token):
    written: str
    punctuated: bool = False
    is_word: bool = False

    def text(self) -> str:
        return _SPELLINGS.get(self.written.lower(), self.written.lower())

    def nt_separated(self, previous: _Token) -> bool:
        return previous.punctuated and previous.text() not in ("hundred", "thousand")

    def not_a_number_part(self) -> bool:
        return self.is_word


def is_numeral(word: str, glossary: Glossary) -> bool:
    return bool(find_numbers([_Token(word)], glossary.language, 0))


def join_numerals(terms: Sequence[Term], glossary: Glossary) -> Iterator[Term]:
    tokens = [_Token(term.written, term.punctuated, term.text in _LEFT_TO_THE_RULES) for term in terms]
    numbers = {number.start: number for number in find_numbers(tokens, glossary.language, 0)}
    numeric = {index for number in numbers.values() for index in range(number.start, number.end)}
    numeric.update(index for index, term in enumerate(terms) if term.digits)
    index = 0
    while index < len(terms):
        first, number = terms[index], numbers.get(index)
        stop = number.end if number else index + 1
        joined = replace(
            terms[stop - 1],
            written=" ".join(term.written for term in terms[index:stop]),
            words=range(first.words.start, terms[stop - 1].words.stop),
            start_s=first.start_s,
        )
        if digit := glossary.among_digits.get(joined.written.lower()):
            is_digit = index - 1 in numeric or stop in numeric
            yield replace(first, text=digit, digits=digit) if is_digit else first
        elif number and number.is_ordinal:
            ordinal = int(number.value)
            yield replace(joined, text=first.text if stop == index + 1 else f"{ordinal}th", ordinal=ordinal)
        elif number:
            yield replace(joined, text=number.text, digits="".join(filter(str.isdecimal, number.text)))
        else:
            yield first
        index = stop
