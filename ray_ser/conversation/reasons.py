"""Why a call stands out: its segments' signals, and a site's own rules."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ray_ser.conversation.phrases import compile_phrases, find_phrases, plain
from ray_ser.errors import UsageError
from ray_ser.records import Segment
from ray_ser.rules import SIGNALS, Rule, Rules
from ray_ser.storage.filesystem import read_bytes

RUN_ON_S = 3.0
"""A phrase may span a speaker's pause of this length."""
SENTENCE_WORDS = 20
"""The meaning of a longer stretch is too mixed to lie near an example."""


def load_rules(rules: Rules | str | os.PathLike[str] | None) -> Rules:
    """The rules in a TOML file, at a path or URL."""
    if rules is None or isinstance(rules, Rules):
        return rules or Rules()
    location = os.fspath(rules)
    try:
        data = read_bytes(location)
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except FileNotFoundError, IsADirectoryError:
        raise UsageError(f"there is no rules file at {location}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{location} is not UTF-8 text; save it as UTF-8") from None
    return Rules.parse(re.sub(r"\r\n?", "\n", text), location)


class Explainer:
    """Applies rules to one call at a time, fresh or stored. Only rules with examples load a network."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules.rules
        self._weights = {**SIGNALS, **{rule.name: rule.weight for rule in self._rules}}
        self._patterns = {rule.name: compile_phrases(rule.phrases) for rule in self._rules if rule.phrases}
        if taught := [rule for rule in self._rules if rule.examples]:
            from ray_ser.features.meaning import Meanings  # It imports torch.

            self._meanings = Meanings()
            self._examples = {rule.name: self._meanings(rule.examples + rule.unless) for rule in taught}

    def __call__(
        self, segments: Sequence[Segment], language: str | None
    ) -> tuple[list[Segment], tuple[str, ...]]:
        """The segments with the rules that they match in place of any earlier ones, and the reasons."""
        language = language or "en"
        signals = [[name for name in segment.signals if name in SIGNALS] for segment in segments]
        reasons = {name for row, one in enumerate(segments) if one.role != "agent" for name in signals[row]}
        meanings: dict[int, np.ndarray] = {}
        # Without a transcript, or in a language that its examples cannot read, a rule cannot tell.
        transcribed = any(segment.words is not None for segment in segments)
        for rule in self._rules if transcribed else ():
            if rule.language not in (None, language) or (not rule.phrases and language != "en"):
                continue
            rows = [row for row, one in enumerate(segments) if one.words and _may_speak(one, rule)]
            matched = self._by_phrase(rule, segments, rows) if rule.phrases else set()
            if rule.examples and language == "en":
                self._add_meanings(meanings, {row: segments[row] for row in rows if row not in meanings})
                matched.update(row for row in rows if self._resembles(rule, meanings[row]))
            if bool(matched) != rule.absent:
                reasons.add(rule.name)
            for row in () if rule.absent else matched:
                signals[row].append(rule.name)
        marked = [replace(one, signals=self._ranked(own)) for one, own in zip(segments, signals, strict=True)]
        return marked, self._ranked(list(reasons))

    def _ranked(self, names: list[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=lambda name: (-self._weights[name], name)))

    def _by_phrase(self, rule: Rule, segments: Sequence[Segment], rows: list[int]) -> set[int]:
        return {
            run[index]
            for run in _runs(segments, rows)
            for index in find_phrases(self._patterns[rule.name], [plain(segments[r].text or "") for r in run])
        }

    def _add_meanings(self, meanings: dict[int, np.ndarray], segments: dict[int, Segment]) -> None:
        texts = [list(_sentences(segment.text or "")) for segment in segments.values()]
        vectors = self._meanings([sentence for text in texts for sentence in text])
        meanings.update(
            zip(segments, np.split(vectors, np.cumsum(list(map(len, texts)), dtype=int)), strict=False)
        )

    def _resembles(self, rule: Rule, sentences: np.ndarray) -> bool:
        vectors, count = self._examples[rule.name], len(rule.examples)
        # What the examples have in common finds more paraphrases than any one of them.
        common = vectors[:count].mean(0)
        near = sentences @ vectors.T
        similarity = np.maximum(near.max(1), sentences @ common / np.linalg.norm(common).clip(1e-9))
        return bool(((similarity >= rule.similarity) & (near.argmax(1) < count)).any())


def _may_speak(segment: Segment, rule: Rule) -> bool:
    return rule.role == "any" or segment.role in (rule.role, "unknown")


def _runs(segments: Sequence[Segment], rows: list[int]) -> Iterator[list[int]]:
    """Each speaker's segments, in groups that no long pause divides."""
    runs: dict[tuple[int, int], list[int]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: segments[row].start_s):
        run = runs[segments[row].channel, segments[row].speaker]
        if run and segments[row].start_s - segments[run[-1]].end_s > RUN_ON_S:
            yield run.copy()
            run.clear()
        run.append(row)
    yield from runs.values()


def _sentences(text: str) -> Iterator[str]:
    """Some transcribers do not punctuate, so a long sentence is also read in overlapping parts."""
    for sentence in re.split(r"(?<=[.!?])\s+", text):
        yield sentence
        words, part = sentence.split(), SENTENCE_WORDS // 2
        if len(words) > SENTENCE_WORDS:
            starts = range(0, len(words) - part // 2, part // 2)
            yield from (" ".join(words[start : start + part]) for start in starts)
