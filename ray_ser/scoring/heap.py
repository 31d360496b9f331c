"""Keeps a long-lived scorer's memory flat, without paying for the same pages again in every batch."""

import ctypes
import os
from pathlib import Path

SLACK_BYTES = 64 * 2**20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")


def reuse_freed_memory() -> None:
    """For a process of our own. glibc would give each large block back, and fault its pages in anew."""
    if _IS_GLIBC:
        # Any higher, and glibc would never shrink a second thread's heap.
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 32 * 2**20)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)


class Heap:
    """glibc keeps the holes between blocks that live on, and they add up."""

    def __init__(self) -> None:
        self._needed_bytes, self._is_fresh = 0, False

    def tidy(self) -> None:
        """After a batch: gives the holes back, once they pass what a batch is seen to need without them."""
        if not _IS_GLIBC:
            return
        resident_bytes = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        if self._is_fresh:
            self._needed_bytes = max(self._needed_bytes, resident_bytes)
        self._is_fresh = resident_bytes > self._needed_bytes + SLACK_BYTES
        if self._is_fresh:
            _LIBC.malloc_trim(0)
