"""Pick the secret out of one clause of an answer, and say which of those that are wanted it is."""

from collections.abc import Collection, Mapping, Sequence

from ray_ser.redaction.clauses import Clause
from ray_ser.redaction.figures import DATES, find_figures
from ray_ser.redaction.masks import (
    ADDRESS,
    EMAIL,
    MAIDEN_NAME,
    NAME,
    NUMBER,
    PASSWORD,
)
from ray_ser.redaction.streets import STREET_WORDS
from ray_ser.redaction.terms import Term
from ray_ser.redaction.vocabulary import FILLERS, word_set
from ray_ser.redaction.wanted import DIGRESSION, SHORT_ANSWER, Wanted

_FIGURES = (NUMBER, *DATES)
_CARRIERS = FILLERS | word_set(
    "it it's its is that's yes yeah no sure okay ok oh well so my the please hi hello thanks thank you right "
    "good great perfect fine alright sorry again still now just here also mr mrs ms miss dr with but this"
)
_NO_PASSWORD = word_set(
    "no not don't can't didn't forgot forgotten remember know why what which sorry moment second minute "
    "hold hang wait let think thanks thank course right alright hello password already again need mhm very"
)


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
        indexes = find_figures(clause, wanted, kind, found)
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
        **dict.fromkeys(DATES, has_date),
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
