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
from numpy.typing import NDArray

from ray_ser.pretrained.kernels.compiled import aligned_floats, exact_loop, kernel
from ray_ser.pretrained.kernels.rowwise import Floats, normalise

STEPS = 16
WIDTH_MULTIPLE = 4 * STEPS
ROTATION_GAIN = 8
"""How much three passes of `_butterflies` lengthen a row."""
WEIGHT_ROWS = 128
"""At a time, so that the vocabulary needs no second copy in floats."""
NO_NORM = np.empty((0, 0), np.float32)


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


@exact_loop
def _butterflies(source: Floats, target: Floats) -> None:
    quarter = len(source) // 4
    first, second, third, fourth = source, source[quarter:], source[2 * quarter :], source[3 * quarter :]
    for i in range(quarter):
        a, b, c, d = first[i] + second[i], first[i] - second[i], third[i] + fourth[i], third[i] - fourth[i]
        target[4 * i], target[4 * i + 1], target[4 * i + 2], target[4 * i + 3] = a + c, b + d, a - c, b - d


@exact_loop
def _largest(values: Floats) -> np.float32:
    """LLVM vectorises integer maxima but not float ones, and the bits of magnitudes keep their order."""
    top = np.int32(0)
    for i in range(len(values)):
        top = max(top, np.int32(np.float32(values[i]).view(np.int32) & 0x7FFFFFFF))
    return np.int32(top).view(np.float32)


@exact_loop
def _square_lanes(row: Floats, squares: Floats, lanes: Floats) -> None:
    quarter, line = len(row) // 4, len(row) // STEPS
    first, second, third, fourth = row, row[quarter:], row[2 * quarter :], row[3 * quarter :]
    for i in range(quarter):
        squares[i] = first[i] * first[i] + second[i] * second[i] + third[i] * third[i] + fourth[i] * fourth[i]
    first, second, third, fourth = squares, squares[line:], squares[2 * line :], squares[3 * line :]
    for i in range(len(lanes)):
        j, k = 2 * i, 2 * i + 1
        lanes[i] = first[j] + second[j] + third[j] + fourth[j] + first[k] + second[k] + third[k] + fourth[k]


@kernel
def quantise(rows: Floats, norm: Floats, limits: Range, offset: float, levels: np.ndarray) -> Floats:
    """Fills `levels` with the normalised, rotated rows plus `offset`, and returns each row's step.

    Floats are left unrounded. Unsigned bytes are rounded down, so their offset has a half in it.
    """
    steps = np.zeros(len(levels), np.float32)
    _quantise(rows, norm, limits, np.float32(offset), levels, steps, aligned_floats(3, rows.shape[1]))
    return steps


@exact_loop
def _quantise(
    rows: Floats, norm: Floats, limits: Range, offset: float, levels: np.ndarray, steps: Floats, spare: Floats
) -> None:
    one, other, lanes = spare[0], spare[1], spare[2, : rows.shape[1] // (2 * STEPS)]
    for row in range(len(rows)):
        if len(norm):
            normalise(rows[row], norm, other)
        _butterflies(other if len(norm) else rows[row], one)
        _butterflies(one, other)
        _butterflies(other, one)
        most = limits.peak / max(float(_largest(one)), 1e-12)
        if limits.lane_length < np.inf:
            _square_lanes(one, other, lanes)
            most = min(most, limits.lane_length / max(float(np.sqrt(_largest(lanes))), 1e-12))
        stretch, target = np.float32(most), levels[row]
        for column in range(len(one)):
            target[column] = one[column] * stretch + offset
        steps[row] = 1 / (stretch * ROTATION_GAIN)


def quantise_weight(weight: Floats, limits: Range) -> tuple[NDArray[np.int8], Floats]:
    """The levels, and the size of each row's."""
    levels, steps = np.empty(weight.shape, np.int8), np.empty(len(weight), np.float32)
    unrounded = np.empty((WEIGHT_ROWS, weight.shape[1]), np.float32)
    for first in range(0, len(weight), WEIGHT_ROWS):
        rows = slice(first, first + WEIGHT_ROWS)
        own = unrounded[: len(weight[rows])]
        steps[rows] = quantise(weight[rows], NO_NORM, limits, 0.0, own)
        levels[rows] = np.rint(own, out=own)
    return levels, steps
