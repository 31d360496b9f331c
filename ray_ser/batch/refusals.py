"""Stop a run in which storage refuses every file, as when a role lacks the right to a key."""

from collections.abc import Iterable, Mapping

from ray_ser.batch.backlog import Backlog
from ray_ser.batch.task import Task
from ray_ser.batch.worker import Rows
from ray_ser.errors import RecordingError, StorageError
from ray_ser.storage.opening import find_file, open_entry

ENOUGH = 20
"""Refusals before the rest is sampled, and the size of that sample."""
LISTED_ENOUGH = 200_000
"""To sample from before the listing has ended. Its first files may all lie in one locked folder."""


class Refusals:
    def __init__(self, backlog: Backlog) -> None:
        self._backlog = backlog
        self._refused: set[str] = set()
        self._some_are_readable = False

    def check(self, rows: Rows, tasks: Mapping[str, Task], planned: int) -> None:
        """Raise StorageError if all files so far were refused, and so are those sampled from the rest."""
        if self._some_are_readable:
            return
        errors = rows["errors"].to_pylist()
        refused = [error for error in errors if error["code"] == "forbidden"]
        self._refused.update(error["recording_id"] for error in refused)
        self._some_are_readable = len(rows["recordings"]) > 0 or any(e["stage"] == "decode" for e in errors)
        may_stop = self._backlog.has_ended or planned >= LISTED_ENOUGH
        if self._some_are_readable or not (may_stop and refused) or len(self._refused) < ENOUGH:
            return
        rest = [
            task for id_, task in tasks.items() if id_ not in self._refused and not task.recording.problem
        ]
        later = [task for task in self._backlog.sample(ENOUGH) if not task.recording.problem]
        # One locked folder that sorts first, and is tried again by every run, must not hold up the others.
        sample = later + _spread([task for task in rest if not task.failed_before]) + _spread(rest)
        self._some_are_readable = _any_readable(sample)
        if sample and not self._some_are_readable:
            raise StorageError(
                f"every file is refused, so the run stopped after {len(self._refused):,} of {planned:,}: "
                f"{refused[0]['source']}: {refused[0]['message']}"
            )


def _spread(tasks: list[Task]) -> list[Task]:
    return tasks[:: -max(1, len(tasks) // ENOUGH)]


def _any_readable(tasks: Iterable[Task]) -> bool:
    for location in dict.fromkeys(task.recording.files[0].location for task in tasks):
        try:
            with open_entry(find_file(location), block_bytes=1) as file:
                if file.read(1):
                    return True
        except RecordingError:
            continue
    return False
