"""The matrix product, tile by tile, and the weights' layout for each kind of tile."""

from typing import Any

import numpy as np
import torch
from numba import types
from numba.extending import intrinsic

from ray_ser.pretrained.kernels import tiles
from ray_ser.pretrained.kernels.compiled import aligned_floats, exact_loop, kernel
from ray_ser.pretrained.kernels.quantise import NARROW, STEPS
from ray_ser.pretrained.kernels.rowwise import Floats, gelu
from ray_ser.pretrained.kernels.tiles import TILE_ROWS

COLUMNS = tiles.WordTile.COLUMNS
CACHED_BYTES = 200_000
"""This much of the weights stays in a core's own cache while the rows go past."""
_TILES = {
    (types.int32, 3): tiles.Avx512Tile,
    (types.int32, 4): tiles.Avx2Tile,
    (types.uint32, 4): tiles.NarrowAvx512Tile,
    (types.uint32, 3): tiles.Bf16Tile,
    (types.float32, 3): tiles.FloatTile,
    (types.int8, 3): tiles.WideningTile,
}
"""By the type and the dimensions of the packed weights."""


def pack_words(words: np.ndarray) -> np.ndarray:
    """[units, words] as [panels, words, COLUMNS]."""
    # torch starts a tensor on a cache line, and numpy does not.
    return torch.from_numpy(words).unflatten(0, (-1, COLUMNS)).mT.contiguous().numpy()


def pack_for_avx512(levels: np.ndarray, zero: int) -> np.ndarray:
    """Weights as [panels, 1 + words, COLUMNS] words of four levels.

    A panel's first line is where its sums start: it cancels the inputs' zero point.
    """
    return pack_words(np.hstack([-zero * levels.sum(1, np.int32, keepdims=True), levels.view(np.int32)]))


@kernel
def pack_narrow(levels: np.ndarray, columns: int) -> np.ndarray:
    """Weights as [panels, blocks, 1 + STEPS, columns] words of four levels, in a tile's order.

    A block's first line is where its sums start: it cancels the inputs' zero point, modulo 2**16.
    """
    words = levels.view(np.int32)
    blocks = words.shape[1] // STEPS
    room = aligned_floats(len(words) * blocks, 1 + STEPS)
    panels = room.view(np.int32).reshape(len(words) // columns, blocks, 1 + STEPS, columns)
    as_bytes, as_shorts = panels.view(np.int8), panels.view(np.int16)
    for panel in range(len(panels)):
        for block in range(blocks):
            for step in range(STEPS):
                for column in range(columns):
                    word = words[panel * columns + column, step * blocks + block]
                    panels[panel, block, 1 + step, column] = word
            for lane in range(2 * columns):
                total = 0
                for line in range(1, 1 + STEPS):
                    total += (
                        as_bytes[panel, block, line, 2 * lane] + as_bytes[panel, block, line, 2 * lane + 1]
                    )
                as_shorts[panel, block, 0, lane] = -NARROW.peak * total
    return panels


@exact_loop
def multiply(
    rows: np.ndarray,
    steps: Floats,
    panels: np.ndarray,
    unit_steps: Floats,
    bias: Floats,
    outputs: Floats,
    is_cold: bool,
) -> None:
    """Fills `outputs` with the products plus `bias`. All arrays have contiguous rows and whole tiles.

    Against int8 panels, `rows` is a single row of floats. Panels that are cold must come from memory.
    """
    for row in range(0, len(rows), TILE_ROWS):
        for panel in range(len(panels)):
            column = panel * panels.shape[-1]
            _tile(  # type: ignore[call-arg]  # numba supplies the first argument.
                panels,
                is_cold,
                rows.ctypes.data + row * rows.strides[0],
                rows.strides[0],
                panels.ctypes.data + panel * panels.strides[0],
                steps.ctypes.data + 4 * row,
                unit_steps.ctypes.data + 4 * column,
                bias.ctypes.data + 4 * column,
                outputs.ctypes.data + row * outputs.strides[0] + 4 * column,
                outputs.strides[0],
            )


@exact_loop
def apply_layer(
    rows: np.ndarray,
    steps: Floats,
    panels: np.ndarray,
    unit_steps: Floats,
    bias: Floats,
    with_gelu: bool,
    onto: Floats,
    outputs: Floats,
) -> None:
    """As `multiply`, for many weights. The activation and `onto`'s rows come while a strip is in cache."""
    together = max(1, CACHED_BYTES // panels.strides[0])
    for first in range(0, len(panels), together):
        own = panels[first : first + together]
        left = first * panels.shape[-1]
        right = left + len(own) * panels.shape[-1]
        for top in range(0, len(rows), TILE_ROWS):
            strip = rows[top : top + TILE_ROWS]
            multiply(strip, steps[top:], own, unit_steps[left:], bias[left:], outputs[top:, left:], top == 0)
            for row in range(top, top + TILE_ROWS):
                values = outputs[row, left:right]
                if with_gelu:
                    gelu(values)
                if row < len(onto):
                    added = onto[row, left:right]
                    for i in range(len(added)):
                        values[i] += added[i]


@intrinsic
def _tile(
    _: Any,
    layout: Any,
    is_cold: Any,
    rows: Any,
    width: Any,
    panel: Any,
    steps: Any,
    units: Any,
    bias: Any,
    out: Any,
    pitch: Any,
) -> Any:
    """One tile of outputs, of the kind that the weights were packed for."""
    tile = _TILES[layout.dtype, layout.ndim]
    signature = types.void(layout, types.boolean, *[types.intp] * 8)
    return signature, lambda _, builder, __, arguments: tile(builder, arguments[1]).write(*arguments[2:])
