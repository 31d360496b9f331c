"""The machine code for one tile of an int8 matrix product. LLVM would not choose these instructions."""

from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from ray_ser.pretrained.kernels.quantise import STEPS

TILE_ROWS = 6

_WORD = ir.IntType(32)
Sums = dict[tuple[int, int], Any]
"""Vectors, by their row and their place in it."""


class Tile:
    """Writes LLVM code that takes addresses and lengths in bytes. Python's loops here are unrolled in it."""

    FEATURE: str
    COLUMNS: int
    VECTOR_BYTES: int

    @classmethod
    def runs_here(cls) -> bool:
        return cls.FEATURE in cpu_target.target_context.codegen().magic_tuple()[2].split(",")

    def __init__(self, builder: Any) -> None:
        self._do = builder
        self._words = ir.VectorType(_WORD, self.VECTOR_BYTES // 4)
        self._cells = list(product(range(TILE_ROWS), range(self.COLUMNS // self._words.count)))

    def write(
        self, rows: Any, width: Any, panel: Any, steps: Any, units: Any, bias: Any, outputs: Any, pitch: Any
    ) -> None:
        do, floats = self._do, ir.VectorType(ir.FloatType(), self._words.count)
        for (row, place), sums in self._sums(rows, width, panel).items():
            across = place, self.VECTOR_BYTES
            values = do.fmul(do.sitofp(do.load(sums), floats), self._load(floats, units, across))
            values = do.fmul(values, do.bitcast(self._repeat(steps, (row, 4)), floats))
            values = do.fadd(values, self._load(floats, bias, across))
            do.store(values, self._pointer(floats, outputs, (row, pitch), across), align=1)

    def _sums(self, rows: Any, width: Any, panel: Any) -> Sums:
        raise NotImplementedError

    def _variables(self, kind: Any) -> Sums:
        return {cell: cgutils.alloca_once_value(self._do, kind(None)) for cell in self._cells}

    def _call(self, name: str, result: Any, *operands: Any) -> Any:
        signature = ir.FunctionType(result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(self._do.module, signature, f"llvm.x86.{name}")
        return self._do.call(function, operands)

    def _repeat(self, address: Any, *offsets: tuple[Any, Any]) -> Any:
        """The four bytes at a place, all along a vector."""
        zeros = self._words(None)
        first = self._do.insert_element(zeros, self._load(_WORD, address, *offsets), _WORD(0))
        return self._do.shuffle_vector(first, zeros, zeros)

    def _load(self, kind: Any, address: Any, *offsets: tuple[Any, Any]) -> Any:
        return self._do.load(self._pointer(kind, address, *offsets), align=1)

    def _pointer(self, kind: Any, address: Any, *offsets: tuple[Any, Any]) -> Any:
        """Each offset is an index and its stride."""
        for offset in offsets:
            index, stride = (address.type(part) if isinstance(part, int) else part for part in offset)
            address = self._do.add(address, self._do.mul(index, stride))
        return self._do.inttoptr(address, kind.as_pointer())


class VnniTile(Tile):
    """Its sums take 24 of the 32 vector registers. One instruction adds four products to each."""

    FEATURE, COLUMNS, VECTOR_BYTES = "+avx512vnni", 64, 64

    def _sums(self, rows: Any, width: Any, panel: Any) -> Sums:
        do, sums, line = self._do, self._variables(self._words), 4 * self.COLUMNS
        for (_, place), total in sums.items():
            do.store(self._load(self._words, panel, (place, 64)), total)
        with cgutils.for_range(do, do.udiv(width, width.type(4))) as word:
            for (row, place), total in sums.items():
                four = self._repeat(rows, (row, width), (word.index, 4))
                weights = self._load(self._words, panel, (1, line), (word.index, line), (place, 64))
                do.store(self._call("avx512.vpdpbusd.512", self._words, do.load(total), four, weights), total)
        return sums


class Avx2Tile(Tile):
    """Its sums take 12 of the 16 vector registers.

    A library must widen each pair of products to 32 bits, which takes the multiplier a second time. NARROW
    levels cannot overflow 16 bits within a lane (see quantise.py), so this widens once in STEPS.
    """

    FEATURE, COLUMNS, VECTOR_BYTES = "+avx2", 16, 32

    def _sums(self, rows: Any, width: Any, panel: Any) -> Sums:
        do, line = self._do, self._do.udiv(width, width.type(STEPS))
        in_bytes, shorts = ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(16), 16)
        wide, narrow = self._variables(self._words), self._variables(shorts)
        with cgutils.for_range(do, do.udiv(line, line.type(4))) as block:
            lines = block.index, (1 + STEPS) * 64
            for (_, half), total in narrow.items():
                do.store(self._load(shorts, panel, lines, (half, 32)), total)
            with cgutils.for_range(do, line.type(STEPS)) as step:
                for (row, half), total in narrow.items():
                    four = self._repeat(rows, (row, width), (step.index, line), (block.index, 4))
                    weights = self._load(in_bytes, panel, lines, (step.index, 64), (2 + half, 32))
                    self._add(
                        total, self._call("avx2.pmadd.ub.sw", shorts, do.bitcast(four, in_bytes), weights)
                    )
            for cell, total in wide.items():
                self._add(
                    total, self._call("avx2.pmadd.wd", self._words, do.load(narrow[cell]), shorts([1] * 16))
                )
        return wide

    def _add(self, total: Any, values: Any) -> None:
        self._do.store(self._do.add(self._do.load(total), values), total)
