"""Find people's names that nobody was heard to ask for: after a title, or by the NER model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from ray_ser.redaction.glossary import UNIMPORTANT
from ray_ser.redaction.masks import MAIDEN_NAME, NAME
from ray_ser.redaction.terms import Term, is_everyday, sentence, text_at
from ray_ser.redaction.vocabulary import EVERYDAY, MONTHS, NOT_NAMES, word_set

if TYPE_CHECKING:
    from ray_ser.redaction.ner import Tagger

NER_MODEL = "dslim/distilbert-NER"
ENGLISH = 0.4
"""The least chance of a name. Missing one costs more than masking a word too many."""
FOREIGN_PROPER, FOREIGN_NOUN, FOREIGN_OPENING = 0.01, 0.15, 0.4
"""The model knows only English. It counts the more, the less a capital says by itself: inside a
sentence, inside a German one, and at the start."""
SHORT_REPLY = 6
"""A sentence of up to this many words is read with the question before it."""
_TITLES = word_set("mr mrs ms mister miss dr doctor prof professor")
_COMPANIES = word_set(
    "bank insurance company inc ltd llc corporation group services airlines energy telecom union financial "
    "store hotel clinic hospital university support"
)
_DETERMINERS = word_set("the a an my your our his her their no every some any")
_OBJECTS = word_set("the a my your this that me it")
_MONTH_NAMES = word_set("april may june august jan")


def after_titles(terms: Sequence[Term], cased: bool) -> Iterator[Term]:
    for index, term in enumerate(terms):
        if term.text not in _TITLES or term.punctuated:
            continue
        if not cased and term.text not in ("miss", "doctor") and text_at(terms, index + 1) not in EVERYDAY:
            yield from terms[index + 1 : index + 2]
        for ahead in range(index + 1, min(len(terms), index + 4)):
            if not terms[ahead].capital or is_everyday(terms, ahead) or names_company(terms, ahead):
                break
            yield terms[ahead]
            if terms[ahead].punctuated or not terms[ahead].proper:
                break


def names_company(terms: Sequence[Term], index: int) -> bool:
    """Whether a term is among capitalised words that end as "Harper Valley National Bank" does."""
    for term in terms[index : index + 5]:
        if term.text in _COMPANIES:
            return term is not terms[index] and term.capital
        if not term.capital or term.punctuated or term.closes:
            break
    return False


class NameFinder:
    """For one call. The model reads only sentences with a capitalised word that is still unexplained."""

    def __init__(self, language: str, use_model: bool) -> None:
        self._english, self._use_model = language == "en", use_model
        self._read: dict[tuple[str, ...], list[float]] = {}

    def __call__(self, speakers: Sequence[Sequence[Term]], masks: Mapping[Term, str]) -> Iterator[Term]:
        sentences = sorted(
            ((terms, span) for terms in speakers for span in _sentences(terms)),
            key=lambda found: found[0][found[1].start].start_s,
        )
        question: Sequence[Term] = ()
        for terms, span in sentences:
            own = terms[span.start : span.stop]
            bars = {terms[i]: bar for i in span if terms[i] not in masks and (bar := self._bar(terms, i))}
            if bars and self._use_model:
                chances = self._chances(question if len(own) <= SHORT_REPLY else (), own, masks)
                yield from (term for term, bar in bars.items() if chances[term] >= bar)
            else:
                yield from bars
            question = own if own[-1].asks else ()

    def _bar(self, terms: Sequence[Term], index: int) -> float | None:
        """The least chance at which a term is taken for a name. None if it cannot be one."""
        term = terms[index]
        if not term.capital or term.digits or term.ordinal or term.text in NOT_NAMES or term.text in _TITLES:
            return None
        if is_everyday(terms, index) or names_company(terms, index) or term.text in _COMPANIES:
            return None
        if term.text in MONTHS and (
            term.text not in _MONTH_NAMES or text_at(terms, index + 1)[:1].isdecimal()
        ):
            return None
        if self._english:
            is_verb = (
                not (term.proper or term.punctuated or term.closes) and terms[index + 1].text in _OBJECTS
            )
            return None if is_verb else ENGLISH
        if term.proper:
            return FOREIGN_PROPER
        if _is_glossed(term):
            return None
        if index == 0 or terms[index - 1].closes:
            has_surname = not (term.punctuated or term.closes) and terms[index + 1].capital
            return (
                FOREIGN_OPENING
                if has_surname or (self._use_model and _tagger().knows(term.written))
                else None
            )
        described = index > 1 and text_at(terms, index - 2) in _DETERMINERS and not terms[index - 1].capital
        return None if described or terms[index - 1].text in _DETERMINERS else FOREIGN_NOUN

    def _chances(
        self, question: Sequence[Term], own: Sequence[Term], masks: Mapping[Term, str]
    ) -> dict[Term, float]:
        shown = _shown(question, masks) | _shown(own, masks)
        words = tuple(shown.values())
        if words not in self._read:
            self._read[words] = _tagger()(words)
        return dict(zip(shown, self._read[words], strict=True))


def _tagger() -> Tagger:
    from ray_ser.redaction.ner import load_tagger  # It imports torch.

    return load_tagger(NER_MODEL)


def _sentences(terms: Sequence[Term]) -> Iterator[range]:
    start = 0
    while start < len(terms):
        stop = sentence(terms, start).stop
        yield range(start, stop)
        start = stop


def _shown(terms: Sequence[Term], masks: Mapping[Term, str]) -> dict[Term, str]:
    """The words for the model. A stand-in for each mask makes them the same before and after masking."""
    shown = {}
    for mask, run in groupby(terms, masks.get):
        if mask:
            shown[next(run)] = "John" if mask in (NAME, MAIDEN_NAME) else "that"
            continue
        for term in run:
            word = (
                term.text
                if _is_glossed(term) and term.text != UNIMPORTANT and not term.proper
                else term.written
            )
            word = word.title() if len(word) > 4 and word.isupper() else word
            shown[term] = word + ("?" if term.asks else "." if term.closes else "," * term.punctuated)
    return shown


def _is_glossed(term: Term) -> bool:
    return term.text.lower() != term.written.lower()
