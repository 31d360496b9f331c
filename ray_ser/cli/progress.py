"""A scoring run's progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from ray_ser.batch.dispatch import Progress
from ray_ser.batch.summary import RunSummary

LINE_EVERY_S = 30.0


def show_progress() -> AbstractContextManager[Progress]:
    # The bar is drawn with escape codes, which `sys.stderr` does not pass. It shows no one's text.
    console = Console(file=sys.__stderr__)
    return _bar(console) if console.file.isatty() else nullcontext(_Lines())


@contextmanager
def _bar(console: Console) -> Iterator[Progress]:
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    options = {"transient": True, "redirect_stdout": False, "redirect_stderr": False}
    with Bar(*columns, console=console, refresh_per_second=2, **options) as bar:  # type: ignore[arg-type]
        task = bar.add_task("Listing", total=None)

        def show(summary: RunSummary) -> None:
            done = summary.scored + summary.failed
            bar.update(
                task, description=_revising(summary) or "Scoring", total=summary.planned, completed=done
            )

        yield show


class _Lines:
    def __init__(self) -> None:
        self._due = 0.0

    def __call__(self, summary: RunSummary) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + LINE_EVERY_S
            done = f"{summary.scored + summary.failed:,} of {summary.planned:,} recordings"
            line = _revising(summary) or f"Scoring: {done}, {summary.hours:,.1f} hours"
            print(line, file=sys.stderr, flush=True)


def _revising(summary: RunSummary) -> str | None:
    done = max(summary.rules_applied, summary.masked_in_place)
    return f"Revising stored text: {done:,} done" if done else None
