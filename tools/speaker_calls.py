"""Made-up calls of one, two or three people, whose turns are known."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import soxr
import torch
from scipy import signal
from scipy.ndimage import uniform_filter1d
from speaker_corpora import Voices, corpus_of

from ray_ser.audio.augment import CODECS, coloured_noise
from ray_ser.audio.level import decibels, rms
from ray_ser.audio.telephone import telephone
from ray_ser.records import SAMPLE_RATE, Waveform
from ray_ser.speakers.network import BANDS, BINS_HZ, describe, filters, spectra

CASTS = {True: (0.32, 0.56, 0.12), False: (0.75, 0.05, 0.2)}
"""The odds of one person, of two and of a transfer, in a mix and on one side of a call."""
GREETINGS = 0.11
"""The share of pairs that do not converse: a voicemail's greeting, and then the message."""
CALLERS = {"calm": 0.28, "rising": 0.38, "falling": 0.05, "angry": 0.06, "any": 0.23}
AGENTS = {"calm": 0.82, "rising": 0.04, "any": 0.14}
CALM = {"neutral": 1.0, "bored": 0.5, "sad": 0.2, "disgust": 0.05, "happy": 0.02}
ANGRY = {"angry": 1.0, "disgust": 0.03}
LOUD = ("angry", "happy", "fear")
KNOTS_HZ = [0, 200, 500, 1000, 2000, 3000, 4000, 8000]


@dataclass(frozen=True)
class Simulated:
    waveform: Waveform
    turns: list[tuple[int, int, int]]
    """Each one's first sample, its last, and who speaks."""
    mixed: bool


