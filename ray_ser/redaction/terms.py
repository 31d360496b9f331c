"""The unit that the rules read, and ways to look around one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ray_ser.redaction.masks import MASKS
from ray_ser.redaction.vocabulary import EVERYDAY, PRONOUNS


@dataclass(frozen=True, eq=False)
class Term:
    text: str
    """English, in lower case and without outer punctuation. A number that was spoken in words is in figures.
    A foreign word with no gloss is in upper case, so that it matches no English one."""
    written: str
    """As transcribed, without outer punctuation."""
    segment: int
    words: range
    start_s: float
    end_s: float
    closes: bool = False
    """Whether a sentence or a segment ends here."""
    punctuated: bool = False
    asks: bool = False
    """Whether a question mark follows."""
    proper: bool = False
    """Whether it has a capital where only a name would."""
    digits: str = ""
    ordinal: int | None = None

    @property
    def value(self) -> int | None:
        """The number, if the term is a short whole number and nothing else."""
        return int(self.text) if self.text.isdecimal() and len(self.text) < 10 else None

    @property
    def capital(self) -> bool:
        return self.written[:1].isupper()

    @property
    def is_mask(self) -> bool:
        return self.text in MASKS


def text_at(terms: Sequence[Term], index: int) -> str:
    return terms[index].text if 0 <= index < len(terms) else ""


def lead_in(terms: Sequence[Term], index: int, limit: int = 8) -> Iterator[str]:
    """The words before a term in its sentence, nearest first."""
    for term in reversed(terms[max(0, index - limit) : index]):
        if term.closes:
            return
        yield term.text


def sentence(terms: Sequence[Term], index: int, limit: int = 30) -> range:
    """The sentence around a term, up to `limit` terms either way."""
    stop = index + 1
    while stop < min(len(terms), index + limit) and not terms[stop - 1].closes:
        stop += 1
    return range(index - len(list(lead_in(terms, index, limit))), stop)


def is_everyday(terms: Sequence[Term], index: int) -> bool:
    """Whether a term is a word of ordinary talk, and so hardly a part of a name or an address."""
    term = terms[index]
    if term.text in ("will", "may") and term.capital:
        return text_at(terms, index + 1) in PRONOUNS and not term.punctuated
    return term.text in EVERYDAY and not term.proper
