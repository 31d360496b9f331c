"""A transformer's functions of one row, for compiled loops to call while the row is in cache."""

import numpy as np
from numpy.typing import NDArray

from ray_ser.pretrained.kernels.compiled import loop

Floats = NDArray[np.float32]

_POWER = tuple(np.float32(term) for term in (1, 0.69304484, 0.24128021, 0.05224247, 0.01342668))
"""2**x from 0 to 1, within four millionths."""
_ERFC = tuple(
    np.float32(term / 2 ** (degree / 2))
    for degree, term in enumerate(
        (0.0705230784, 0.0422820123, 0.0092705272, 0.0001520143, 0.0002765672, 0.0000430638), 1
    )
)
"""erfc(x / sqrt(2)) is 1 plus this series, to the power of -16: Abramowitz and Stegun's 7.1.28."""
NEVER = -1e9
"""A score that can never win. The kernels assume that every number is finite."""


@loop
def _exp(x: np.float32) -> np.float32:
    """For x <= 0: a power of two, which is written into a float's exponent, times a series for the rest."""
    power = max(x * np.float32(1 / np.log(2)), np.float32(-60))
    whole = np.floor(power)
    rest, (a, b, c, d, e) = power - whole, _POWER
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return scale * (a + rest * (b + rest * (c + rest * (d + rest * e))))


@loop
def _ordered(bits: np.int32) -> np.int32:
    """A float's bits as an integer of the same order, and back. Only integer maxima vectorise."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@loop
def to_bf16(value: np.float32) -> np.uint32:
    """The bits of the nearest bf16 number, which are the upper half of a float32's."""
    return np.uint32(np.uint32(np.float32(value).view(np.uint32) + 0x8000) >> 16)


@loop
def from_bf16(bits: np.uint16) -> np.float32:
    return np.uint32(np.uint32(bits) << 16).view(np.float32)


@loop
def highest(row: Floats) -> np.float32:
    top = np.int32(-(2**31))
    for i in range(len(row)):
        top = max(top, _ordered(np.float32(row[i]).view(np.int32)))
    return np.int32(_ordered(top)).view(np.float32)


@loop
def exponentiate(row: Floats) -> np.float32:
    """A softmax in place, but for the factor that it returns."""
    top, total = highest(row), np.float32(0)
    for i in range(len(row)):
        row[i] = _exp(row[i] - top)
        total += row[i]
    return np.float32(1) / total


@loop
def gelu(row: Floats) -> None:
    """In place, within a millionth."""
    (a, b, c, d, e, f), one = _ERFC, np.float32(1)
    for i in range(len(row)):
        x = min(abs(row[i]), np.float32(8))
        base = one + x * (a + x * (b + x * (c + x * (d + x * (e + x * f)))))
        for _ in range(4):
            base *= base
        row[i] = max(row[i], np.float32(0)) - np.float32(0.5) * x / base


@loop
def normalise(row: Floats, norm: Floats, target: Floats) -> None:
    """Layer normalisation, whose weights and biases are the two rows of `norm`."""
    total = squares = np.float32(0)
    for i in range(len(row)):
        total += row[i]
    mean = total / np.float32(len(row))
    for i in range(len(row)):
        squares += (row[i] - mean) * (row[i] - mean)
    scale = np.float32(1) / np.sqrt(squares / np.float32(len(row)) + np.float32(1e-5))
    for i in range(len(row)):
        target[i] = (row[i] - mean) * scale * norm[0, i] + norm[1, i]
