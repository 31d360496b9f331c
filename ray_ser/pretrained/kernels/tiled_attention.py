"""The encoder's attention, a strip of queries at a time, whose scores never leave the cache."""

import numpy as np
from numpy.typing import NDArray

from ray_ser.pretrained.kernels.compiled import aligned_floats, kernel, loop
from ray_ser.pretrained.kernels.product import COLUMNS, multiply
from ray_ser.pretrained.kernels.rowwise import NEVER, Floats, exponentiate, to_bf16
from ray_ser.pretrained.kernels.tiles import TILE_ROWS

Words = NDArray[np.uint32 | np.float32]
"""Each is two bf16 numbers, or one float32."""
BF16, FLOAT32 = np.dtype(np.uint32), np.dtype(np.float32)


@kernel
def tiled_attention(qkv: Floats, lengths: np.ndarray, bias: Floats, kind: np.dtype) -> Floats:
    """From [frames, 3, heads, COLUMNS], of sequences end to end, to [frames, heads * COLUMNS]."""
    mixed, first = aligned_floats(len(qkv) + TILE_ROWS, qkv.shape[2] * COLUMNS), 0
    per_word = 1 if isinstance(np.zeros(1, kind)[0], np.float32) else 2
    for length in lengths:
        own, time = qkv[first : first + length], length + -length % COLUMNS
        added = aligned_floats(1, time)[0]
        for frame in range(time):
            added[frame] = bias[first + frame] if frame < length else NEVER
        keys = _zeros(time // COLUMNS, COLUMNS // per_word, COLUMNS, kind)
        values = _zeros(1, time // per_word, COLUMNS, kind)
        queries = _zeros(1, length + -length % TILE_ROWS, COLUMNS // per_word, kind)[0]
        strip = aligned_floats(TILE_ROWS, time), _zeros(1, TILE_ROWS, time // per_word, kind)[0]
        ones, zeros = np.ones(TILE_ROWS, np.float32), np.zeros(COLUMNS, np.float32)
        shares = np.empty(TILE_ROWS, np.float32)
        for head in range(qkv.shape[2]):
            _pack(own, head, zeros, queries, keys, values[0])
            for top in range(0, length, TILE_ROWS):
                _weigh(queries[top : top + TILE_ROWS], keys, added, ones, shares, *strip)
                multiply(
                    strip[1], shares, values, zeros, zeros, mixed[first + top :, head * COLUMNS :], False
                )
        first += length
    return mixed[: len(qkv)]


@kernel
def _zeros(panels: int, lines: int, width: int, kind: np.dtype) -> Words:
    words = aligned_floats(panels * lines, width).view(kind).reshape(panels, lines, width)
    words[:] = 0
    return words


@loop
def _store(early: Floats, late: Floats, words: Words) -> None:
    """A bf16 word pairs each number in the first half of a sum with its like in the second, so nothing is
    shuffled. Floats have no second half.
    """
    for i in range(len(words)):
        if isinstance(words[0], np.float32):
            words[i] = early[i]
        else:
            words[i] = np.uint32(to_bf16(early[i]) | (to_bf16(late[i]) << 16))


@loop
def _pack(qkv: Floats, head: int, zeros: Floats, queries: Words, keys: Words, values: Words) -> None:
    half = queries.shape[1]
    for frame in range(len(qkv)):
        query, key, words = qkv[frame, 0, head], qkv[frame, 1, head], queries[frame]
        _store(key, key[half:], words)
        column = keys[frame // COLUMNS, :, frame % COLUMNS]
        for i in range(half):
            column[i] = words[i]
        _store(query, query[half:], words)
    for frame in range(min(len(values), len(qkv))):
        partner = frame + len(values)
        _store(qkv[frame, 2, head], qkv[partner, 2, head] if partner < len(qkv) else zeros, values[frame])


@loop
def _weigh(
    queries: Words, keys: Words, bias: Floats, ones: Floats, shares: Floats, scores: Floats, weights: Words
) -> None:
    multiply(queries, ones, keys, bias, bias, scores, False)
    for row in range(TILE_ROWS):
        shares[row] = exponentiate(scores[row])
        _store(scores[row], scores[row, weights.shape[1] :], weights[row])
