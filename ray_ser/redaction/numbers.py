"""Find the digits to mask. A number is secret unless it reads as something else."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise

from ray_ser.redaction.cues import REACH_S, Cues
from ray_ser.redaction.quantities import named_as_quantity, shaped_as_quantity, with_unit
from ray_ser.redaction.terms import Term, lead_in, text_at
from ray_ser.redaction.vocabulary import (
    FILLERS,
    HOLDER_WORDS,
    REPEATS,
    SECRET_WORDS,
    SOUND_ALIKES,
    TALK,
    ZEROS,
)

SECRET_DIGITS = 3
"""The length of the shortest secret, a card's security code."""
RUN_PAUSE_S = 5.0
GROUP_WORDS = 3
"""The most words between two groups of one number, as in "and then it's"."""
ECHO_S = 8.0
_EXPECTED = TALK | SOUND_ALIKES | SECRET_WORDS | HOLDER_WORDS


def find_numbers(speakers: Sequence[Sequence[Term]], dates: Collection[Term], cues: Cues) -> Iterator[Term]:
    secret: list[list[Term]] = []
    doubtful: list[list[Term]] = []
    for terms in speakers:
        readable = {term for term in terms if term in dates}
        for index, term in enumerate(terms):
            if term.digits:
                readable.update(terms[part] for part in with_unit(terms, index))
        runs = [run for run in _runs(terms, readable, cues) if not named_as_quantity(terms, run, cues)]
        for chain in _chains(terms, runs):
            spoken = _spoken_digits(terms, chain, readable)
            if _is_secret(terms, chain, spoken, cues):
                secret.append(spoken)
            elif not _is_only_a_pronoun(terms, chain):
                doubtful.append(spoken)
    for spoken in (*secret, *_echoes(doubtful, secret)):
        yield from spoken


def _runs(terms: Sequence[Term], readable: Collection[Term], cues: Cues) -> Iterator[range]:
    """Spans from one number to another with only fillers and sound-alikes between."""
    run = None
    for index, term in enumerate(terms):
        is_number = term not in readable if term.digits else _only_sounds_like(terms, index, cues)
        continues = is_number or term.text in SOUND_ALIKES or term.text in FILLERS or term.text == "point"
        if run and (not continues or term.start_s - terms[index - 1].end_s > RUN_PAUSE_S):
            yield run
            run = None
        if is_number:
            run = range(run.start if run else index, index + 1)
    if run:
        yield run


def _only_sounds_like(terms: Sequence[Term], index: int, cues: Cues) -> bool:
    """Whether a term is in the middle of an answer such as "oh oh oh oh", which has no number in it."""
    alike = all(text_at(terms, near) in SOUND_ALIKES for near in (index, index - 1, index + 1))
    return alike and cues.raised("secret", terms[index])


def _chains(terms: Sequence[Term], runs: Sequence[range]) -> list[list[range]]:
    """Runs that are close enough to be groups of one number."""
    chains = [[run] for run in runs[:1]]
    for before, run in pairwise(runs):
        if run.start - before.stop <= GROUP_WORDS and _pause_s(terms, before, run) <= REACH_S:
            chains[-1].append(run)
        else:
            chains.append([run])
    return chains


def _pause_s(terms: Sequence[Term], before: range, after: range) -> float:
    return terms[after.start].start_s - terms[before[-1]].end_s


def _spoken_digits(terms: Sequence[Term], chain: Sequence[range], readable: Collection[Term]) -> list[Term]:
    """A chain's numbers, with the words in and around it that may be misheard digits."""
    start, stop = chain[0].start, chain[-1].stop
    while start > 0 and _extends(terms, start - 1, -1):
        start -= 1
    while stop < len(terms) and _extends(terms, stop, 1):
        stop += 1
    gaps = (
        range(one.stop, other.start)
        for one, other in pairwise(chain)
        if _pause_s(terms, one, other) <= RUN_PAUSE_S
    )
    strangers = ([index for index in gap if terms[index].text not in _EXPECTED] for gap in gaps)
    misheard = {indexes[0] for indexes in strangers if len(indexes) == 1}
    opening = _odd_opening(terms, start)
    start = opening.start
    misheard.update(opening)
    return [
        term
        for index, term in enumerate(terms[start:stop], start)
        if term not in readable and (term.digits or term.text in SOUND_ALIKES or index in misheard)
    ]


def _odd_opening(terms: Sequence[Term], start: int) -> range:
    """The one or two odd words with which a sentence opens before a short number, as in "Ford 532"."""
    before = list(lead_in(terms, start, 3))
    odd = 0 < len(before) < 3 and _EXPECTED.isdisjoint(before) and not terms[start - 1].punctuated
    return range(start - len(before) if odd and len(terms[start].digits) <= SECRET_DIGITS else start, start)


def _extends(terms: Sequence[Term], index: int, step: int) -> bool:
    """Whether the word next to a number is one more digit, unlike the "for" of "4532 for my card"."""
    term, inner = terms[index], terms[index - step]
    if term.text not in SOUND_ALIKES or abs(term.start_s - inner.start_s) > RUN_PAUSE_S:
        return False
    if step < 0:
        outer = next(lead_in(terms, index), "is")
        one_short_of_a_pin = len(inner.digits) == 3
        return term.text in ZEROS | REPEATS or outer in _EXPECTED or one_short_of_a_pin
    if term.closes or term.punctuated:
        return True
    return terms[index + 1].text in SOUND_ALIKES or (term.text in ZEROS and not inner.closes)


def _is_secret(terms: Sequence[Term], chain: Sequence[range], spoken: Sequence[Term], cues: Cues) -> bool:
    if cues.latest(spoken[0]) in ("secret", "birth"):
        return len(spoken) > 1 or not _is_only_a_pronoun(terms, chain)
    if all(shaped_as_quantity(terms, run) for run in chain):
        return False
    sure = sum(len(term.digits) or term.text in ZEROS | REPEATS for term in spoken)
    return sure >= SECRET_DIGITS or len(spoken) > SECRET_DIGITS


def _is_only_a_pronoun(terms: Sequence[Term], chain: Sequence[range]) -> bool:
    return chain[-1].stop - chain[0].start == 1 and is_pronoun(terms, chain[0].start)


def is_pronoun(terms: Sequence[Term], index: int) -> bool:
    """Whether a term is the "one" of "a new one" or "one of them"."""
    if terms[index].text != "1":
        return False
    before = next(lead_in(terms, index), None)
    if before is None:
        return not terms[index].closes
    return before not in ("is", "it's", "then", "and") and before not in SOUND_ALIKES


def _echoes(doubtful: Sequence[list[Term]], secret: list[list[Term]]) -> Iterator[list[Term]]:
    """Doubtful numbers said during or near a secret one: a read-back, a correction or a stray group."""
    spans = sorted((spoken[0].start_s, spoken[-1].end_s) for spoken in secret)
    starts = [start for start, _ in spans]
    latest_ends = list(accumulate((end for _, end in spans), max))
    for spoken in doubtful:
        begun = bisect_left(starts, spoken[-1].end_s + ECHO_S)
        if begun and latest_ends[begun - 1] >= spoken[0].start_s - ECHO_S:
            yield spoken
