"""What the conversation has lately asked for, by any speaker."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal

from ray_ser.redaction.terms import Term, text_at
from ray_ser.redaction.vocabulary import BIRTH_WORDS, EMAIL_WORDS, SECRET_WORDS

Topic = Literal["secret", "birth", "email", "quantity"]

REACH_S = 30.0
"""Long enough to fetch a card from a wallet."""
_PHRASES: dict[str, Topic] = {
    "last 4": "secret",
    "the back": "secret",
    "how much": "quantity",
    "how many": "quantity",
    "what time": "quantity",
    "what year": "quantity",
}
_WORDS: dict[str, Topic] = {
    **dict.fromkeys(SECRET_WORDS, "secret"),
    **dict.fromkeys(BIRTH_WORDS, "birth"),
    **dict.fromkeys(EMAIL_WORDS, "email"),
    "amount": "quantity",
}


class Cues:
    def __init__(self, speakers: Sequence[Sequence[Term]]) -> None:
        self._times: dict[Topic, list[float]] = {"secret": [], "birth": [], "email": [], "quantity": []}
        self._figures = sorted((t for terms in speakers for t in terms if t.digits), key=lambda t: t.start_s)
        for terms in speakers:
            for index, term in enumerate(terms):
                if topic := _WORDS.get(term.text) or _PHRASES.get(f"{term.text} {text_at(terms, index + 1)}"):
                    self._times[topic].append(term.start_s)
        for times in self._times.values():
            times.sort()

    def raised(self, topic: Topic, term: Term) -> bool:
        """Whether the topic came up shortly before the term."""
        return self._age_s(topic, term) <= REACH_S

    def latest(self, term: Term) -> Topic | None:
        topic = min(self._times, key=lambda topic: self._age_s(topic, term))
        if topic == "quantity" and self.raised(topic, term) and not self._answers_quantity(term):
            return None
        return topic if self.raised(topic, term) else None

    def _answers_quantity(self, term: Term) -> bool:
        """The first figure after "How much?" does, and so does its read-back. A later one may be a code."""
        asked_s = term.start_s - self._age_s("quantity", term)
        first = bisect_right(self._figures, asked_s, key=lambda figure: figure.start_s)
        return first == len(self._figures) or self._figures[first].digits == term.digits

    def _age_s(self, topic: Topic, term: Term) -> float:
        times = self._times[topic]
        index = bisect_right(times, term.start_s)
        return term.start_s - times[index - 1] if index else float("inf")
