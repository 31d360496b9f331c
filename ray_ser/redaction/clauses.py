"""Cut a call into clauses, and tell one that gives a name, an address or a code from one that is talk."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ray_ser.redaction.numbers import is_pronoun
from ray_ser.redaction.prompts import Prompt, find_prompts
from ray_ser.redaction.quantities import with_unit
from ray_ser.redaction.terms import Term, is_everyday, text_at
from ray_ser.redaction.vocabulary import FILLERS, PRONOUNS, UNITS, word_set

_SUBJECTS = PRONOUNS | word_set("i'm i'd i've i'll we're you're don't can't not")
_STARTERS = _SUBJECTS - {"it", "that", "this"} | word_set(
    "my calling from with how what because but speaking here thanks thank please"
)
_INTRODUCERS = word_set("is it's its that's was be i'm am under as at in called spelled spelt try use says")


@dataclass(frozen=True)
class Clause:
    terms: Sequence[Term]
    """All of its speaker's."""
    span: range
    spelled: Collection[int]
    prompt: Prompt | None = None
    """The one that it opens with."""
    announced: str | None = None
    """The kind of secret that its speaker has just said it would be."""
    leads_question: bool = False
    """Whether it is the "kindly state your" of a question."""

    @property
    def own(self) -> Sequence[Term]:
        return self.terms[self.span.start : self.span.stop]

    @cached_property
    def words(self) -> set[str]:
        return {term.text for term in self.own}

    @cached_property
    def odd(self) -> list[int]:
        """Its terms that are not of ordinary talk."""
        return [index for index in self.span if _is_odd(self.terms, index, self.spelled)]

    @property
    def introduced(self) -> bool:
        """As in "I think it's Sullivan"."""
        before = self.terms[self.span.start : self.odd[0]] if self.odd else ()
        lead = [term.text for term in before if term.text not in FILLERS]
        return bool(lead) and lead[-1] in _INTRODUCERS

    def continues(self, term: Term | None) -> bool:
        """Whether it follows a term in one breath, as "my dog" does "I love"."""
        before = self.terms[self.span.start - 1]
        return before is term and not (term.closes or term.punctuated) and self.own[0].text == "my"

    def is_talk(self, lenient: bool) -> bool:
        """A transcriber writes a strange name as ordinary words, so it takes mostly everyday ones to be talk.

        With `lenient`, a subject is enough.
        """
        if not self.odd:
            return True
        is_plain = not any(self.terms[index].capital or self.terms[index].digits for index in self.odd)
        is_remark = lenient and is_plain and not {"this", "i", "i'm"}.isdisjoint(self.words)
        if self.announced or (self.introduced and not is_remark):
            return self.span.stop - self.odd[0] > 2 * len(self.odd) + 1
        if lenient and len(self.span) > 2 and not (_SUBJECTS | {"my", "me"}).isdisjoint(self.words):
            return True
        return sum(term.text not in FILLERS for term in self.own) > max(3, 2 * len(self.odd))


def find_clauses(terms: Sequence[Term], spelled: Collection[int]) -> Iterator[Clause]:
    prompts = {prompt.start: prompt for prompt in find_prompts(terms)}
    announced = {prompt.value: prompt.kind for prompt in prompts.values()}
    start, has_odd = 0, False
    for index, term in enumerate(terms):
        has_odd = has_odd or _is_odd(terms, index, spelled)
        stop = index + 1
        moves_on = has_odd and text_at(terms, stop) in _STARTERS and not _is_odd(terms, stop, spelled)
        if term.closes or term.punctuated or moves_on or stop in prompts or stop in announced:
            leads = stop in prompts and prompts[stop].asks and not (term.closes or term.punctuated)
            yield Clause(terms, range(start, stop), spelled, prompts.get(start), announced.get(start), leads)
            start, has_odd = stop, False


def _is_odd(terms: Sequence[Term], index: int, spelled: Collection[int]) -> bool:
    term = terms[index]
    if 0 < len(term.digits) < 3 and term.value is not None:
        is_count = text_at(terms, index + 1) in UNITS and not (term.punctuated or term.closes)
        is_one = is_pronoun(terms, index) and is_everyday(terms, index - 1) and not term.capital
        return not (is_count or is_one or with_unit(terms, index))
    is_letter = len(term.written) == 1 and term.punctuated and index > 0 and terms[index - 1].punctuated
    return is_letter or index in spelled or not is_everyday(terms, index)
