"""Finds a rule's phrases in a transcript, in any script, whatever the case, accents and punctuation."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

_ACCENTS = re.compile("[\u0300-\u036f]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words."""


def plain(text: str, keep: str = "") -> str:
    """Words alone, each followed by one space."""
    folded = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())))
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" or c in keep else " " for c in folded)
    return "".join(f"{word} " for word in _UNSPACED.sub(r" \g<0> ", letters).split())


def compile_phrases(phrases: Sequence[str]) -> re.Pattern[str]:
    """Whole words. A star stands for the rest of a word, or alone for any one word."""
    patterns = (re.escape(plain(phrase, keep="*")).replace(r"\*", r"\S*") for phrase in phrases)
    return re.compile(rf"(?<!\S)(?=(?:{'|'.join(patterns)}))")


def find_phrases(pattern: re.Pattern[str], texts: Sequence[str]) -> set[int]:
    """Which of one speaker's `plain` texts a phrase starts in. It may run on into the next."""
    ends = list(accumulate(map(len, texts)))
    return {bisect_right(ends, match.start()) for match in pattern.finditer("".join(texts))}
