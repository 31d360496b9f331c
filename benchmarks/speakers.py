"""Speakers and roles against known answers: python -m benchmarks.speakers [TEST ...]"""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from unittest.mock import patch

import numpy as np
from pyannote.core import Annotation, Timeline
from pyannote.core import Segment as Stretch
from pyannote.metrics.diarization import DiarizationErrorRate

from benchmarks import speakers_inputs as inputs
from benchmarks.calls import CORPORA
from benchmarks.speakers_inputs import Dialogue, Known, Turn
from ray_ser import ScoreOptions, Scorer
from ray_ser.conversation.role_words import weigh
from ray_ser.conversation.roles import infer_roles
from ray_ser.records import SAMPLE_RATE, Segment
from ray_ser.scoring import listen
from ray_ser.speakers.diarise import Part

ROLES = ("customer", "agent")
TICK_S = 0.01


@cache
def scorer(words: bool = True) -> Scorer:
    return Scorer(options=ScoreOptions(asr=None if words else "none"), threads=1)


def score(call: Known, words: bool = True) -> Sequence[Segment]:
    return scorer(words).score(call.samples, SAMPLE_RATE).segments


def role_time(calls: Iterable[Known]) -> str:
    """Of the time in which one person speaks. Where two segments overlap, a right one counts as right."""
    right = wrong = total = 0
    for call in calls:
        ticks = np.arange(0, call.samples.shape[-1] / SAMPLE_RATE, TICK_S)
        found = [(one.start_s, one.end_s, one.role) for one in score(call)]
        true, said = (
            np.array([_speaks(turns, role, ticks) for role in ROLES]) for turns in (call.turns, found)
        )
        alone = true & ~true[::-1]
        right += (alone & said).sum()
        wrong += (alone & ~said & said[::-1]).sum()
        total += alone.sum()
    return f"{right / total:.1%} right, {wrong / total:.1%} wrong"


def _speaks(turns: Sequence[Turn], who: str, ticks: np.ndarray) -> np.ndarray:
    return sum(((start <= ticks) & (ticks < end) for start, end, own in turns if own == who), 0 * ticks) > 0


def errors(calls: Iterable[Known], collar_s: float = 0.0, words: bool = False) -> str:
    metric, counts = DiarizationErrorRate(collar_s), Counter()
    for call in calls:
        found = [(one.start_s, one.end_s, str(one.speaker)) for one in score(call, words)]
        whole = Timeline([Stretch(0, len(call.samples) / SAMPLE_RATE)])
        metric(_annotation(call.turns), _annotation(found), uem=whole)
        counts[len({who for *_, who in found})] += 1
    right, confused, missed = (
        metric[name] / metric["total"] for name in ("correct", "confusion", "missed detection")
    )
    shares = f"{right:.1%} right, {confused:.1%} confused, {missed:.1%} missed, error {abs(metric):.1%}"
    return f"{shares}; recordings by speakers found: {dict(sorted(counts.items()))}"


def _annotation(turns: Sequence[Turn]) -> Annotation:
    return Annotation.from_records((Stretch(start, end), who, who) for start, end, who in turns)


def roles_from_text(dialogues: Iterable[tuple[str, Dialogue]]) -> str:
    outcomes = Counter()
    for language, dialogue in dialogues:
        said = [weigh([text for who, text in dialogue if who == role], language) for role in ROLES]
        found = tuple(infer_roles(dict(enumerate(said)), sides=True).values())
        outcomes[{ROLES: "right", ROLES[::-1]: "swapped"}.get(found, "unknown")] += 1
    return str(dict(outcomes))


def added_cost(calls: Sequence[Known]) -> str:
    """CPU time. Without diarisation, each span is heard whole."""
    whole = patch.object(listen, "by_speaker", _undivided), patch.object(listen, "Speakers", id)
    seconds = np.zeros(2)
    score(calls[0])
    for call in [*calls] * 2:
        seconds[0] += _cpu_s(call)
        with whole[0], whole[1]:
            seconds[1] += _cpu_s(call)
    return f"{seconds[0] / seconds[1] - 1:+.1%}"


def _undivided(cuts, _):
    return [(cut, Part(0, 0)) for cut in cuts]


def _cpu_s(call: Known) -> float:
    start = time.process_time()
    score(call)
    return time.process_time() - start


def main(wanted: Sequence[str]) -> None:
    bank, rng = list(inputs.bank_calls(CORPORA)), np.random.default_rng
    mixes = list(map(inputs.mixed, bank))
    written = list(inputs.written_dialogues())
    tests = {
        "bank-stereo": lambda: role_time(bank),
        "bank-mono": lambda: role_time(mixes),
        "bank-degraded": lambda: role_time(inputs.degraded(bank[n % len(bank)], rng(n)) for n in range(12)),
        "chats-spoken": lambda: role_time(inputs.spoken(inputs.chats(CORPORA)[::5], rng(0))),
        "chats-text": lambda: roles_from_text(("en", chat) for chat in inputs.chats(CORPORA)),
        "chats-german": lambda: roles_from_text(("de", chat) for chat in inputs.chats(CORPORA, "original")),
        "written-text": lambda: roles_from_text(written),
        "two-actors": lambda: errors(inputs.acted(CORPORA, 2, 30, levelled=True)),
        "two-actors-words": lambda: errors(inputs.acted(CORPORA, 2, 30, levelled=True), words=True),
        "two-actors-raw": lambda: errors(inputs.acted(CORPORA, 2, 30, levelled=False)),
        "transfer": lambda: errors(inputs.acted(CORPORA, 3, 12, levelled=True)),
        "transfer-raw": lambda: errors(inputs.acted(CORPORA, 3, 12, levelled=False)),
        "conversation": lambda: errors([inputs.conversation(CORPORA)], collar_s=0.25, words=True),
        "one-actor": lambda: errors(inputs.acted(CORPORA, 1, 24, levelled=True)),
        "one-actor-raw": lambda: errors(inputs.acted(CORPORA, 1, 24, levelled=False)),
        "one-reader": lambda: errors(inputs.dictations(CORPORA), words=True),
        "one-reader-no-words": lambda: errors(inputs.dictations(CORPORA)),
        "one-side": lambda: errors((side for call in bank for side in inputs.sides(call)), words=True),
        "cost-mono": lambda: added_cost(mixes),
        "cost-stereo": lambda: added_cost(bank),
    }
    for name in wanted or tests:
        print(f"{name}: {tests[name]()}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
