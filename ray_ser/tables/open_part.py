"""The one part that is still small, to which new rows are added so that runs leave no other.

Merging small files afterwards would move rows between files, and no storage changes two files at once: a
reader would meet those rows twice or not at all, and after a crash it would until the next run.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

PART_BYTES = 64 * 2**20
"""Of rows in memory, in all tables. A part that has this much is full."""


class OpenPart(NamedTuple):
    number: int = 0
    size_bytes: int = 0
    """Of all that was ever meant for it, which is at least what it holds."""

    @classmethod
    def of(cls, state: Mapping[str, Any]) -> OpenPart:
        return cls(*state.get("open_part", ()))

    def takes(self, size_bytes: int) -> bool:
        return bool(self.number) and self.size_bytes < PART_BYTES and is_small(size_bytes)


def is_small(size_bytes: int) -> bool:
    """Whether these rows are too few for a part of their own."""
    return size_bytes < PART_BYTES / 2
