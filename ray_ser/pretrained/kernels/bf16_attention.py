"""The encoder's attention in bf16, a strip of queries at a time, whose scores never leave the cache."""

import numpy as np
from numpy.typing import NDArray

from ray_ser.pretrained.kernels.compiled import aligned_floats, kernel, loop
from ray_ser.pretrained.kernels.product import COLUMNS, multiply
from ray_ser.pretrained.kernels.rowwise import NEVER, Floats, exponentiate, to_bf16
from ray_ser.pretrained.kernels.tiles import TILE_ROWS

Words = NDArray[np.uint32]
"""Each is two bf16 numbers."""
HALF = COLUMNS // 2


@kernel
def bf16_attention(qkv: Floats, lengths: np.ndarray, bias: Floats) -> Floats:
    """From [frames, 3, heads, COLUMNS], of sequences that follow one another, to [frames, heads * COLUMNS].

    A word pairs each number in the first half of a sum with its like in the second, so nothing is shuffled.
    """
    mixed, first = aligned_floats(len(qkv) + TILE_ROWS, qkv.shape[2] * COLUMNS), 0
    for length in lengths:
        own, time = qkv[first : first + length], length + -length % COLUMNS
        added = aligned_floats(1, time)[0]
        for frame in range(time):
            added[frame] = bias[first + frame] if frame < length else NEVER
        keys = _zeros(time // COLUMNS, HALF, COLUMNS)
        values = _zeros(1, time // 2, COLUMNS)
        queries = _zeros(1, length + -length % TILE_ROWS, HALF)[0]
        strip = aligned_floats(TILE_ROWS, time), _zeros(1, TILE_ROWS, time // 2)[0]
        ones, zeros = np.ones(TILE_ROWS, np.float32), np.zeros(COLUMNS, np.float32)
        shares = np.empty(TILE_ROWS, np.float32)
        for head in range(qkv.shape[2]):
            _pack(own, head, zeros, queries, keys, values[0])
            for top in range(0, length, TILE_ROWS):
                _weigh(queries[top : top + TILE_ROWS], keys, added, ones, shares, *strip)
                multiply(strip[1], shares, values, zeros, zeros, mixed[first + top :, head * COLUMNS :])
        first += length
    return mixed[: len(qkv)]


@kernel
def _zeros(panels: int, lines: int, width: int) -> Words:
    words = aligned_floats(panels * lines, width).view(np.uint32).reshape(panels, lines, width)
    words[:] = 0
    return words


@loop
def _word(low: np.float32, high: np.float32) -> np.uint32:
    return np.uint32(to_bf16(low) | (to_bf16(high) << 16))


@loop
def _pack(qkv: Floats, head: int, zeros: Floats, queries: Words, keys: Words, values: Words) -> None:
    for frame in range(len(qkv)):
        query, key, column = (
            qkv[frame, 0, head],
            qkv[frame, 1, head],
            keys[frame // COLUMNS, :, frame % COLUMNS],
        )
        for i in range(queries.shape[1]):
            queries[frame, i] = _word(key[i], key[HALF + i])
        for i in range(HALF):
            column[i] = queries[frame, i]
        for i in range(queries.shape[1]):
            queries[frame, i] = _word(query[i], query[HALF + i])
    for frame in range(min(len(values), len(qkv))):
        partner = frame + len(values)
        early, late = qkv[frame, 2, head], qkv[partner, 2, head] if partner < len(qkv) else zeros
        for i in range(values.shape[1]):
            values[frame, i] = _word(early[i], late[i])


@loop
def _weigh(
    queries: Words, keys: Words, bias: Floats, ones: Floats, shares: Floats, scores: Floats, weights: Words
) -> None:
    multiply(queries, ones, keys, bias, bias, scores)
    for row in range(TILE_ROWS):
        early, late, words = scores[row], scores[row, weights.shape[1] :], weights[row]
        shares[row] = exponentiate(early)
        for i in range(len(words)):
            words[i] = _word(early[i], late[i])
