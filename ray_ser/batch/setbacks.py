"""Tell one worker's trouble with storage, which the others can make up for, from an outage."""

import time
from dataclasses import dataclass

from ray_ser.errors import RaySerError, StorageError

FRUITLESS_ROUNDS = 2
LONGEST_OUTAGE_S = 30 * 60
"""For a cluster that has room for workers that never start, so that not all of them can fail."""


@dataclass(frozen=True)
class Setback:
    """In place of a shard's rows. No recording is to blame."""

    error: StorageError
    worker: str
    workers: int
    """How many can be running at present."""


class Setbacks:
    def __init__(self) -> None:
        self._failing: set[str] = set()
        """Workers, since any last finished a shard."""
        self._since = 0.0
        self._rounds = 0
        self._error = RaySerError("the workers left recordings unscored; run again to score them")

    def add(self, setback: Setback) -> None:
        """Raises its error if this is an outage."""
        if not self._failing:
            self._since = time.monotonic()
        self._failing.add(setback.worker)
        self._error = setback.error
        if len(self._failing) >= setback.workers or time.monotonic() - self._since > LONGEST_OUTAGE_S:
            raise self._error

    def clear(self) -> None:
        """A shard has been finished."""
        self._failing.clear()

    def end_round(self, *, was_fruitful: bool) -> None:
        """Of trying again what was set back. Raises the last error if more rounds are unlikely to help."""
        self._rounds = 0 if was_fruitful else self._rounds + 1
        if self._rounds >= FRUITLESS_ROUNDS:
            raise self._error
