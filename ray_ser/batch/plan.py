"""Decide which of the listed recordings need scoring."""

import hashlib
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np

from ray_ser.audio.formats import extension
from ray_ser.batch.settings_change import Settings
from ray_ser.inputs.recording import Recording, recording_id
from ray_ser.scoring.call import WHOLE, Portion
from ray_ser.tables.ledger import Ledger

WAVE_RECORDINGS = 200_000
"""The most tasks in the driver's memory at once. The rest wait in a temporary file."""

_CHUNK_RECORDINGS = 20_000


@dataclass(frozen=True)
class Task:
    recording: Recording
    fingerprint: str
    failed_before: bool = False
    portion: Portion = WHOLE


def fingerprint(recording: Recording, raw_format: str | None) -> str:
    """Changes with anything about the input that would change the recording's rows."""
    digest = hashlib.blake2b(ascii(recording.version).encode(), digest_size=8).hexdigest()
    # As a suffix, so that a later run that states no format still matches and keeps the rows.
    if raw_format and extension(recording.source) in ("raw", "pcm"):
        return digest + hashlib.blake2b(raw_format.encode(), digest_size=2).hexdigest()
    return digest


class Plan:
    """The tasks of a run, and counts of the recordings that it leaves alone."""

    def __init__(self, ledger: Ledger, settings: Settings, raw_format: str | None = None) -> None:
        self.tasks = 0
        self.already_scored = 0
        self.already_failed = 0
        self._ledger = ledger
        self._raw_format = raw_format
        accepted = np.isin(ledger.settings_ids, np.array(list(settings.accepted), dtype="S"))
        self._settled = accepted & ~ledger.retryable
        self._listed = np.zeros(len(ledger.ids), bool)
        self._new_ids: set[str] = set()
        self._containers: set[str] = set()
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._chunks = 0

    def add(self, recordings: Iterable[Recording]) -> None:
        """Compare a listing with the ledger. A recording that is listed twice counts once."""
        remaining = iter(recordings)
        while chunk := list(islice(remaining, _CHUNK_RECORDINGS)):
            tasks = list(self._select(chunk))
            pickle.dump(tasks, self._spool)
            self._chunks += 1
            self.tasks += len(tasks)

    def waves(self) -> Iterator[list[Task]]:
        self._spool.seek(0)
        tasks = (task for _ in range(self._chunks) for task in pickle.load(self._spool))
        while wave := list(islice(tasks, WAVE_RECORDINGS)):
            yield wave

    def repaired(self) -> list[str]:
        """The ids of `errors` rows for shards and folders that could not be listed once, and now can."""
        above = set()
        for location in self._containers:
            while location and location not in above:
                above.add(location)
                location = location.rpartition("/")[0]
        ids = [recording_id(location) for location in above]
        places, known = self._ledger.find(ids)
        return list(compress(ids, known & self._ledger.failed[places] & ~self._listed[places]))

    def close(self) -> None:
        self._spool.close()

    def _select(self, chunk: list[Recording]) -> Iterator[Task]:
        ledger = self._ledger
        ids = [recording.recording_id for recording in chunk]
        places, known = ledger.find(ids)
        self._containers.update(r.location if r.member else r.source.rpartition("/")[0] for r in chunk)
        for recording, id_, place, is_known in zip(chunk, ids, places.tolist(), known.tolist(), strict=True):
            if self._listed[place] if is_known else id_ in self._new_ids:
                continue
            current = fingerprint(recording, self._raw_format)
            if not is_known:
                self._new_ids.add(id_)
                yield Task(recording, current)
                continue
            self._listed[place] = True
            same, failed = ledger.fingerprints[place].startswith(current.encode()), bool(ledger.failed[place])
            # Audio that is out of reach, as after a retention limit, is no reason to drop its scores.
            out_of_reach = not failed and recording.problem is not None and recording.problem.retryable
            if not (out_of_reach or (same and self._settled[place])):
                yield Task(recording, current, failed_before=same and failed)
            elif failed:
                self.already_failed += 1
            else:
                self.already_scored += 1
