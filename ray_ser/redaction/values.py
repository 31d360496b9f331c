"""Pick the secret out of one clause of an answer, and say which of those that are wanted it is."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ray_ser.redaction.clauses import Clause
from ray_ser.redaction.masks import (
    ADDRESS,
    BIRTH_DATE,
    EMAIL,
    EXPIRY_DATE,
    MAIDEN_NAME,
    NAME,
    NUMBER,
    PASSWORD,
)
from ray_ser.redaction.numbers import SECRET_DIGITS
from ray_ser.redaction.phrases import QUANTITY
from ray_ser.redaction.quantities import with_unit
from ray_ser.redaction.streets import STREET_WORDS
from ray_ser.redaction.terms import Term, lead_in, text_at
from ray_ser.redaction.vocabulary import AMOUNT_WORDS, FILLERS, MONTHS, SECRET_WORDS, word_set

SHORT_ANSWER = 6
"""Words. A reply this short may be the answer even if it reads as talk."""
DIGRESSION = 20
"""Words of other talk after which the benefit of the doubt goes to talk."""
_DATES = (BIRTH_DATE, EXPIRY_DATE)
_FIGURES = (NUMBER, *_DATES)
_CARRIERS = FILLERS | word_set(
    "it it's its is that's yes yeah no sure okay ok oh well so my the please hi hello thanks thank you right "
    "good great perfect fine alright sorry again still now just here also mr mrs ms miss dr with but this"
)
_NO_PASSWORD = word_set(
    "no not don't can't didn't forgot forgotten remember know why what which sorry moment second minute "
    "hold hang wait let think thanks thank course right alright hello password already again need mhm very"
)


@dataclass
class Wanted:
    """The kinds of secret that an exchange is about."""

    asked: bool
    kinds: list[str] = field(default_factory=list)
    given: list[str] = field(default_factory=list)
    """In order, the latest last."""
    last: Term | None = None
    sure: bool = False
    """False while all that was given is a lone word, which may be no more than "Ugh"."""
    talk: int = 0
    """How many words of other talk there have been."""

    def add(self, kind: str) -> None:
        if kind not in self.kinds:
            self.kinds.append(kind)

    @property
    def awaited(self) -> list[str]:
        return [kind for kind in self.kinds if kind not in self.given and kind != QUANTITY]

    @property
    def complete(self) -> bool:
        return self.sure and not self.awaited


def find_value(
    clause: Clause, wanted: Wanted, found: Mapping[Term, str], dates: Collection[Term]
) -> dict[Term, str]:
    """The clause's secret terms with their masks. Notes in `wanted` what has been given."""
    terms = clause.terms
    if clause.odd and all(terms[index].is_mask for index in clause.odd):
        wanted.given += [terms[index].text for index in clause.odd]
        wanted.sure = True
        return {terms[index]: terms[index].text for index in clause.odd}
    kind = clause.announced or _kind(clause, wanted, found, dates)
    if kind is None:
        return {}
    if kind in _FIGURES:
        indexes = _figures(clause, wanted, kind, found)
    elif kind == PASSWORD and kind not in wanted.given:
        indexes = _password(clause)
    elif kind == PASSWORD and clause.continues(wanted.last):
        indexes = clause.span
    else:
        indexes = _words(clause, wanted, kind)
    if indexes:
        wanted.given.append(kind)
        wanted.last = terms[indexes[-1]]
        wanted.sure |= len(indexes) > 1 or wanted.last.proper or kind in _FIGURES or not wanted.asked
    return {terms[index]: kind for index in indexes}