class Calls:
    """Everyone in a call comes from one corpus, so that its studio cannot tell them apart."""

    def __init__(self, voices: Voices, rng: np.random.Generator) -> None:
        self._rng = rng
        self._voices = {
            name: [(label, part) for label, clip in clips for part in _phrases(clip.astype(np.float32))]
            for name, clips in voices.items()
        }
        self._corpora: dict[str, list[str]] = {}
        for name in sorted(voices, key=self._pitch):
            self._corpora.setdefault(corpus_of(name), []).append(name)

    def draw(self, corpus: str, mixed: bool) -> Simulated:
        rng, names = self._rng, self._corpora[corpus]
        size = 1 + rng.choice(3, p=CASTS[mixed])
        # Most casts are close in pitch, as people of one sex are.
        reach = max(size, round(len(names) * rng.choice([0.4, 0.4, 1])))
        cast = [names[n] for n in rng.integers(len(names) - reach + 1) + rng.permutation(reach)[:size]]
        order = self._order(size, mixed, min(len(self._voices[name]) for name in cast))
        own_lines, anger_db = rng.random() < 0.45, rng.choice([0, rng.uniform(0, 18)])
        lines = [
            self._lines(name, order.count(n), n == 0, own_lines, anger_db) for n, name in enumerate(cast)
        ]
        return self._joined([(who, next(lines[who])) for who in order], mixed)

    def _order(self, size: int, mixed: bool, phrases: int) -> list[int]:
        """Who says each phrase. The caller is 0, and 2 takes over from 1."""
        rng = self._rng
        rounds = round(np.exp(rng.uniform(np.log(2.5), np.log(min(16, phrases + 1)))))
        rounds *= 4 if phrases > 30 and rng.random() < 0.04 else 1
        if size == 2 and mixed and rng.random() < GREETINGS:
            return [1] * rng.integers(2, 5) + [0] * min(rounds, phrases)
        if size == 3:
            rounds += 2
        transfer = round(rounds * rng.uniform(0.3, 0.7)) if size == 3 else rounds
        stops = rng.uniform(0.4, 1, 2) if rng.random() < 0.55 and phrases > 8 else (1, 1)
        parties = [0] if size == 1 else [1] if size == 3 and not mixed else rng.permutation(2).tolist()
        return [
            party * (1 + (number >= transfer))
            for number in range(rounds)
            for party in parties
            for _ in range(rng.geometric(stops[party]))
        ]

    def _lines(
        self, name: str, count: int, calls: bool, own_line: bool, anger_db: float
    ) -> Iterator[Waveform]:
        rng, phrases = self._rng, self._voices[name]
        moods = CALLERS if calls else AGENTS
        mood, change = rng.choice(list(moods), p=list(moods.values())), count * rng.uniform(0.25, 0.75)
        line_db, gain_db = own_line * rng.normal(0, 3, len(KNOTS_HZ)), own_line * rng.normal(0, 4)
        # Real talk wanders more than an actor's lines do, has short replies, and its handset is moved.
        restless, curt = rng.choice([0.2, rng.uniform(0.2, 1)]), rng.choice([0, rng.uniform(0, 0.35)])
        dictates, moves = (
            rng.choice([0, 0, rng.uniform(0.3, 1)]) * calls,
            rng.choice([0, 0, 0, 2 / max(count, 4)]),
        )
        used, pace, syllables = np.zeros(len(phrases)), 1.0, self._syllables(name)
        for number in range(count):
            angry = {"angry": True, "rising": number >= change, "falling": number < change}.get(mood)
            liked = ANGRY if angry else CALM
            odds = (
                np.array([1 if mood == "any" else liked.get(label, 1e-9) for label, _ in phrases])
                * 0.01**used
            )
            used[chosen := rng.choice(len(phrases), p=odds / odds.sum())] += 1
            label, phrase = phrases[chosen]
            if label not in LOUD and rng.random() < dictates:
                phrase = self._dictated(syllables)
            elif rng.random() < curt:
                phrase = phrase[: int(rng.uniform(0.35, 1) * SAMPLE_RATE)]
            if rng.random() < moves:
                line_db, pace = line_db + rng.normal(0, 2.5, len(KNOTS_HZ)), rng.normal(1, 0.015)
            phrase = _paced(phrase, pace + restless * rng.normal(0, 0.015))
            phrase = _coloured(phrase, line_db + restless * rng.normal(0, 2, len(KNOTS_HZ)))
            yield phrase / rms(phrase) * decibels(gain_db + rng.normal(0, 2) + anger_db * (label in LOUD))

    def _syllables(self, name: str) -> list[Waveform]:
        calm = [phrase for label, phrase in self._voices[name] if label in ("neutral", "bored")]
        syllables = []
        for phrase in (calm[n] for n in self._rng.integers(len(calm), size=24)):
            length = min(len(phrase), int(self._rng.uniform(0.25, 0.5) * SAMPLE_RATE))
            cuts = [phrase[first:][:length] for first in self._rng.integers(len(phrase) - length + 1, size=3)]
            syllables.append(
                max(cuts, key=rms) * signal.get_window(("tukey", 0.3), length).astype(np.float32)
            )
        return syllables

    def _dictated(self, syllables: list[Waveform]) -> Waveform:
        """Like digits or a spelling, whose few sounds recur and so gather in groups of their own."""
        rng = self._rng
        few, gap_s = rng.choice(len(syllables), rng.integers(2, 7)), rng.uniform(0, 0.5)
        said = [syllables[n] for n in rng.choice(few, rng.integers(3, 9))]
        gaps = (rng.uniform(0, gap_s, len(said)) * SAMPLE_RATE).astype(int)
        return np.concatenate([np.pad(one, (gap, 0)) for one, gap in zip(said, gaps, strict=True)])[gaps[0] :]

    def _joined(self, said: list[tuple[int, Waveform]], mixed: bool) -> Simulated:
        rng, turns, start = self._rng, [], 0
        pace, gaps_s = rng.uniform(0.92, 1.08), np.sort(rng.uniform((-0.35, 0.3), (0.6, 1.6)))
        said = [(who, _paced(phrase, pace)) for who, phrase in said]
        for (who, phrase), (follower, _) in pairwise([*said, said[-1]]):
            turns.append((start, start + len(phrase), who))
            gap_s = rng.uniform(*gaps_s) if mixed else rng.uniform(0.2, 1.5) + (who != follower)
            start += max(0, len(phrase) + int(SAMPLE_RATE * (abs(gap_s) if who == follower else gap_s)))
        waveform = coloured_noise(max(stop for _, stop, _ in turns), rng) * decibels(-rng.uniform(14, 45))
        for (first, stop, _), (_, phrase) in zip(turns, said, strict=True):
            waveform[first:stop] += phrase
        waveform = _coloured(waveform, rng.normal(0, 2, len(KNOTS_HZ)))
        waveform *= decibels(rng.uniform(-32, -22)) / rms(waveform)
        band_hz = (300, 3400) if rng.random() < 0.5 else (rng.uniform(50, 300), rng.uniform(3400, 3950))
        return Simulated(telephone(waveform, CODECS[rng.integers(len(CODECS))], band_hz), turns, mixed)

    def _pitch(self, name: str) -> float:
        calm = np.concatenate([phrase for label, phrase in self._voices[name] if label == "neutral"])
        [hops] = describe(spectra(calm)[None], *filters(BINS_HZ))
        return float(torch.median(hops[hops[:, 0] > 0.5, 1 + BANDS :].argmax(1)))


def _phrases(clip: Waveform) -> list[Waveform]:
    """A long passage, cut where it is quiet."""
    if len(clip) < 4 * SAMPLE_RATE:
        return [clip]
    cut = SAMPLE_RATE + int(uniform_filter1d(clip**2, SAMPLE_RATE // 8)[SAMPLE_RATE:-SAMPLE_RATE].argmin())
    return _phrases(clip[:cut]) + _phrases(clip[cut:])


def _paced(waveform: Waveform, pace: float) -> Waveform:
    return soxr.resample(waveform, SAMPLE_RATE * pace, SAMPLE_RATE, "QQ")


def _coloured(waveform: Waveform, gains_db: np.ndarray) -> Waveform:
    taps = signal.firwin2(129, KNOTS_HZ, 10 ** (gains_db / 20), fs=SAMPLE_RATE)
    return signal.oaconvolve(waveform, taps.astype(np.float32), "same")
