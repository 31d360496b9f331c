"""The int8 matrix product for CPUs that stop at AVX2, with the same sums as FBGEMM's in half its time.

A library must widen each pair of products to 32 bits, which takes the multiplier a second time. NARROW
levels cannot overflow 16 bits within a lane (see quantise.py), so this widens once in STEPS.
"""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from ray_ser.pretrained.quantise import NARROW, STEPS, Floats

TILE_ROWS, TILE_COLUMNS = 6, 16
"""A tile's sums take 12 of the 16 vector registers."""
CACHED_BYTES = 200_000
"""This much of the weights stays in a core's own cache while the rows go past."""

_WORD = ir.IntType(32)
_BYTES, _SHORTS = ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(16), 16)
_WORDS, _FLOATS = ir.VectorType(_WORD, 8), ir.VectorType(ir.FloatType(), 8)


def numba_has_avx2() -> bool:
    return "+avx2" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


@njit(cache=True, nogil=True)
def pack(levels: np.ndarray) -> np.ndarray:
    """Weights as [panels, blocks, 1 + STEPS, TILE_COLUMNS] words of four levels, in a tile's order.

    A block's first line is where its sums start: it cancels the inputs' zero point, modulo 2**16.
    """
    words = levels.view(np.int32)
    blocks = words.shape[1] // STEPS
    panels = np.zeros((len(words) // TILE_COLUMNS, blocks, 1 + STEPS, TILE_COLUMNS), np.int32)
    as_bytes, as_shorts = panels.view(np.int8), panels.view(np.int16)
    for panel in range(len(panels)):
        for block in range(blocks):
            for step in range(STEPS):
                for column in range(TILE_COLUMNS):
                    word = words[panel * TILE_COLUMNS + column, step * blocks + block]
                    panels[panel, block, 1 + step, column] = word
            for lane in range(2 * TILE_COLUMNS):
                total = 0
                for line in range(1, 1 + STEPS):
                    total += (
                        as_bytes[panel, block, line, 2 * lane] + as_bytes[panel, block, line, 2 * lane + 1]
                    )
                as_shorts[panel, block, 0, lane] = -NARROW.peak * total
    return panels


@njit(cache=True, nogil=True)
def multiply(
    levels: np.ndarray, steps: Floats, panels: np.ndarray, unit_steps: Floats, bias: Floats, outputs: Floats
) -> None:
    """Fills `outputs` with a linear layer's. All arrays have contiguous rows and whole tiles."""
    together = max(1, CACHED_BYTES // panels.strides[0])
    for first in range(0, len(panels), together):
        for row in range(0, len(levels), TILE_ROWS):
            for panel in range(first, min(first + together, len(panels))):
                column = panel * TILE_COLUMNS
                _tile(  # type: ignore[call-arg]  # numba supplies the first argument.
                    levels.ctypes.data + row * levels.strides[0],
                    levels.strides[0],
                    panels.ctypes.data + panel * panels.strides[0],
                    steps.ctypes.data + 4 * row,
                    unit_steps.ctypes.data + 4 * column,
                    bias.ctypes.data + 4 * column,
                    outputs.ctypes.data + row * outputs.strides[0] + 4 * column,
                    outputs.strides[0],
                )


@intrinsic
def _tile(
    _: Any, rows: Any, width: Any, panel: Any, steps: Any, units: Any, bias: Any, outputs: Any, pitch: Any
) -> Any:
    """One tile of outputs, from addresses and lengths in bytes. LLVM would not choose these instructions."""
    return types.void(*[types.intp] * 8), lambda _, builder, __, arguments: _Tile(builder).write(*arguments)


class _Tile:
    """Writes the LLVM code. Python's loops here are unrolled in it."""

    CELLS = list(product(range(TILE_ROWS), range(TILE_COLUMNS // 8)))
    """Each vector of eight sums, by its row and its half of the panel."""

    def __init__(self, builder: Any) -> None:
        self._do = builder

    def write(
        self, rows: Any, width: Any, panel: Any, steps: Any, units: Any, bias: Any, outputs: Any, pitch: Any
    ) -> None:
        do = self._do
        sums = self._sums(rows, width, panel)
        for row, half in self.CELLS:
            values = do.fmul(do.sitofp(sums[row, half], _FLOATS), self._load(_FLOATS, units, (half, 32)))
            values = do.fmul(values, do.bitcast(self._repeat(steps, (row, 4)), _FLOATS))
            values = do.fadd(values, self._load(_FLOATS, bias, (half, 32)))
            do.store(values, self._pointer(_FLOATS, outputs, (row, pitch), (half, 32)), align=1)

    def _sums(self, rows: Any, width: Any, panel: Any) -> dict[tuple[int, int], Any]:
        do, line = self._do, self._do.udiv(width, width.type(STEPS))
        wide = {cell: cgutils.alloca_once_value(do, _WORDS(None)) for cell in self.CELLS}
        narrow = {cell: cgutils.alloca_once(do, _SHORTS) for cell in self.CELLS}
        with cgutils.for_range(do, do.udiv(line, line.type(4))) as block:
            lines = block.index, (1 + STEPS) * 64
            for row, half in self.CELLS:
                do.store(self._load(_SHORTS, panel, lines, (half, 32)), narrow[row, half])
            with cgutils.for_range(do, line.type(STEPS)) as step:
                weights = [
                    self._load(_BYTES, panel, lines, (step.index, 64), (2 + half, 32)) for half in (0, 1)
                ]
                for row, half in self.CELLS:
                    four = do.bitcast(
                        self._repeat(rows, (row, width), (step.index, line), (block.index, 4)), _BYTES
                    )
                    self._add(narrow[row, half], self._pair_sums("ub.sw", _SHORTS, four, weights[half]))
            for cell in self.CELLS:
                self._add(wide[cell], self._pair_sums("wd", _WORDS, do.load(narrow[cell]), _SHORTS([1] * 16)))
        return {cell: do.load(wide[cell]) for cell in self.CELLS}

    def _pair_sums(self, name: str, result: Any, left: Any, right: Any) -> Any:
        """x86's vpmaddubsw or vpmaddwd: multiplies, and adds each two neighbours."""
        signature = ir.FunctionType(result, [left.type, right.type])
        function = cgutils.get_or_insert_function(self._do.module, signature, f"llvm.x86.avx2.pmadd.{name}")
        return self._do.call(function, [left, right])

    def _add(self, total: Any, values: Any) -> None:
        self._do.store(self._do.add(self._do.load(total), values), total)

    def _repeat(self, address: Any, *offsets: tuple[Any, Any]) -> Any:
        """The four bytes at a place, eight times."""
        first = self._do.insert_element(_WORDS(None), self._load(_WORD, address, *offsets), _WORD(0))
        return self._do.shuffle_vector(first, _WORDS(None), _WORDS(None))

    def _load(self, kind: Any, address: Any, *offsets: tuple[Any, Any]) -> Any:
        return self._do.load(self._pointer(kind, address, *offsets), align=1)

    def _pointer(self, kind: Any, address: Any, *offsets: tuple[Any, Any]) -> Any:
        """Each offset is an index and its stride."""
        for offset in offsets:
            index, stride = (address.type(part) if isinstance(part, int) else part for part in offset)
            address = self._do.add(address, self._do.mul(index, stride))
        return self._do.inttoptr(address, kind.as_pointer())
