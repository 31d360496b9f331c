"""A whole scoring run, whatever executes its shards: plan, score, commit."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from itertools import chain
from typing import Protocol

import pyarrow as pa

from ray_ser.audio.formats import parse_raw_format
from ray_ser.batch import settings_change
from ray_ser.batch.factory import ScorerFactory
from ray_ser.batch.plan import Plan, Task
from ray_ser.batch.portions import can_divide, divide
from ray_ser.batch.run_options import RunOptions
from ray_ser.batch.summary import RunSummary
from ray_ser.batch.worker import Rows, WorkerSetup
from ray_ser.batch.workload import cut_shards
from ray_ser.errors import RaySerError
from ray_ser.inputs.listing import Listing
from ray_ser.storage.filesystem import absolute
from ray_ser.tables.ledger import Ledger
from ray_ser.tables.output import TABLES, Output, open_output
from ray_ser.tables.rows import RowFormat
from ray_ser.tables.schemas import stored_names

COMMIT_BYTES = 128 * 2**20
COMMIT_SOONEST_S = 5.0
COMMIT_LATEST_S = 300.0

Progress = Callable[[RunSummary], None]


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def map(self, shards: Sequence[Sequence[Task]]) -> Iterator[Rows]:
        """Each shard's result, exactly once and in any order."""


StartPool = Callable[[WorkerSetup, RunOptions, bool], AbstractContextManager[Pool]]
"""Its last argument says that there is work for one worker only."""


def run_job(
    listings: Sequence[Listing],
    location: str,
    factory: ScorerFactory,
    run: RunOptions,
    start_pool: StartPool,
    progress: Progress | None = None,
) -> RunSummary:
    """Score what is new or changed in the listings. The pool is started only if there is any."""
    began = time.monotonic()
    summary = RunSummary(absolute(location), factory.model_id)
    if run.raw_format:
        parse_raw_format(run.raw_format)
    factory.prepare()

    with open_output(location) as output:
        ledger = Ledger(output)
        adopted = settings_change.adopt(
            output, factory.model_id, factory.options, run.on_change, has_rows=ledger.scored > 0
        )
        with closing(Plan(ledger, adopted, run.raw_format)) as plan:
            plan.add(chain.from_iterable(listings))
            summary.planned = plan.tasks
            summary.already_scored, summary.already_failed = plan.already_scored, plan.already_failed
            summary.skipped_files = sum(listing.skipped for listing in listings)

            columns = dict.fromkeys(name for listing in listings for name in listing.columns)
            carried = stored_names(columns, output.schema("recordings").names)
            row_format = RowFormat(factory.model_id, adopted.id, factory.labels, carried)
            output.widen(row_format.schemas())
            if repaired := plan.repaired():
                output.commit({}, ledger.by_part(repaired))
            if plan.tasks:
                report = progress or (lambda _: None)
                report(summary)
                setup = WorkerSetup(factory, row_format, run.raw_format)
                lone = plan.tasks == 1 and not can_divide(next(plan.waves())[0])
                with start_pool(setup, run, lone) as pool:
                    _score(plan, pool, _Batch(output, ledger), summary, report)
    summary.elapsed_s = time.monotonic() - began
    return summary


def _score(plan: Plan, pool: Pool, batch: "_Batch", summary: RunSummary, report: Progress) -> None:
    try:
        for wave in plan.waves():
            failed_before = {task.recording.recording_id for task in wave if task.failed_before}
            for rows in pool.map(cut_shards(list(divide(wave, pool.workers)), pool.workers)):
                if len(rows["recordings"]) or len(rows["errors"]):
                    batch.add(rows)
                    summary.count(rows, failed_before)
                report(summary)
    except BaseException:
        # Finished work is worth keeping, but the first failure is the one to report.
        with suppress(RaySerError):
            batch.commit()
        raise
    batch.commit()


class _Batch:
    """Rows that wait for a commit: at most a tenth of the run so far, so that files grow with the run."""

    def __init__(self, output: Output, ledger: Ledger) -> None:
        self._output = output
        self._ledger = ledger
        self._waiting: list[Rows] = []
        self._bytes = 0
        self._began = self._committed = time.monotonic()

    def add(self, rows: Rows) -> None:
        self._waiting.append(rows)
        self._bytes += sum(table.nbytes for table in rows.values())
        now = time.monotonic()
        interval_s = min(max(COMMIT_SOONEST_S, (now - self._began) / 10), COMMIT_LATEST_S)
        if self._bytes >= COMMIT_BYTES or now - self._committed >= interval_s:
            self.commit()

    def commit(self) -> None:
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        if waiting:
            rows = {table: pa.concat_tables(shard[table] for shard in waiting) for table in TABLES}
            ids = rows["recordings"]["recording_id"].to_pylist() + rows["errors"]["recording_id"].to_pylist()
            self._output.commit(rows, self._ledger.by_part(ids))
        self._committed = time.monotonic()
