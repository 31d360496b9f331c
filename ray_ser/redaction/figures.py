"""Pick a number or a date out of one clause of an answer, and leave the sum that came with it."""

from collections.abc import Mapping, Sequence

from ray_ser.redaction.clauses import Clause
from ray_ser.redaction.masks import BIRTH_DATE, EXPIRY_DATE, NUMBER
from ray_ser.redaction.numbers import SECRET_DIGITS
from ray_ser.redaction.phrases import QUANTITY
from ray_ser.redaction.quantities import with_unit
from ray_ser.redaction.terms import Term, lead_in, text_at
from ray_ser.redaction.vocabulary import AMOUNT_WORDS, MONTHS, SECRET_WORDS
from ray_ser.redaction.wanted import DIGRESSION, SHORT_ANSWER, Wanted

DATES = (BIRTH_DATE, EXPIRY_DATE)


def find_figures(clause: Clause, wanted: Wanted, kind: str, found: Mapping[Term, str]) -> Sequence[int]:
    terms = clause.terms
    figures = [
        i for i in clause.span if terms[i] in found or (i in clause.odd and _is_figure(terms[i], kind))
    ]
    if not figures:
        is_first = wanted.asked and not (wanted.given or clause.announced) and wanted.talk <= DIGRESSION
        misheard = is_first and not clause.is_talk(lenient=True)
        return range(clause.odd[0], clause.odd[-1] + 1) if misheard and len(clause.odd) > 1 else []
    if kind in DATES:
        is_talk = clause.is_talk(lenient=True) and not (clause.announced or clause.introduced)
        return [] if is_talk else range(figures[0], figures[-1] + 1)
    dated = {i for i in figures if found.get(terms[i]) in DATES and NUMBER in wanted.given}
    return [index for index in figures if not (index in dated or _is_amount(clause, index, wanted))]


def _is_figure(term: Term, kind: str) -> bool:
    return bool(
        any(map(str.isdecimal, term.text))
        or term.is_mask
        or (kind in DATES and (term.ordinal or term.text in MONTHS))
    )


def _is_amount(clause: Clause, index: int, wanted: Wanted) -> bool:
    """Whether a figure in reply to a request for a number is a sum, a time or a count after all."""
    terms = clause.terms
    topic = next((word for word in lead_in(terms, index) if word in AMOUNT_WORDS | SECRET_WORDS), None)
    is_named = text_at(terms, index + 1) in AMOUNT_WORDS and not terms[index].punctuated
    is_first_reply = wanted.asked and not wanted.given and len(clause.span) <= SHORT_ANSWER
    is_talk = clause.is_talk(lenient=True) and not (clause.introduced or is_first_reply)
    if topic in AMOUNT_WORDS or is_named or is_talk:
        return True
    if not with_unit(terms, index):
        return False
    if QUANTITY not in wanted.kinds:
        return len(terms[index].digits) < SECRET_DIGITS and NUMBER in wanted.given
    near = range(max(0, index - 4), min(len(terms), index + 5))
    has_secret = any(
        terms[other].is_mask or (len(terms[other].digits) >= SECRET_DIGITS and not with_unit(terms, other))
        for other in near
    )
    return has_secret or NUMBER in wanted.given or len(terms[index].digits) < SECRET_DIGITS
