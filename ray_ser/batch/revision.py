"""Find the stored calls whose text or rules are out of date, have them revised, and commit them."""

import functools
import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ray_ser.batch.commits import COMMIT_BYTES
from ray_ser.batch.pools import OpenPool, on_workers
from ray_ser.batch.reviser import LEAVES_TOO_MUCH, ByCall, Revised, Reviser
from ray_ser.batch.settings_change import Settings
from ray_ser.batch.stopping import undisturbed
from ray_ser.batch.summary import RunSummary
from ray_ser.storage.background import in_background
from ray_ser.tables.ledger import Ledger
from ray_ser.tables.output import Output
from ray_ser.tables.reading import released_language
from ray_ser.tables.selection import EVERYTHING, split

COMMIT_EVERY_S = 60.0
BATCH_CALLS = 32
PARTS_AHEAD = 3
FEW_CALLS = 500
"""The driver would be through these by about the time that workers had started and loaded."""


class Revision:
    """Each call is marked as done in the commit that changes it, so the next run goes on after a crash."""

    def __init__(self, output: Output, settings: Settings, summary: RunSummary, open_pool: OpenPool) -> None:
        self._output, self._settings, self._summary, self._open_pool = output, settings, summary, open_pool
        self._released_language = functools.cache(functools.partial(released_language, output.location))
        self._waiting: list[tuple[int, Revised]] = []
        """Each with its part's number."""

    def run(self, ledger: Ledger, replaced: NDArray[np.bool_], report: Callable[[RunSummary], None]) -> None:
        """Revise what is due among the ledger's entries that the run has not `replaced`."""
        due = np.flatnonzero(self._due(ledger, ~ledger.failed & ~replaced))
        committed, waiting_bytes = time.monotonic(), 0
        try:
            with closing(self._revised(ledger.by_part(due), len(due))) as results:
                for reviser, revised in results:
                    self._count(revised)
                    self._waiting.append((reviser.part, revised))
                    waiting_bytes += reviser.segments.nbytes
                    if waiting_bytes >= COMMIT_BYTES or time.monotonic() - committed >= COMMIT_EVERY_S:
                        self._commit()
                        committed, waiting_bytes = time.monotonic(), 0
                    report(self._summary)
        except KeyboardInterrupt:
            self._commit()
            raise
        self._commit()

    def _due(self, ledger: Ledger, stored: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Also tells the summary what stays as it is."""
        settings = self._settings
        superseded, has_text = settings.superseded(ledger), ledger.stored_text != b"none"
        too_much = np.isin(ledger.stored_text, np.array(LEAVES_TOO_MUCH[settings.transcripts], dtype="S"))
        outdated = ledger.rules_ids != settings.rules.digest.encode()
        full = [id_ for id_, known in settings.known.items() if known.get("transcripts") == "full"]
        unmasked = np.isin(ledger.settings_ids, np.array(full, dtype="S"))
        self._summary.unmasked_left = int((stored & too_much & unmasked & ~superseded).sum())
        self._summary.old_rules_left = int((stored & outdated & ~has_text).sum())
        if settings.on_change == "rescore":
            self._summary.not_rescored_left = int((stored & superseded).sum())
        return stored & ((superseded & too_much) | (outdated & has_text))

    def _revised(self, due: Mapping[int, Sequence[str]], count: int) -> Generator[tuple[Reviser, Revised]]:
        revisers = self._revisers(due)
        if count <= FEW_CALLS:
            yield from ((reviser, reviser()) for reviser in revisers)
            return
        with closing(on_workers(self._open_pool, revisers, math.ceil(count / BATCH_CALLS))) as results:
            yield from ((reviser, done.value or reviser()) for reviser, done in results)

    def _revisers(self, due: Mapping[int, Sequence[str]]) -> Iterator[Reviser]:
        ahead: deque[Future[list[Reviser]]] = deque()
        for part, ids in due.items():
            ahead.append(in_background(functools.partial(self._read, part, ids)))
            if len(ahead) > PARTS_AHEAD:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()

    def _read(self, part: int, ids: Sequence[str]) -> list[Reviser]:
        def rows(table: str) -> pa.Table:
            found = self._output.read(table, part, EVERYTHING)
            return self._output.schema(table).empty_table() if found is None else found

        calls, segments = split(rows("recordings"), ids)[0].to_pylist(), ByCall(rows("segments"))
        released = {call["settings_id"] for call in calls if not call["roles_from"]}
        languages = {id_: self._released_language(id_) for id_ in released}
        batches = (calls[start : start + BATCH_CALLS] for start in range(0, len(calls), BATCH_CALLS))
        return [Reviser(self._settings, part, some, segments.of(*some), languages) for some in batches]

    def _count(self, revised: Revised) -> None:
        self._summary.rules_applied += revised.changed["signals"]
        self._summary.masked_in_place += revised.changed["text"]
        for source, error in revised.failures:
            self._summary.count_failure(source, error.code, error.message, kept=True)

    def _commit(self) -> None:
        with undisturbed():
            done, self._waiting = self._waiting, []
            remove: dict[int, list[str]] = {}
            for part, revised in done:
                remove.setdefault(part, []).extend(call["recording_id"] for call in revised.calls)
            if calls := [call for _, revised in done for call in revised.calls]:
                segments = (table for _, revised in done for table in revised.segments)
                rows = {
                    "segments": pa.concat_tables(segments, promote_options="permissive"),
                    "recordings": pa.Table.from_pylist(calls, self._output.schema("recordings")),
                }
                self._output.commit(rows, remove)
