"""Mask what is said in reply to a prompt. What was asked for outweighs how the answer is written."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ray_ser.redaction.clauses import Clause
from ray_ser.redaction.cues import REACH_S
from ray_ser.redaction.masks import NAME
from ray_ser.redaction.prompts import QUANTITY
from ray_ser.redaction.terms import Term, sentence
from ray_ser.redaction.values import Wanted, find_value
from ray_ser.redaction.vocabulary import word_set

PAUSE_S = 12.0
"""The longest wait between two parts of an answer."""
PATIENCE = 40
"""Words of other talk after which a question has been dropped."""
NEW_SUBJECT = 4
"""Words in a clause of talk that ends an answer."""
_AGAIN = word_set(
    "spell spelled spelt spelling repeat again pardon slowly catch rest continue city town state apartment"
)


@dataclass
class _Exchange:
    wanted: Wanted
    asker: Sequence[Term] | None
    """None where nobody asked, and the secret is `teller`'s to go on with."""
    teller: Sequence[Term] | None = None
    until_s: float = 0.0
    question_stop: int = 0
    """The asker's first term after the question."""
    replied: bool = False
    talk: int = 0
    over: bool = False


def find_answers(
    clauses: Sequence[Clause], found: Mapping[Term, str], dates: Collection[Term], one_channel: bool
) -> Iterator[tuple[Term, str, bool]]:
    """Each secret term, its mask, and whether it is the asker who says it.

    `found` has what is masked for its shape. Within one channel, two people may have been taken for one.
    """
    exchange = None
    for clause in sorted(clauses, key=lambda clause: clause.own[0].start_s):
        exchange = _prompted(exchange, clause)
        if exchange is None or clause.prompt or not _listens(exchange, clause, one_channel):
            continue
        value = find_value(clause, exchange.wanted, found, dates)
        yield from ((term, kind, clause.terms is exchange.asker) for term, kind in value.items())
        if value:
            exchange.until_s = clause.own[-1].end_s + (PAUSE_S if exchange.wanted.given else REACH_S)
        else:
            _hear_talk(exchange, clause)


def _prompted(exchange: _Exchange | None, clause: Clause) -> _Exchange | None:
    """The exchange that is under way at a clause."""
    now_s, end_s = clause.own[0].start_s, clause.own[-1].end_s
    if exchange and now_s > exchange.until_s + REACH_S:
        exchange = None
    if exchange and not clause.prompt and not _AGAIN.isdisjoint(clause.words):
        exchange.over, exchange.until_s = False, end_s + REACH_S
        exchange.talk = 0
    elif not (exchange or clause.prompt) and "spell" in clause.words and clause.own[-1].asks:
        exchange = _Exchange(Wanted(True, [NAME]), clause.terms, None, end_s + REACH_S, clause.span.stop)
    is_open = exchange is not None and not exchange.over and now_s <= exchange.until_s
    if (prompt := clause.prompt) and (prompt.asks or prompt.value is None):
        adds = exchange and is_open and exchange.asker is clause.terms and not exchange.replied
        is_aside = exchange and is_open and not (prompt.asks or exchange.wanted.complete)
        if not exchange or not (is_aside or (adds and exchange.wanted.asked)):
            exchange = _Exchange(Wanted(prompt.asks), clause.terms)
        exchange.wanted.add(prompt.kind)
        exchange.until_s = end_s + REACH_S
        if clause.terms is exchange.asker:
            exchange.question_stop = sentence(clause.terms, clause.span.start).stop
    elif clause.announced:
        if not (exchange and is_open and (exchange.teller is None or exchange.teller is clause.terms)):
            exchange = _Exchange(Wanted(asked=False), None, clause.terms)
        exchange.wanted.add(clause.announced)
        exchange.until_s = end_s + REACH_S
    return exchange


def _listens(exchange: _Exchange, clause: Clause, one_channel: bool) -> bool:
    """Whether a clause could be the answer, or its read-back."""
    if exchange.over or clause.own[0].start_s > exchange.until_s or exchange.wanted.kinds == [QUANTITY]:
        exchange.replied = exchange.replied or clause.terms is not exchange.asker
        return False
    if clause.announced:
        return True
    if exchange.teller is not None:
        return clause.terms is exchange.teller
    if clause.terms is exchange.asker:
        if clause.span.start < exchange.question_stop or not (exchange.replied or one_channel):
            return False
        exchange.replied = exchange.replied or bool(clause.odd)
        if not (exchange.wanted.given or one_channel):
            exchange.over = _asks_something_else(clause)
            return False
    else:
        exchange.replied = True
    return True


def _hear_talk(exchange: _Exchange, clause: Clause) -> None:
    exchange.talk += len(clause.span)
    moved_on = (
        exchange.wanted.complete and len(clause.span) >= NEW_SUBJECT and _AGAIN.isdisjoint(clause.words)
    )
    if moved_on or exchange.talk > PATIENCE or (exchange.wanted.given and _asks_something_else(clause)):
        exchange.over = True


def _asks_something_else(clause: Clause) -> bool:
    return clause.own[-1].asks and len(clause.span) > 2 and _AGAIN.isdisjoint(clause.words)
