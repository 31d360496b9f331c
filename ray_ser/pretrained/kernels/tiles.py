"""The machine code for one tile of a matrix product. LLVM would not choose these instructions."""

from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from ray_ser.pretrained.kernels.quantise import STEPS

TILE_ROWS = 6
AHEAD_BYTES = 4096
VNNI = "+avx512vnni"

_WORD = ir.IntType(32)
Sums = dict[tuple[int, int], Any]
"""Vectors, by their row and their place in it."""


def cpu_has(feature: str) -> bool:
    return feature in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


class Tile:
    """Writes LLVM code that takes addresses and lengths in bytes. Python's loops here are unrolled in it."""

    FEATURE: str
    ROWS, COLUMNS, VECTOR_BYTES = TILE_ROWS, 64, 64

    @classmethod
    def runs_here(cls) -> bool:
        return cpu_has(cls.FEATURE)

    def __init__(self, builder: Any, is_cold: Any) -> None:
        """`is_cold` says, when the code runs, that the weights are not yet in the core's cache."""
        self._do, self._is_cold = builder, is_cold
        self._words = ir.VectorType(_WORD, self.VECTOR_BYTES // 4)
        self._shorts = ir.VectorType(ir.IntType(16), self.VECTOR_BYTES // 2)
        self._floats = ir.VectorType(ir.FloatType(), self._words.count)
        self._cells = list(product(range(self.ROWS), range(self.COLUMNS // self._words.count)))

    def write(
        self, rows: Any, width: Any, panel: Any, steps: Any, units: Any, bias: Any, outputs: Any, pitch: Any
    ) -> None:
        """Sums are scaled by their row's step, and integer sums by their unit's too."""
        do, floats = self._do, self._floats
        for (row, place), sums in self._sums(rows, width, panel).items():
            across, values = (place, self.VECTOR_BYTES), do.load(sums)
            if values.type != floats:
                values = do.fmul(do.sitofp(values, floats), self._load(floats, units, across))
            values = do.fmul(values, do.bitcast(self._repeat(steps, (row, 4)), floats))
            values = do.fadd(values, self._load(floats, bias, across))
            do.store(values, self._pointer(floats, outputs, (row, pitch), across), align=1)

    def _sums(self, rows: Any, width: Any, panel: Any) -> Sums:
        raise NotImplementedError

    def _variables(self, kind: Any) -> Sums:
        return {cell: cgutils.alloca_once_value(self._do, kind(None)) for cell in self._cells}

    def _call(self, name: str, result: Any, *operands: Any) -> Any:
        signature = ir.FunctionType(result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(self._do.module, signature, f"llvm.{name}")
        return self._do.call(function, operands)

    def _pair_products(self, inputs: Any, weights: Any) -> Any:
        """Unsigned bytes times signed ones, with neighbours added in 16 bits."""
        in_bytes = ir.VectorType(ir.IntType(8), self.VECTOR_BYTES)
        name = {32: "x86.avx2.pmadd.ub.sw", 64: "x86.avx512.pmaddubs.w.512"}[self.VECTOR_BYTES]
        return self._call(name, self._shorts, *(self._do.bitcast(one, in_bytes) for one in (inputs, weights)))

    def _widen(self, shorts: Any) -> Any:
        """Adds neighbours in 32 bits."""
        name = {32: "x86.avx2.pmadd.wd", 64: "x86.avx512.pmaddw.d.512"}[self.VECTOR_BYTES]
        return self._call(name, self._words, shorts, self._shorts([1] * self._shorts.count))

    def _fetch_ahead(self, address: Any, size: int, *offsets: tuple[Any, Any]) -> None:
        """The CPU's own prefetching stops at each page's end, and the decoder waits on memory."""
        with self._do.if_then(self._is_cold):
            for ahead in range(AHEAD_BYTES, AHEAD_BYTES + size, 64):
                pointer = self._pointer(ir.IntType(8), address, *offsets, (1, ahead))
                self._call("prefetch.p0", ir.VoidType(), pointer, _WORD(0), _WORD(2), _WORD(1))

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


class WordTile(Tile):
    """A panel has a line of COLUMNS weights for each four bytes of a row. The sums stay in 24 registers."""

    WEIGHT_BYTES = 4

    def _sums(self, rows: Any, width: Any, panel: Any) -> Sums:
        do, (sums, panel) = self._do, self._start(panel)
        line, vector = self.WEIGHT_BYTES * self.COLUMNS, self.WEIGHT_BYTES * self._words.count
        with cgutils.for_range(do, do.udiv(width, width.type(4))) as word:
            self._fetch_ahead(panel, line, (word.index, line))
            for (row, place), total in sums.items():
                inputs = self._repeat(rows, (row, width), (word.index, 4))
                weights = self._weights(panel, (word.index, line), (place, vector))
                do.store(self._add_products(do.load(total), inputs, weights), total)
        return sums

    def _start(self, panel: Any) -> tuple[Sums, Any]:
        """The sums at first, and the address of the first weights."""
        return self._variables(self._floats), panel

    def _weights(self, panel: Any, *offsets: tuple[Any, Any]) -> Any:
        return self._load(self._words, panel, *offsets)

    def _add_products(self, total: Any, inputs: Any, weights: Any) -> Any:
        raise NotImplementedError


class Avx512Tile(WordTile):
    """A word is four int8 levels. Without VNNI, three instructions give the same sums, as no `Levels` let
    two products overflow 16 bits.
    """

    FEATURE = "+avx512bw"

    def _start(self, panel: Any) -> tuple[Sums, Any]:
        sums = self._variables(self._words)
        for (_, place), total in sums.items():
            self._do.store(self._weights(panel, (place, 64)), total)
        return sums, self._do.add(panel, panel.type(4 * self.COLUMNS))

    def _add_products(self, total: Any, inputs: Any, weights: Any) -> Any:
        if cpu_has(VNNI):
            return self._call("x86.avx512.vpdpbusd.512", self._words, total, inputs, weights)
        return self._do.add(total, self._widen(self._pair_products(inputs, weights)))


class Bf16Tile(WordTile):
    """A word is two bf16 numbers."""

    FEATURE = "+avx512bf16"

    def _add_products(self, total: Any, inputs: Any, weights: Any) -> Any:
        return self._call("x86.avx512bf16.dpbf16ps.512", self._floats, total, inputs, weights)


class FloatTile(WordTile):
    """A word is one float32. On AMD's CPUs, torch's own product leaves AVX-512 unused."""

    FEATURE = "+avx512f"

    def _add_products(self, total: Any, inputs: Any, weights: Any) -> Any:
        factors = (self._do.bitcast(factor, self._floats) for factor in (inputs, weights))
        return self._call("fmuladd.v16f32", self._floats, *factors, total)


class WideningTile(FloatTile):
    """One row of floats against int8 weights, on any CPU."""

    ROWS, WEIGHT_BYTES = 1, 1

    def _weights(self, panel: Any, *offsets: tuple[Any, Any]) -> Any:
        return self._do.sitofp(self._load(ir.VectorType(ir.IntType(8), 16), panel, *offsets), self._floats)


class Avx2Tile(Tile):
    """Its sums take 12 of the 16 vector registers.

    A library must widen each pair of products to 32 bits, which takes the multiplier a second time. NARROW
    levels cannot overflow 16 bits within a lane (see quantise.py), so this widens once in STEPS.
    """

    FEATURE, COLUMNS, VECTOR_BYTES = "+avx2", 16, 32

    def _sums(self, rows: Any, width: Any, panel: Any) -> Sums:
        do, line = self._do, self._do.udiv(width, width.type(STEPS))
        wide, narrow = self._variables(self._words), self._variables(self._shorts)
        with cgutils.for_range(do, do.udiv(line, line.type(4))) as block:
            lines = block.index, (1 + STEPS) * 4 * self.COLUMNS
            for (_, place), total in narrow.items():
                do.store(self._load(self._shorts, panel, lines, (place, self.VECTOR_BYTES)), total)
            with cgutils.for_range(do, line.type(STEPS)) as step:
                own = lines, (step.index, 4 * self.COLUMNS), (4, self.COLUMNS)
                self._fetch_ahead(panel, 4 * self.COLUMNS, *own)
                for (row, place), total in narrow.items():
                    four = self._repeat(rows, (row, width), (step.index, line), (block.index, 4))
                    weights = self._load(self._words, panel, *own, (place, self.VECTOR_BYTES))
                    self._add(total, self._pair_products(four, weights))
            for cell, total in wide.items():
                self._add(total, self._widen(do.load(narrow[cell])))
        return wide

    def _add(self, total: Any, values: Any) -> None:
        self._do.store(self._do.add(self._do.load(total), values), total)


class NarrowAvx512Tile(Avx2Tile):
    """The same 16-bit sums in 24 of 32 registers: two instructions for VNNI's one."""

    FEATURE, COLUMNS, VECTOR_BYTES = "+avx512bw", 64, 64
