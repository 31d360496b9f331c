"""One language for a whole call, from Whisper's own scores on a sample of its speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

WIDESPREAD = frozenset(
    "ar bn cs da de el en es fa fi fr he hi hu id it ja ko nl no pl pt ro ru sv "  # noqa: SIM905
    "ta th tl tr uk ur vi zh".split()
)
COMMONEST = frozenset({"de", "es", "fr", "pt"})
COMMONEST_LOG_ODDS, RARE_LOG_ODDS = 1.0, -3.0
"""Whisper takes unclear speech for Welsh, Nynorsk or Latin far more often than callers speak them."""
LEAST_LOG_ODDS, DOUBT_S = 2.0, 12.0
"""Another language must lead the usual one by this, and by more on less speech: twice as far on DOUBT_S."""
SUREST = 12.0
"""The most that one window can count against a language, in log odds."""


@dataclass(eq=False)
class CallLanguage:
    """Shared by a call's utterances. Unless `code` is given, the transcriber sets it from their sample."""

    code: str | None = None


def choose_language(scores: np.ndarray, seconds: Sequence[float], codes: Sequence[str], usual: str) -> str:
    """`scores` are [windows, codes] logits, and `seconds` the speech in each window."""
    if not len(seconds) or len(codes) == 1:
        return usual
    relative = (scores - scores.max(1, keepdims=True)).clip(-SUREST)
    evidence = np.average(relative, 0, weights=np.maximum(seconds, 1e-3))
    evidence += [
        COMMONEST_LOG_ODDS if code in COMMONEST else 0 if code in WIDESPREAD else RARE_LOG_ODDS
        for code in codes
    ]
    lead = evidence.max() - evidence[codes.index(usual)]
    needed = LEAST_LOG_ODDS * (1 + (DOUBT_S / max(sum(seconds), 1e-3)) ** 0.5)
    return codes[int(evidence.argmax())] if lead > needed else usual
