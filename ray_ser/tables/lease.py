"""The right to write to an OUTPUT, and the small state file that only its holder can change.

On a local disk the right is an flock. Elsewhere it is a lease that the holder renews in the state file.
Taking a lease from a holder that was only paused is safe, because that holder's next save fails.
"""

import fcntl
import json
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ray_ser.errors import RaySerError, StorageError, UsageError
from ray_ser.storage.conditional import PRIVATE_FOLDER, Files, LocalFiles
from ray_ser.storage.filesystem import with_retries

FORMAT_VERSION = 2
"""0.2.0 wrote 1, and knows no journal. Its OUTPUT keeps that number until the tables first change."""
STATE_FILE = f"{PRIVATE_FOLDER}/state.json"
RENEW_EVERY_S = 5.0
EXPIRES_AFTER_S = 20.0


class OutputBusyError(RaySerError):
    """Another run is writing to this OUTPUT."""


class Lease:
    def __init__(self, files: Files) -> None:
        self.id = uuid.uuid4().hex
        self.state: dict[str, Any] = {}
        self._files = files
        self._saving = threading.Lock()

    def save(self, **changes: object) -> None:
        """Change the state file, or raise OutputBusyError if another run has taken over."""
        with self._saving:
            while True:
                state, tag = self._load()
                if state.get("holder") != self.id:
                    raise self.lost()
                if self._store(state | changes, tag):
                    return

    def lost(self) -> OutputBusyError:
        return OutputBusyError(f"another run took over {self._files.root}; this one stopped without harm")

    def take(self, *, holder_is_gone: bool = False) -> None:
        """Become the holder, unless the present one is alive."""
        state, tag = self._load()
        alive = state.get("holder") and not holder_is_gone and self._is_alive(state["holder"], tag)
        if alive:
            state, tag = self._load()
        mine = {"holder": self.id, "host": socket.gethostname()}
        if (alive and state.get("holder")) or not self._store({"format": FORMAT_VERSION} | state | mine, tag):
            where = f" on {state['host']}" if state.get("holder") else ""
            raise OutputBusyError(f"another run{where} is writing to {self._files.root}")

    def _is_alive(self, holder: str, tag: str | None) -> bool:
        witness = _witness(holder)
        with suppress(OSError), witness.open("rb") as file:
            if not _try_lock(file):
                return True
            witness.unlink()
            return False
        # The holder is on another machine. Watching for a renewal needs no agreement between clocks.
        deadline = time.monotonic() + EXPIRES_AFTER_S
        while time.monotonic() < deadline:
            time.sleep(RENEW_EVERY_S / 5)
            if self._load()[1] != tag:
                return True
        return False

    def _load(self) -> tuple[dict[str, Any], str | None]:
        data, tag = self._files.read_tagged(STATE_FILE)
        if data is None:
            return {}, None
        try:
            state = json.loads(data)
            version = state["format"]
        except ValueError, KeyError, TypeError:
            raise StorageError(f"{self._files.root}/{STATE_FILE} is damaged") from None
        if version not in (1, FORMAT_VERSION):
            raise UsageError(
                f"{self._files.root} has output format {version}, and this ray-ser writes {FORMAT_VERSION}"
            )
        return state, tag

    def _store(self, state: dict[str, Any], tag: str | None) -> bool:
        state = state | {"saves": state.get("saves", 0) + 1}
        stored = self._files.swap(STATE_FILE, json.dumps(state, indent=1).encode(), tag)
        if stored:
            self.state = state
        return stored


@contextmanager
def hold(files: Files) -> Iterator[Lease]:
    """Be the only writer of `files` for the length of the block."""
    lease = Lease(files)
    with ExitStack() as stack:
        if isinstance(files, LocalFiles):
            stack.enter_context(_locked_folder(Path(files.root)))
            lease.take(holder_is_gone=True)
            stack.callback(_release, lease)
        else:
            stack.enter_context(_witnessed(lease))
            lease.take()
            stack.callback(_release, lease)
            stack.enter_context(_renewed(lease))
        yield lease


def _release(lease: Lease) -> None:
    # A lease that cannot be released expires.
    with suppress(RaySerError):
        lease.save(holder=None, host=None)


@contextmanager
def _locked_folder(root: Path) -> Iterator[None]:
    private = root / PRIVATE_FOLDER
    with_retries(lambda: private.mkdir(parents=True, exist_ok=True), f"write to {root}")
    with with_retries(lambda: (private / "lock").open("ab"), f"write to {root}") as file:
        if not _try_lock(file):
            raise OutputBusyError(f"another run is writing to {root}")
        # A killed run's drafts can hold rows that `forget` must not leave behind.
        for draft in private.glob(".*.tmp"):
            draft.unlink()
        yield


@contextmanager
def _witnessed(lease: Lease) -> Iterator[None]:
    """Lock a local file, from which the next run on this machine sees at once whether this one lives."""
    with _witness(lease.id).open("xb") as file:
        _try_lock(file)
        try:
            yield
        finally:
            _witness(lease.id).unlink(missing_ok=True)


@contextmanager
def _renewed(lease: Lease) -> Iterator[None]:
    stop = threading.Event()

    def renew() -> None:
        while not stop.wait(RENEW_EVERY_S):
            # The next commit meets the same failure and reports it.
            with suppress(RaySerError):
                lease.save()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _witness(holder: str) -> Path:
    return Path(tempfile.gettempdir(), f"ray-ser-{uuid.UUID(holder).hex}.lock")


def _try_lock(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
