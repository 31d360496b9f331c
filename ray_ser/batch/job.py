"""A whole scoring run, whatever executes its shards: plan, score, commit, revise."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial

from ray_ser.audio.formats import parse_raw_format
from ray_ser.batch import settings_change
from ray_ser.batch.commits import Commits
from ray_ser.batch.dispatch import Dispatch, Progress
from ray_ser.batch.factory import ScorerFactory
from ray_ser.batch.inheritance import Inheritance
from ray_ser.batch.new_columns import widen_on_workers
from ray_ser.batch.plan import Plan
from ray_ser.batch.pools import Pool
from ray_ser.batch.revision import Revision
from ray_ser.batch.run_options import RunOptions
from ray_ser.batch.small_jobs import NEVER_SMALL_S, is_small
from ray_ser.batch.sources import ShardReader
from ray_ser.batch.summary import RunSummary
from ray_ser.batch.worker import WorkerSetup
from ray_ser.conversation.reasons import load_rules
from ray_ser.inputs.listing import Listing
from ray_ser.inputs.recording import Recording, printable
from ray_ser.storage.background import in_background
from ray_ser.storage.filesystem import absolute
from ray_ser.storage.scratch import check_scratch
from ray_ser.tables.ledger import Ledger
from ray_ser.tables.output import open_output
from ray_ser.tables.passwords import remove_passwords
from ray_ser.tables.rows import RowFormat
from ray_ser.tables.schemas import stored_names

LISTING_ALONE_S = 5.0
"""A listing that takes longer goes on beside the scoring."""

StartPool = Callable[[WorkerSetup, RunOptions, bool], AbstractContextManager[Pool]]
"""Its last argument says that this process alone would finish sooner."""


def run_job(
    listings: Sequence[Listing],
    location: str,
    factory: ScorerFactory,
    run: RunOptions,
    start_pool: StartPool,
    progress: Progress | None = None,
) -> RunSummary:
    """Score what is new or changed in the listings. The pool is started only if there is any."""
    began, report = time.monotonic(), progress or (lambda _: None)
    summary = RunSummary(printable(absolute(location)), factory.model_id)
    if run.raw_format:
        parse_raw_format(run.raw_format)
    if factory.options.rules is not None:
        factory = factory.with_rules(load_rules(factory.options.rules))
    check_scratch()
    factory.prepare()

    with open_output(location, compact=run.compact) as output:
        ledger = Ledger(output)
        adopted = settings_change.adopt(
            output, factory.model_id, factory.options, run.on_change, has_rows=ledger.scored > 0
        )
        if factory.options.rules is None and adopted.rules.rules:
            factory = factory.with_rules(adopted.rules)
            summary.remembered_rules = len(adopted.rules.rules)
        with closing(Plan(ledger, adopted, run.raw_format)) as plan:

            def count_planned() -> RunSummary:
                summary.planned = plan.tasks
                summary.already_scored, summary.already_failed = plan.already_scored, plan.already_failed
                summary.skipped_files = sum(listing.skipped for listing in listings)
                return summary

            pause = threading.Lock()
            in_background(lambda: plan.add(_recordings(listings, ShardReader(plan.backlog.errands), pause)))
            plan.backlog.wait(math.inf, LISTING_ALONE_S)
            plan.backlog.wait(NEVER_SMALL_S)

            columns = dict.fromkeys(name for listing in listings for name in listing.columns)
            carried = stored_names(columns, output.schema("recordings").names)
            row_format = RowFormat(factory.model_id, adopted.id, factory.labels, carried)
            open_pool = partial(
                _pool, start_pool, WorkerSetup(factory, row_format, run.raw_format), run, pause
            )
            output.widen(row_format.schemas(), partial(widen_on_workers, output.location, open_pool))
            remove_passwords(output, ledger.parts_with_passwords)
            inheritance = Inheritance(output, ledger, adopted, carried)
            commits = Commits(output, ledger, adopted, inheritance)
            if not plan.backlog.is_spent:
                report(count_planned())
                small = plan.backlog.has_ended and is_small(plan.backlog, factory.options)
                dispatch = Dispatch(
                    plan.backlog, inheritance, commits, summary, lambda _: report(count_planned())
                )
                with open_pool(small) as pool:
                    dispatch.run(pool)
            count_planned()
            output.commit({}, ledger.by_part(plan.needless()))
        Revision(output, adopted, summary, open_pool).run(ledger, commits.replaced, report)
    summary.elapsed_s = time.monotonic() - began
    return summary


@contextmanager
def _pool(
    start_pool: StartPool, setup: WorkerSetup, run: RunOptions, pause: threading.Lock, small: bool = False
) -> Iterator[Pool]:
    with ExitStack() as stack:
        # A private Ray starts under another HOME, where a listing would not find `~`.
        with pause:
            pool = stack.enter_context(start_pool(setup, run, small))
        yield pool


def _recordings(
    listings: Sequence[Listing], reader: ShardReader, pause: threading.Lock
) -> Iterator[Recording]:
    for listing in listings:
        with listing.index.writing(reader) if listing.index else nullcontext():
            for recording in listing:
                yield recording
                with pause:
                    pass
