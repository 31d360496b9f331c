"""A scoring run's progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from ray_ser.batch.job import Progress
from ray_ser.batch.summary import RunSummary

LINE_EVERY_S = 30.0


def show_progress() -> AbstractContextManager[Progress]:
    return _bar() if sys.stderr.isatty() else nullcontext(_Lines())


@contextmanager
def _bar() -> Iterator[Progress]:
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Bar(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task("Listing", total=None)
        yield lambda summary: bar.update(
            task, description="Scoring", total=summary.planned, completed=summary.scored + summary.failed
        )


class _Lines:
    def __init__(self) -> None:
        self._due = 0.0

    def __call__(self, summary: RunSummary) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + LINE_EVERY_S
            done = f"{summary.scored + summary.failed:,} of {summary.planned:,} recordings"
            print(f"Scoring: {done}, {summary.hours:,.1f} hours", file=sys.stderr, flush=True)
