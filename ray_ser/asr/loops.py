"""Tells a decoder that is going round in circles from a caller who is repeating themselves."""

from collections.abc import Sequence

import numpy as np

LOOP_TOKENS = 24
LOOP_REPEATS = 4
FEWEST_TOKENS_COMPARED = 6
FEWEST_FRAMES_PER_TOKEN = 2
"""Nobody says 25 tokens a second."""


def repeating_period(tokens: Sequence[int]) -> int | None:
    """The length of what the text ends in many repeats of, if it does."""
    for period in range(1, len(tokens) // LOOP_REPEATS + 1):
        span = max(LOOP_TOKENS, LOOP_REPEATS * period)
        if span <= len(tokens) and tokens[-1] == tokens[-1 - period]:
            tail = tokens[-span:]
            if tail[period:] == tail[:-period]:
                return period
    return None


def loop_start(tokens: Sequence[int], attention: Sequence[np.ndarray]) -> int | None:
    """Where the repeats that the audio does not hold begin, if the text ends in some.

    While repeats are really said, the decoder's attention moves on through the speech.
    """
    if (period := repeating_period(tokens)) is None:
        return None
    first = len(tokens) - period
    while first > 0 and tokens[first - 1] == tokens[first - 1 + period]:
        first -= 1
    block = period * -(-FEWEST_TOKENS_COMPARED // period)
    places = [
        _place(attention[start : start + block]) for start in range(first, len(tokens) - block + 1, block)
    ]
    for number in range(1, len(places)):
        if places[number] - places[number - 1] < FEWEST_FRAMES_PER_TOKEN * block:
            return first + (number * block if number > 1 else period)
    return None


def _place(attention: Sequence[np.ndarray]) -> float:
    """The frame that some tokens look at."""
    return float(np.median([shares.argmax() for shares in attention]))
