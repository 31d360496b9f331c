"""numba's options for the kernels. Its cache notices a change in a function's own file only."""

from typing import Any

import numpy as np
from numba import njit

kernel = njit(cache=True, nogil=True, error_model="numpy")
_IN_LOOP: dict[str, Any] = {"cache": True, "error_model": "numpy", "forceinline": True, "_nrt": False}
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