def _kind(clause: Clause, wanted: Wanted, found: Mapping[Term, str], dates: Collection[Term]) -> str | None:
    """The first that is awaited and that the clause is shaped like, or else the one that is under way."""
    odd = [clause.terms[index] for index in clause.odd]
    has_digits = any(2 * len(term.digits) > sum(map(str.isalpha, term.text)) for term in odd)
    has_date = any(term in dates for term in clause.own)
    has_street = not STREET_WORDS.isdisjoint(clause.words)
    fits = {
        **dict.fromkeys((NAME, MAIDEN_NAME), not (has_digits or has_date or has_street)),
        **dict.fromkeys(_DATES, has_date),
        ADDRESS: has_street or (has_digits and not has_date),
        NUMBER: has_digits and not (has_date or has_street),
        EMAIL: any(found.get(term) == EMAIL for term in clause.own),
        PASSWORD: True,
    }
    under_way = wanted.given[-1:]
    kind = next((kind for kind in (*wanted.awaited, *under_way) if fits[kind]), None)
    if (
        kind is None
        and under_way in ([NAME], [MAIDEN_NAME], [EMAIL])
        and (has_digits or has_date or has_street)
    ):
        # A number after a name or an e-mail address is something else, which the rules for numbers can judge.
        return next(iter(wanted.awaited), ADDRESS if has_street else None)
    return kind or [*under_way, *wanted.awaited][0]


def _words(clause: Clause, wanted: Wanted, kind: str) -> Sequence[int]:
    terms, odd = clause.terms, clause.odd
    marked = [i for i in odd if terms[i].proper or terms[i].is_mask or i in clause.spelled]
    has_address = kind == ADDRESS and any(terms[i].digits or terms[i].text in STREET_WORDS for i in odd)
    is_due = kind not in (*wanted.given, EMAIL) and not wanted.sure and wanted.talk <= DIGRESSION
    if clause.is_talk(lenient=not (is_due or has_address)):
        if kind in wanted.given and not has_address:
            return []
        if is_due and (wanted.asked or clause.announced) and len(_without_carriers(clause)) <= SHORT_ANSWER:
            return odd
        # "... is Anna Lee and the order never came" opens with its value, however much talk follows.
        opening = odd[:1] if odd and (clause.announced or clause.introduced) and terms[odd[0]].capital else []
        return [] if kind == EMAIL else sorted({*opening, *marked})
    in_one_sentence = kind == PASSWORD and wanted.last is not None and not wanted.last.closes
    unasked_sequel = kind in wanted.given and not (wanted.asked or clause.announced or in_one_sentence)
    if unasked_sequel and not all(terms[i].capital or terms[i].digits or i in marked for i in odd):
        return marked if kind == ADDRESS else []
    return _without_carriers(clause)


def _password(clause: Clause) -> Sequence[int]:
    """Any words can be one."""
    said = _without_carriers(clause)
    if clause.announced or not clause.is_talk(lenient=False):
        return said
    fewest = 1 if "it's" in clause.words else 2
    return said if fewest <= len(said) <= 5 and _NO_PASSWORD.isdisjoint(clause.words) else []


def _without_carriers(clause: Clause) -> range:
    """Leaves out the "I think it's" and the "please" around a value."""
    first = clause.odd[0] if clause.introduced else clause.span.start
    said = [
        i for i in range(first, clause.span.stop) if i in clause.odd or clause.terms[i].text not in _CARRIERS
    ]
    return range(said[0], said[-1] + 1) if said else range(0)


def _figures(clause: Clause, wanted: Wanted, kind: str, found: Mapping[Term, str]) -> Sequence[int]:
    terms = clause.terms
    figures = [
        i for i in clause.span if terms[i] in found or (i in clause.odd and _is_figure(terms[i], kind))
    ]
    if not figures:
        is_first = wanted.asked and not (wanted.given or clause.announced) and wanted.talk <= DIGRESSION
        misheard = is_first and not clause.is_talk(lenient=True)
        return range(clause.odd[0], clause.odd[-1] + 1) if misheard and len(clause.odd) > 1 else []
    if kind in _DATES:
        is_talk = clause.is_talk(lenient=True) and not (clause.announced or clause.introduced)
        return [] if is_talk else range(figures[0], figures[-1] + 1)
    return [index for index in figures if not _is_amount(clause, index, wanted)]


def _is_figure(term: Term, kind: str) -> bool:
    return bool(
        any(map(str.isdecimal, term.text))
        or term.is_mask
        or (kind in _DATES and (term.ordinal or term.text in MONTHS))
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
