"""Find words that are spelled out."""

import re
from collections.abc import Iterator, Sequence

from ray_ser.redaction.terms import Term, text_at
from ray_ser.redaction.vocabulary import word_set

FEWEST_LETTERS = 3
PAUSE_S = 5.0
_LETTERS = re.compile(r"[^\W\d_](?:[-.,]+[^\W\d_])*|(?:[^\W_]{1,3}-)*(?:[^\W\d_]-){2}[\w-]+")
"""Letters alone, or with some run together as in "S-M-I-TH"."""
_ALPHABET = word_set(
    "alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike november "
    "oscar papa quebec romeo sierra tango uniform victor whiskey whisky x-ray xray yankee zulu"
)
_ACRONYMS = word_set("pin atm usa asap cvv cvc ssn dob irs iban apr vat faq url sms pdf ups usps dhl eta")
_EXAMPLE_LINKS = (("as", "in"), ("as",), ("for",), ("like",), ("of",))


def find_spellings(terms: Sequence[Term]) -> Iterator[range]:
    """Runs such as "S-M-I-T-H", "S as in Sam, M, double I" or "sierra mike india"."""
    index = 0
    while index < len(terms):
        stop, letters, examples = index, "", 0
        while step := _letters_at(terms, stop):
            if letters and terms[stop].start_s - terms[stop - 1].end_s > PAUSE_S:
                break
            letters, stop, examples = letters + step[0], stop + step[1], examples + (step[1] > 2)
        if (len(letters) >= FEWEST_LETTERS or examples) and _is_word(letters):
            yield range(index, stop)
        index = max(stop, index + 1)


def _is_word(letters: str) -> bool:
    """False for an acronym, and for the stutter of "I, I, I" or "a, a, I"."""
    return letters not in _ACRONYMS and not set(letters) <= set("iao")


def _letters_at(terms: Sequence[Term], index: int) -> tuple[str, int] | None:
    """The letters that start at a term, and how many terms they take."""
    if index >= len(terms):
        return None
    written = terms[index].written.lower()
    if terms[index].text == "double" and (doubled := _letters_at(terms, index + 1)):
        return doubled[0][0] + doubled[0], doubled[1] + 1
    if terms[index].text in ("apostrophe", "hyphen"):
        return "'", 1
    if written in _ALPHABET:
        return written[0], 1
    if not (_LETTERS.fullmatch(written) and any(map(str.isalpha, written))) or terms[index].text in (
        "a.m",
        "p.m",
    ):
        return None
    letters = "".join(filter(str.isalpha, written))
    for link in _EXAMPLE_LINKS:
        example = index + 1 + len(link)
        linked = all(text_at(terms, index + 1 + ahead) == word for ahead, word in enumerate(link))
        if linked and example < len(terms) and terms[example].written.lower().startswith(letters[-1]):
            return letters, len(link) + 2
    return letters, 1
