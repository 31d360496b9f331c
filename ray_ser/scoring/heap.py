"""Keeps a long-lived scorer's memory flat."""

import ctypes


def release_freed_memory() -> None:
    """glibc keeps the holes between blocks that live on, and they add up. Only glibc has this call."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
