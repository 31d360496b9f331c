"""numba's options for the kernels. Its cache notices a change in a function's own file only."""

from typing import Any

import numpy as np
from numba import njit
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _WideLower(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        # llvmlite's own `add` knows no attribute that has a value.
        set.add(self.function.attributes, '"prefer-vector-width"="512"')


@register_pass(mutates_CFG=True, analysis_only=False)
class _WideLowering(NativeLowering):
    _name, lowering_class = "wide_lowering", _WideLower


class _WideCompiler(Compiler):
    """On Intel's CPUs, LLVM uses half of each vector to spare the clock, which the tiles lower anyway."""

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [
            (_WideLowering if own is NativeLowering else own, why) for own, why in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


_ALWAYS: dict[str, Any] = {"cache": True, "error_model": "numpy", "pipeline_class": _WideCompiler}
kernel = njit(**_ALWAYS, nogil=True)
_IN_LOOP: dict[str, Any] = _ALWAYS | {"forceinline": True, "_nrt": False}
exact_loop = njit(**_IN_LOOP, fastmath=False)
"""For a part of a kernel that allocates nothing. Counting references to a row costs as much as using it."""
loop = njit(**_IN_LOOP, fastmath=True)
"""The same, where sums may be taken in any order."""


@kernel
def aligned_floats(rows: int, width: int) -> np.ndarray:
    """Unset, and starting on a cache line. A vector that straddles two takes twice as long."""
    room = np.empty(rows * width + 16, np.float32)
    first = -np.int64(room.ctypes.data // 4) % 16
    return room[first : first + rows * width].reshape(rows, width)
