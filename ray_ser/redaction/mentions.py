"""Find a secret where else it is said: in a read-back, or earlier or later in the call."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

from ray_ser.redaction.cues import REACH_S
from ray_ser.redaction.masks import ADDRESS, MAIDEN_NAME, NAME, NUMBER, PASSWORD
from ray_ser.redaction.names import names_company
from ray_ser.redaction.numbers import SECRET_DIGITS
from ray_ser.redaction.streets import STREET_WORDS
from ray_ser.redaction.terms import Term, is_everyday, lead_in
from ray_ser.redaction.vocabulary import AMOUNT_WORDS

ALIKE = 0.8
"""How much of two spellings of one name agrees."""
_KINDS = (ADDRESS, NAME, MAIDEN_NAME, PASSWORD)
"""A word that has been two of these is taken for the later one."""


def find_mentions(
    speakers: Sequence[Sequence[Term]], masks: Mapping[Term, str], cased: bool
) -> Iterator[tuple[Term, str]]:
    secrets = [
        term
        for terms in speakers
        for index, term in enumerate(terms)
        if masks.get(term) in _KINDS and not (term.is_mask or is_everyday(terms, index))
    ]
    secrets.sort(key=lambda term: _KINDS.index(masks[term]))
    known = {_letters(term): masks[term] for term in secrets if len(_letters(term)) > 1}
    spelled = {_letters(term): masks[term] for term in secrets if term.written.isupper()}
    codes: dict[str, list[float]] = {}
    for term, mask in masks.items():
        if mask == NUMBER and len(term.digits) >= SECRET_DIGITS:
            codes.setdefault(term.digits, []).append(term.start_s)

    for terms in speakers:
        for index, term in enumerate(terms):
            if term in masks or is_everyday(terms, index):
                continue
            if any(0 < term.start_s - said_s <= REACH_S for said_s in codes.get(term.digits, ())):
                if AMOUNT_WORDS.isdisjoint(lead_in(terms, index)):
                    yield term, NUMBER
            elif kind := _exact(terms, index, known, cased) or _alike(terms, index, known, spelled):
                yield term, kind


def _exact(terms: Sequence[Term], index: int, known: Mapping[str, str], cased: bool) -> str | None:
    """A name may have been heard as an ordinary word, which then needs a capital or the rest of the name."""
    term, kind = terms[index], known.get(_letters(terms[index]))
    if kind not in (NAME, ADDRESS):
        return kind
    if names_company(terms, index):
        return None
    neighbours = [*terms[max(0, index - 1) : index], *terms[index + 1 : index + 2]]
    alone = (term.capital or not cased) and term.text not in STREET_WORDS
    return kind if alone or any(known.get(_letters(other)) == kind for other in neighbours) else None


def _alike(
    terms: Sequence[Term], index: int, known: Mapping[str, str], spelled: Mapping[str, str]
) -> str | None:
    letters = _letters(terms[index])
    if not terms[index].capital or len(letters) < 4 or letters in known or names_company(terms, index):
        return None
    for whole, kind in spelled.items():
        if whole.startswith(letters) or whole.endswith(letters):
            return kind
    return next((known[word] for word in get_close_matches(letters, known, 1, ALIKE)), None)


def _letters(term: Term) -> str:
    return "".join(filter(str.isalpha, term.written.lower().removesuffix("'s"))) if term.value is None else ""
