"""How much a speaker's words sound like an agent's or a customer's, by a linear model on word n-grams."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

WEIGHTS = Path(__file__).with_name("role_words.json")
"""Written by tools/train_roles.py: for each language, each n-gram's log odds of agent against customer."""
LONGEST_GRAM = 3
SUREST = 4.0
"""No one sentence settles a role: a customer may quote an agent, and a turn may go to the wrong speaker."""
SMALL_TALK = 0.5
"""What is taken off every sentence's log odds, so that hours of chat add up to nothing."""


@dataclass(frozen=True)
class Evidence:
    """Log odds, summed apart over the sentences that speak for each role."""

    agent: float = 0.0
    customer: float = 0.0
    words: int = 0

    @property
    def lead(self) -> float:
        """Positive for an agent."""
        return self.agent - self.customer

    @property
    def pace(self) -> float:
        """The lead for each word. An agent can say little without giving the role away."""
        return self.lead / max(1, self.words)

    @property
    def consistency(self) -> float:
        """From 0, where the sentences cancel out, to 1, where they all agree."""
        return abs(self.lead) / (self.agent + self.customer) if self.lead else 0.0


def weigh(texts: Iterable[str], language: str) -> Evidence:
    """A sentence counts once however often it is said. A language without a model gives no evidence."""
    weights = _weights().get(language, {})
    said = {grams(sentence) for text in texts for sentence in sentences(text)}
    odds = sorted(sum(weights.get(gram, 0.0) for gram in sentence) for sentence in said)
    agent, customer = (
        sum(min(SUREST, max(0.0, sign * one - SMALL_TALK)) for one in odds) for sign in (1, -1)
    )
    return Evidence(agent, customer, sum(" " not in gram for sentence in said for gram in sentence))


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!])(?<!\bM[rs]\.)(?<!\bMrs\.)\s+", text)


def grams(sentence: str) -> tuple[str, ...]:
    """Its distinct n-grams. Every number is "0", and "^" marks the start."""
    words = ["^", *re.findall(r"[^\W\d_]+|0", re.sub(r"\d[\d\W]*", " 0 ", sentence.lower()))]
    spans = ((first, size) for size in range(1, LONGEST_GRAM + 1) for first in range(len(words) - size + 1))
    return tuple(sorted({" ".join(words[first : first + size]) for first, size in spans} - {"^"}))


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads(WEIGHTS.read_text("utf-8"))["languages"]
