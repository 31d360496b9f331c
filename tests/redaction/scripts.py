"""A script is a call: turns apart by "|", the agent's marked "A:", what to mask in <kind:brackets>."""

import re

from ray_ser.records import Segment, Word
from ray_ser.redaction import MASKS, redact


def lines(scripts):
    return [line for line in scripts.replace("\n  ", " ").splitlines() if line]


def segments_of(script, mono=False):
    segments, clock = [], 0.0
    for turn in re.sub("<(?:[a-z-]+:)?|>", "", script).split("|"):
        texts, side = turn.replace("A:", "").split(), int("A:" in turn and not mono)
        words = tuple(Word(text, clock + 0.3 * n, clock + 0.3 * (n + 1), 0.9) for n, text in enumerate(texts))
        segments.append(Segment(side, "unknown", clock, clock + 0.3 * len(words), words=words, speaker=side))
        clock = segments[-1].end_s + 1
    return segments


def marked(script, language=None, kinds=True, mono=False):
    """The script with brackets around what is masked in fact."""
    segments, turns = segments_of(script, mono), []
    masked = redact(segments, language)
    assert redact(masked, language) == masked
    for turn, segment, stored in zip(script.split("|"), segments, masked, strict=True):
        pieces = []
        for word in stored.words:
            said = " ".join(
                w.text for w in segment.words if word.start_s <= w.start_s and w.end_s <= word.end_s
            )
            pieces.append(f"<{(word.text[1:-1] + ':') * kinds}{said}>" if word.text in MASKS else said)
        turns.append("A: " * ("A:" in turn) + " ".join(pieces))
    return " | ".join(turns) if kinds else " | ".join(turns).replace("> <", " ")
