"""Turns rows into 8-bit levels, each by a scale of its own.

torch's own dynamic quantisation takes one scale from the whole batch, so a recording's text would
depend on its neighbours. Here a row's result depends on that row alone, as integer sums are exact.

A few of a transformer's channels are far larger than the rest, and would use up all the levels. Inputs
and weights therefore take the same Hadamard rotation first, which spreads those channels out and leaves
their product as it was.

Without VNNI, x86 sums products in 16 bits. A *lane* is the 32 values of a row that share such a sum:
with the row laid out as STEPS lines, two neighbouring columns. A `Range` can bound the lanes' length, and
then by the Cauchy-Schwarz inequality no sum overflows.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

STEPS = 16
WIDTH_MULTIPLE = 4 * STEPS
ROTATION_GAIN = 8
"""How much three passes of `_butterflies` lengthen a row."""

Floats = NDArray[np.float32]


class Range(NamedTuple):
    peak: int
    """x86 wants one factor unsigned, so it sees an input's levels from 0 to twice this."""
    lane_length: float = np.inf


NARROW = Range(90, 178.0)
"""2 * 180 * 90 is under 2**15, and so is 178**2 with rounding's 2.83 more."""


class Levels(NamedTuple):
    inputs: Range
    weights: Range


SPEECH_LEVELS = Levels(NARROW, NARROW)
FEATURE_LEVELS = Levels(Range(127), Range(63))
"""A model learns the weights' rounding along with its features. Other levels, however exact, would change
some labels of every stored model, so these must stay as they are."""


@njit(cache=True, nogil=True)
def _butterflies(source: Floats, target: Floats) -> None:
    quarter = len(source) // 4
    first, second, third, fourth = source, source[quarter:], source[2 * quarter :], source[3 * quarter :]
    for i in range(quarter):
        a, b, c, d = first[i] + second[i], first[i] - second[i], third[i] + fourth[i], third[i] - fourth[i]
        target[4 * i], target[4 * i + 1], target[4 * i + 2], target[4 * i + 3] = a + c, b + d, a - c, b - d


@njit(cache=True, nogil=True)
def _largest(values: Floats, result: Floats) -> np.float32:
    """LLVM vectorises integer maxima but not float ones, and the bits of magnitudes keep their order."""
    bits, top = values.view(np.int32), np.int32(0)
    for i in range(len(bits)):
        top = max(top, np.int32(bits[i] & 0x7FFFFFFF))
    result.view(np.int32)[0] = top
    return result[0]


@njit(cache=True, nogil=True)
def _square_lanes(row: Floats, squares: Floats, lanes: Floats) -> None:
    quarter, line = len(row) // 4, len(row) // STEPS
    first, second, third, fourth = row, row[quarter:], row[2 * quarter :], row[3 * quarter :]
    for i in range(quarter):
        squares[i] = first[i] * first[i] + second[i] * second[i] + third[i] * third[i] + fourth[i] * fourth[i]
    first, second, third, fourth = squares, squares[line:], squares[2 * line :], squares[3 * line :]
    for i in range(len(lanes)):
        j, k = 2 * i, 2 * i + 1
        lanes[i] = first[j] + second[j] + third[j] + fourth[j] + first[k] + second[k] + third[k] + fourth[k]


@njit(cache=True, nogil=True)
def quantise(rows: Floats, limits: Range, offset: float, levels: np.ndarray) -> Floats:
    """Fills `levels` with the rotated rows plus `offset`, and returns the size of each row's level.

    Floats are left unrounded. Unsigned bytes are rounded down, so their offset has a half in it.
    """
    width = rows.shape[1]
    steps = np.zeros(len(levels), np.float32)
    one, other = np.empty(width, np.float32), np.empty(width, np.float32)
    lanes = np.empty(width // (2 * STEPS), np.float32)
    for row in range(len(rows)):
        _butterflies(rows[row], one)
        _butterflies(one, other)
        _butterflies(other, one)
        _square_lanes(one, other, lanes)
        peak, longest = _largest(one, other), np.sqrt(_largest(lanes, other))
        most = min(limits.peak / max(float(peak), 1e-12), limits.lane_length / max(float(longest), 1e-12))
        stretch = np.float32(most)
        for column in range(width):
            levels[row, column] = one[column] * stretch + np.float32(offset)
        steps[row] = 1 / (stretch * ROTATION_GAIN)
    return steps


def quantise_weight(weight: Floats, limits: Range) -> tuple[NDArray[np.int8], Floats]:
    """The levels, and the size of each row's."""
    levels = np.empty_like(weight)
    steps = quantise(weight, limits, 0.0, levels)
    return np.rint(levels, out=levels).astype(np.int8), steps
