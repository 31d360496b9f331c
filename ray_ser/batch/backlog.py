"""Tasks that are planned and not yet handed out. They wait in a temporary file, so memory does not grow."""

import os
import pickle
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ray_ser.batch.errands import Errands
from ray_ser.batch.task import Task
from ray_ser.batch.workload import estimated_seconds
from ray_ser.errors import StorageError

WAVE_RECORDINGS = 5_000
"""About the most tasks that are taken at once."""


class _Chunk(NamedTuple):
    offset: int
    size_bytes: int
    audio_s: float


class Backlog:
    """One thread may put tasks in while another takes them."""

    def __init__(self) -> None:
        self.has_ended = False
        """Whether all tasks have been put in."""
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._chunks: deque[_Chunk] = deque()
        self._changed = threading.Condition()
        self._failure: BaseException | None = None
        self.errands = Errands(self._changed)
        """Without which the listing cannot go on."""

    @property
    def audio_s(self) -> float:
        with self._changed:
            return sum(chunk.audio_s for chunk in self._chunks)

    @property
    def is_spent(self) -> bool:
        return self.has_ended and not self._chunks and not self._failure

    def put(self, tasks: list[Task]) -> None:
        data, audio_s = pickle.dumps(tasks), sum(map(estimated_seconds, tasks))
        with self._changed:
            # On a closed file this raises, which stops a listing whose run has ended.
            offset = self._file.tell()
            if tasks:
                try:
                    self._file.write(data)
                    self._file.flush()
                except OSError as error:
                    raise StorageError(
                        f"cannot write to {tempfile.gettempdir()}: {error.strerror}"
                    ) from error
                self._chunks.append(_Chunk(offset, len(data), audio_s))
                self._changed.notify_all()

    def end(self, failure: BaseException | None = None) -> None:
        """Nothing more will come. `wait` raises the failure."""
        with self._changed:
            self._failure, self.has_ended = failure, True
            self._changed.notify_all()

    def wait(self, audio_s: float, timeout_s: float | None = None) -> None:
        """Until more than this much audio is waiting, or all that there will be, or an errand."""
        with self._changed:
            self._changed.wait_for(
                lambda: self.has_ended or self.errands.waiting or self.audio_s > audio_s, timeout_s
            )
        if self._failure:
            raise self._failure

    def take(self) -> list[Task]:
        """A wave of those that are there now."""
        wave: list[Task] = []
        while self._chunks and len(wave) < WAVE_RECORDINGS:
            wave += self._read(self._chunks[0])
            with self._changed:
                self._chunks.popleft()
        return wave

    def __iter__(self) -> Iterator[Task]:
        """Those that are there now, without taking them."""
        with self._changed:
            chunks = list(self._chunks)
        return (task for chunk in chunks for task in self._read(chunk))

    def sample(self, count: int) -> list[Task]:
        """A task from each of about this many places, without taking it."""
        with self._changed:
            chunks = list(self._chunks)
        return [self._read(chunk)[-1] for chunk in chunks[:: -max(1, len(chunks) // count)]]

    def close(self) -> None:
        self.errands.close()
        with self._changed, suppress(OSError):  # On a full disk, it fails as the last write did.
            self._file.close()

    def _read(self, chunk: _Chunk) -> list[Task]:
        return pickle.loads(os.pread(self._file.fileno(), chunk.size_bytes, chunk.offset))
