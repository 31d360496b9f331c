"""Work besides scoring that the driver gives to workers. What a worker fails at, the driver does itself."""

import threading
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ray_ser.batch.worker import Attempts

CRASHES_PER_ERRAND = 3


@dataclass(frozen=True)
class Done:
    id: str
    value: Any
    """None if the worker failed. The driver's own try then names the cause."""


@dataclass(frozen=True)
class Errand:
    work: Callable[[], object]
    """It can be pickled, is safe to repeat, and does not return None."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def carry_out(self, attempts: Attempts) -> Done:
        if attempts.begin(self.id) >= CRASHES_PER_ERRAND:
            return Done(self.id, None)
        try:
            return Done(self.id, self.work())
        except Exception:
            return Done(self.id, None)
        finally:
            attempts.end(self.id)


class Errands:
    """Those that other threads wait for, while the driver's loop hands them out."""

    def __init__(self, changed: threading.Condition) -> None:
        self.waiting: deque[Errand] = deque()
        self._changed = changed
        self._results: dict[str, Future[Any]] = {}
        self._is_closed = False

    def __len__(self) -> int:
        """Those that are waiting or under way."""
        return len(self._results)

    def run[T](self, work: Callable[[], T]) -> T:
        """Raises CancelledError if the run ends first."""
        errand, result = Errand(work), Future[T | None]()
        with self._changed:
            if self._is_closed:
                result.cancel()
            self._results[errand.id] = result
            self.waiting.append(errand)
            self._changed.notify_all()
        value = result.result()
        return work() if value is None else value

    def finish(self, done: Done) -> None:
        self._results.pop(done.id).set_result(done.value)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            for result in self._results.values():
                result.cancel()
