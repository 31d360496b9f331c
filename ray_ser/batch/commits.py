"""Take shards' rows into OUTPUT, so that scores give way only to scores."""

import time
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial

import numpy as np
import pyarrow as pa

from ray_ser.batch.inheritance import Inheritance
from ray_ser.batch.settings_change import Settings
from ray_ser.batch.stopping import undisturbed
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Rows
from ray_ser.storage.background import in_background
from ray_ser.tables.ledger import Ledger
from ray_ser.tables.open_part import PART_BYTES
from ray_ser.tables.output import TABLES, Output
from ray_ser.tables.rows import with_text
from ray_ser.tables.selection import is_among

COMMIT_BYTES = PART_BYTES
COMMIT_SOONEST_S = 5.0
COMMIT_LATEST_S = 300.0


class Commits:
    """Rows wait for a tenth of the run so far, or ten times as long as the last commit took.

    One commit at a time goes on in a thread, while more rows come in. Call `finish` whatever happens.
    """

    def __init__(self, output: Output, ledger: Ledger, settings: Settings, inheritance: Inheritance) -> None:
        self._output, self._ledger, self._settings, self._inheritance = output, ledger, settings, inheritance
        self.replaced = np.zeros(len(ledger.ids), bool)
        """For each of the ledger's entries, whether this run has put other rows in its place."""
        self._waiting: list[Rows] = []
        self._tasks: dict[str, Task] = {}
        self._bytes = 0
        self._running: Future[None] | None = None
        self._has_failed = False
        self._took_s = 0.0
        self._began = self._committed = time.monotonic()

    def add(self, rows: Rows, tasks: Mapping[str, Task]) -> None:
        """A failure gets no row in `errors` if its recording has scores."""
        failed = [id_ for id_ in _ids(rows["errors"]) if not tasks[id_].has_scores]
        self._tasks.update((id_, tasks[id_]) for id_ in (*_ids(rows["recordings"]), *failed))
        self._waiting.append(rows | {"errors": rows["errors"].filter(is_among(rows["errors"], failed))})
        self._bytes += sum(table.nbytes for table in rows.values())
        now = time.monotonic()
        interval_s = min(max(COMMIT_SOONEST_S, (now - self._began) / 10, 10 * self._took_s), COMMIT_LATEST_S)
        if self._running and self._running.done():
            self.wait()
        # If OUTPUT is slower than the workers, they must wait, or the rows would pile up.
        if self._bytes >= COMMIT_BYTES or (now - self._committed >= interval_s and not self._running):
            self.wait()
            self._begin()

    def wait(self) -> None:
        """For the commit that is under way. Raises its failure."""
        if self._running:
            with undisturbed():
                running, self._running = self._running, None
                running.result()

    def finish(self) -> None:
        """Commit all that has been added. After a failure, OUTPUT is not tried again."""
        with undisturbed():
            self.wait()
            if self._waiting and not self._has_failed:
                self._commit(*self._take())

    def _begin(self) -> None:
        with undisturbed():
            self._running = in_background(partial(self._commit, *self._take()))
        self._committed = time.monotonic()

    def _take(self) -> tuple[list[Rows], dict[str, Task]]:
        taken = self._waiting, self._tasks
        self._waiting, self._tasks, self._bytes = [], {}, 0
        return taken

    def _commit(self, waiting: list[Rows], tasks: Mapping[str, Task]) -> None:
        self._has_failed, began = True, time.monotonic()
        rows = {table: pa.concat_tables(shard[table] for shard in waiting) for table in TABLES}
        rows["recordings"] = self._completed(rows, tasks)
        for table in ("recordings", "errors"):
            targets = pa.array([tasks[id_].link_target for id_ in _ids(rows[table])], pa.string())
            rows[table] = rows[table].drop_columns("link_target").append_column("link_target", targets)
        self._output.commit(rows, self._replaced(rows, tasks))
        self._has_failed, self._took_s = False, time.monotonic() - began

    def _completed(self, rows: Rows, tasks: Mapping[str, Task]) -> pa.Table:
        transcribed, recordings = with_text(rows["segments"]), rows["recordings"].to_pylist()
        rules_id = self._settings.rules.digest or None
        for row in recordings:
            row["stored_text"] = self._settings.transcripts if row["recording_id"] in transcribed else "none"
            row["rules_id"] = rules_id
        self._inheritance.complete(recordings, tasks)
        return pa.Table.from_pylist(recordings, self._output.schema("recordings"))

    def _replaced(self, rows: Rows, tasks: Mapping[str, Task]) -> dict[int, list[str]]:
        ledger = self._ledger
        remove: dict[int, list[str]] = {}
        held = {id_: [*tasks[id_].held, *tasks[id_].absorbs] for id_ in _ids(rows["recordings"])}
        held |= {id_: list(tasks[id_].held) for id_ in _ids(rows["errors"])}
        for id_, places in held.items():
            self.replaced[places] = True
            old = ledger.by_part(places)
            if old and not any(id_ in ids for ids in old.values()):
                # Under a new name too, the rows go where the old ones were, which makes that one step.
                next(iter(old.values())).append(id_)
            for part, ids in old.items():
                remove.setdefault(part, []).extend(ids)
        return remove


def _ids(rows: pa.Table) -> list[str]:
    return rows["recording_id"].to_pylist()
