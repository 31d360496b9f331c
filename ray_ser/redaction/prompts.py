"""Find where a secret is asked for ("What is your PIN?") or announced ("My name is ...")."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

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
from ray_ser.redaction.phrases import QUANTITY, find_phrases
from ray_ser.redaction.terms import Term, is_everyday, lead_in, sentence, text_at
from ray_ser.redaction.vocabulary import FILLERS, MONTHS, UNITS, word_set

_THINGS = word_set(
    "company company's business product plan file brand bank store shop merchant app branch item medication "
    "hotel network device model song ip web website offer promotion promo coupon discount error warranty "
    "contract subscription trial link pet school car"
)
"""Their name, address, code or expiry is nobody's secret."""
_REQUESTS = word_set(
    "what what's which when can could may please need confirm verify tell give spell state say provide read "
    "enter take start ask want repeat remind share know require spelling ahead get like mind"
)
_ACTIONS = word_set(
    "reset resetting change changed update updated forgot forgotten send sent set mailed text"
)
_VERBS = word_set("is was are has been will i i'm i've we we've you it it's that's they thank thanks")
_COPULAS = word_set("is was are as be it's that's")
_PREDICATES = word_set(
    "not no wrong incorrect invalid correct right fine locked blocked expired changed different missing too "
    "being already never always also misspelled spelled rejected reset updated old outdated out due going "
    "required needed listed showing working stolen compromised same"
)
_PURPOSES = word_set("get log login access be see make sign use check something a my your our this that keep")
_HEDGES = FILLERS | word_set("still now just actually probably please date the")


@dataclass(frozen=True)
class Prompt:
    kind: str
    """The mask of what is to come."""
    start: int
    asks: bool
    """False where it is only spoken of, or announced."""
    value: int | None
    """Where the speaker goes on to say it."""


def find_prompts(terms: Sequence[Term]) -> Iterator[Prompt]:
    for cue, kind, form in find_phrases(terms):
        if form != "noun":
            yield Prompt(kind, cue.start, form == "question", cue.stop if form == "announcement" else None)
        elif not _is_about_a_thing(terms, cue, kind):
            value = None if kind == QUANTITY else _value_start(terms, cue, kind)
            asks = _is_asked(terms, cue, value)
            if asks or value is not None or _hints(terms, cue, kind):
                yield Prompt(kind, cue.start, asks, value)


def _is_about_a_thing(terms: Sequence[Term], cue: range, kind: str) -> bool:
    owner = list(lead_in(terms, cue.start, 2 if kind == EXPIRY_DATE else 1))
    if text_at(terms, cue.stop) == "of" and not terms[cue[-1]].punctuated:
        if kind == NUMBER:
            return text_at(terms, cue.stop + 1) in UNITS
        owner += [text_at(terms, cue.stop + ahead) for ahead in (1, 2, 3)]
    if kind == EMAIL:  # The message, or the verb.
        is_owned = not {"my", "your", "what", "which", "his", "her"}.isdisjoint(lead_in(terms, cue.start, 3))
        return len(cue) == 1 and not is_owned and bool(owner) and owner[0] != "and"
    if kind == ADDRESS:
        return not {"ip", "web", "website", "branch", "to", "will", "can"}.isdisjoint(owner[:1])
    return kind != PASSWORD and not _THINGS.isdisjoint(owner)


def _is_asked(terms: Sequence[Term], cue: range, value: int | None) -> bool:
    whole = sentence(terms, cue.start)
    before = list(lead_in(terms, cue.start, 12))
    words = {terms[index].text for index in whole}
    is_question = terms[whole[-1]].asks
    if {"my", "our"}.intersection(before[:3]):
        return is_question and "you" in before and not {"need", "want", "like"}.isdisjoint(before[:4])
    if _ACTIONS.intersection(before[:4]) and words.isdisjoint({"what", "what's", "which", "where"}):
        return False
    if is_question or value is not None:
        return is_question
    if text_at(terms, cue.stop) in _VERBS and cue.stop + 1 < whole.stop and not terms[cue[-1]].punctuated:
        return not {"what", "tell", "confirm"}.isdisjoint(before)
    # A question mark is often not written.
    is_next = any(one in ("your", "the") and other in ("and", "now") for one, other in pairwise(before[:5]))
    is_fragment = is_next or (len(whole) <= 14 and _VERBS.isdisjoint(_clause_before(terms, cue.start)))
    return is_fragment or "please" in words or not _REQUESTS.isdisjoint(before)


def _hints(terms: Sequence[Term], cue: range, kind: str) -> bool:
    """Even "there are three digits on the back" may get a number in reply."""
    return kind == NUMBER and "my" not in lead_in(terms, cue.start, 3)


def _clause_before(terms: Sequence[Term], index: int) -> Iterator[str]:
    nearest_first = reversed(terms[max(0, index - 12) : index])
    return (term.text for term in takewhile(lambda term: not (term.punctuated or term.closes), nearest_first))


def _value_start(terms: Sequence[Term], cue: range, kind: str) -> int | None:
    """After "is" in "the name on the card is ...", or straight after the cue in "last name Smith"."""
    whole, before = sentence(terms, cue[-1]), list(lead_in(terms, cue.start))
    if "my" in before[:3] and text_at(terms, copula := cue.start - before.index("my") - 2) == "is":
        # "Bluebird is my password."
        said = range(whole.start, copula)
        if 0 < len(said) <= 3 and not is_everyday(terms, said[-1]):
            return said.start
    links = _COPULAS | {"to"} if _ACTIONS.intersection(before) else _COPULAS
    for index in range(cue.stop, min(whole.stop, cue.stop + 7)):
        term = terms[index]
        if term.text in links and text_at(terms, index + 1) != "be":
            if term.text == "be" and text_at(terms, index - 2) in ("needs", "has", "have", "need"):
                return None
            unfinished = term.closes and (term.asks or "your" in before)
            return None if unfinished or _is_remark(terms, index) else index + 1
        if term.text in ("and", "but", "because", "so", "if", "when", "or"):
            return None
        if not is_everyday(terms, index):
            adjacent = all(
                terms[between].text in _HEDGES | {"in", "on"} for between in range(cue.stop, index)
            )
            if adjacent and _opens_value(terms, index, kind, before):
                return index
            if text_at(terms, cue.stop) not in ("of", "on", "for"):
                return None
    # "My security code", a pause, and then the code.
    paused = cue.stop == whole.stop < len(terms) and "my" in before[:3] and _ACTIONS.isdisjoint(before)
    return cue.stop if paused and terms[cue.stop].digits else None


def _is_remark(terms: Sequence[Term], link: int) -> bool:
    """As in "my password is not working", or "your name as it is on the card"."""
    index = link + 1
    while text_at(terms, index) in _HEDGES:
        index += 1
    if terms[link].text == "to" and text_at(terms, index) in _PURPOSES:
        return True
    if terms[link].text == "as":
        return index < len(terms) and is_everyday(terms, index)
    return text_at(terms, index) in _PREDICATES and not terms[index].proper


def _opens_value(terms: Sequence[Term], index: int, kind: str, before: Sequence[str]) -> bool:
    term = terms[index]
    if term.digits or term.is_mask or (term.text in MONTHS and kind in (BIRTH_DATE, EXPIRY_DATE)):
        return True
    if kind == PASSWORD:
        return term.proper != terms[index - 1].punctuated or "is" in before[:2]
    owned = not {"my", "your", "last", "first"}.isdisjoint(before[:1])
    return kind in (NAME, MAIDEN_NAME) and (term.proper or (owned and not term.capital))
