"""Mask what is said in reply to a prompt. What was asked for outweighs how the answer is written."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from ray_ser.redaction.clauses import Clause
from ray_ser.redaction.cues import REACH_S
from ray_ser.redaction.masks import ADDRESS, NAME, NUMBER
from ray_ser.redaction.phrases import QUANTITY
from ray_ser.redaction.terms import Term, lead_in, sentence
from ray_ser.redaction.values import find_value
from ray_ser.redaction.vocabulary import HOLDER_WORDS, word_set
from ray_ser.redaction.wanted import Wanted

PAUSE_S = 12.0
"""The longest wait between two parts of an answer."""
PATIENCE = 40
"""Words of other talk after which a question has been dropped."""
NEW_SUBJECT = 4
"""Words in a clause of talk that ends an answer."""
_AGAIN = word_set(
    "spell spelled spelt spelling repeat again pardon slowly catch rest continue city town state apartment"
)
_STAYS = _AGAIN | word_set("right correct ahead say said mean")
"""Talk with one of these is still about the answer."""


@dataclass
class _Exchange:
    """A prompt and the talk that follows it."""

    wanted: Wanted
    opener: Sequence[Term]
    """The terms of the speaker who prompted."""
    volunteered: bool = False
    """Whether the secret is the opener's own, which nobody asked for."""
    until_s: float = 0.0
    question_stop: int = 0
    """The opener's first term after the question."""
    replied: bool = False
    over: bool = False
    said: list[str] = field(default_factory=list)
    """The words of the answer."""

    def is_open(self, clause: Clause) -> bool:
        return not self.over and clause.own[0].start_s <= self.until_s

    def renew(self, clause: Clause, seconds: float = REACH_S) -> None:
        self.over, self.until_s = False, clause.own[-1].end_s + seconds

    def is_asker(self, clause: Clause) -> bool:
        return clause.terms is self.opener and not self.volunteered

    def listens(self, clause: Clause, one_channel: bool) -> bool:
        """Whether a clause could be the answer, or its read-back."""
        self.replied |= clause.terms is not self.opener
        if not self.is_open(clause) or self.wanted.kinds == [QUANTITY] or clause.prompt:
            return False
        if clause.announced or not self.is_asker(clause):
            return clause.terms is self.opener or not self.volunteered
        if clause.span.start < self.question_stop or (clause.leads_question and self.wanted.given):
            return False
        if one_channel:
            self.replied |= bool(clause.odd)
            return True
        if not self.wanted.given:
            self.wanted.talk += len(clause.span) * self.replied
            self.over = (self.replied and _asks_something_else(clause)) or self.wanted.talk > PATIENCE
            return False
        if not (reads_back := self._reads_back(clause)):
            self.hear_talk(clause)
        return reads_back

    def _reads_back(self, clause: Clause) -> bool:
        odd = [clause.terms[index] for index in clause.odd]
        is_marked = any(term.proper or term.digits or term.is_mask for term in odd)
        return is_marked or any(get_close_matches(term.written.lower(), self.said, 1, 0.5) for term in odd)

    def hear_talk(self, clause: Clause) -> None:
        self.wanted.talk += len(clause.span)
        moved_on = self.wanted.complete and len(clause.span) >= NEW_SUBJECT and not _stays(clause)
        asks_on = bool(self.wanted.given) and _asks_something_else(clause)
        self.over = moved_on or asks_on or self.wanted.talk > PATIENCE


def find_answers(
    clauses: Sequence[Clause], found: Mapping[Term, str], dates: Collection[Term], one_channel: bool
) -> Iterator[tuple[Term, str, bool]]:
    """Each secret term, its mask, and whether it is the asker who says it.

    `found` has what is masked for its shape. Within one channel, two people may have been taken for one.
    """
    exchange = None
    for clause in sorted(clauses, key=lambda clause: clause.own[0].start_s):
        if exchange and clause.own[0].start_s > exchange.until_s + REACH_S:
            exchange = None
        if exchange and exchange.is_open(clause) and _is_part_of_address(exchange, clause):
            clause = replace(clause, prompt=None, announced=None)
        exchange = _prompted(exchange, clause)
        if exchange is None or not exchange.listens(clause, one_channel):
            continue
        if value := find_value(clause, exchange.wanted, found, dates):
            yield from ((term, kind, exchange.is_asker(clause)) for term, kind in value.items())
            exchange.said += (term.written.lower() for term in value)
            exchange.renew(clause, PAUSE_S if exchange.wanted.complete else REACH_S)
        else:
            exchange.hear_talk(clause)


def _prompted(latest: _Exchange | None, clause: Clause) -> _Exchange | None:
    """The exchange that is under way at a clause."""
    exchange, prompt = latest if latest and latest.is_open(clause) else None, clause.prompt
    if prompt and (prompt.asks or prompt.value is None):
        if not (exchange and _adds_to(exchange, clause, prompt.asks)):
            exchange = _Exchange(Wanted(prompt.asks), clause.terms)
        if clause.terms is exchange.opener:
            exchange.question_stop = sentence(clause.terms, clause.span.start).stop
        exchange.wanted.add(prompt.kind)
    elif clause.announced:
        if not exchange or (exchange.volunteered and exchange.opener is not clause.terms):
            exchange = _Exchange(Wanted(asked=False), clause.terms, volunteered=True)
        exchange.wanted.add(clause.announced)
    elif latest and _asks_again(clause):
        exchange, latest.wanted.talk = latest, 0
    elif "spell" in clause.words and clause.own[-1].asks:
        exchange = _Exchange(Wanted(True, [NAME]), clause.terms, question_stop=clause.span.stop)
    else:
        return latest
    exchange.renew(clause)
    return exchange


def _adds_to(exchange: _Exchange, clause: Clause, asks: bool) -> bool:
    """As the second half of "your name and address" does, or a mention that leaves the question standing."""
    if asks:
        return exchange.wanted.asked and exchange.is_asker(clause) and not exchange.replied
    return not exchange.wanted.complete


def _is_part_of_address(exchange: _Exchange, clause: Clause) -> bool:
    """The "number" of "plot number 43, Green Park" announces no number of its own."""
    kind = clause.prompt.kind if clause.prompt and not clause.prompt.asks else clause.announced
    owned = not (HOLDER_WORDS | {"my", "your"}).isdisjoint(lead_in(clause.terms, clause.span.start, 4))
    return kind == NUMBER and exchange.wanted.kinds[-1] == ADDRESS and not owned


def _asks_again(clause: Clause) -> bool:
    if _AGAIN.isdisjoint(clause.words):
        return False
    whole = [clause.terms[index] for index in sentence(clause.terms, clause.span.start)]
    return whole[-1].asks or any(term.text in ("please", "sorry", "spell", "repeat") for term in whole)


def _asks_something_else(clause: Clause) -> bool:
    return clause.own[-1].asks and len(clause.span) > 2 and not _stays(clause)


def _stays(clause: Clause) -> bool:
    return any(clause.terms[index].text in _STAYS for index in sentence(clause.terms, clause.span.start))
