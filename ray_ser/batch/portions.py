"""Shares a long recording among workers that would otherwise wait for it, and puts it together again."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ray_ser.batch.plan import Task
from ray_ser.batch.workload import estimated_seconds
from ray_ser.config import Transcripts
from ray_ser.errors import RecordingError, unexpected
from ray_ser.scoring.call import Heard, Portion, conclude
from ray_ser.storage.opening import changed
from ray_ser.tables.rows import Outcome

SHORTEST_PORTION_S = 8 * 60
MOST_PORTIONS = 8
"""Each portion decodes the whole recording and finds all its voice, so more would be mostly waste."""

Report = tuple[Task, Heard | RecordingError]


def can_divide(task: Task) -> bool:
    return estimated_seconds(task) >= 2 * SHORTEST_PORTION_S


def divide(tasks: Sequence[Task], workers: int) -> Iterator[Task]:
    """The tasks, with each that holds over half of a worker's fair load replaced by its portions."""
    longest_s = sum(map(estimated_seconds, tasks)) / (2 * workers)
    for task in tasks:
        seconds = estimated_seconds(task)
        count = min(math.ceil(seconds / longest_s), int(seconds / SHORTEST_PORTION_S), workers, MOST_PORTIONS)
        if count > 1:
            yield from (replace(task, portion=Portion(number, count)) for number in range(count))
        else:
            yield task


class Assembly:
    """Holds portions in memory until their recording is whole. If the run dies first, they are done again."""

    def __init__(self, transcripts: Transcripts) -> None:
        self._transcripts = transcripts
        self._waiting: dict[str, list[Heard | RecordingError]] = defaultdict(list)

    def add(self, reports: Iterable[Report]) -> Iterator[Outcome]:
        """The recordings that these complete."""
        for task, heard in reports:
            self._waiting[task.recording.source].append(heard)
            if len(self._waiting[task.recording.source]) == task.portion.of:
                yield (
                    task.recording,
                    task.fingerprint,
                    self._join(task, self._waiting.pop(task.recording.source))[1],
                )

    def _join(self, task: Task, reported: list[Heard | RecordingError]) -> Outcome:
        portions = [one for one in reported if isinstance(one, Heard)]
        if failure := next((one for one in reported if isinstance(one, RecordingError)), None):
            return task, failure
        if len({portion.info for portion in portions}) > 1:
            return task, changed()
        segments = (segment for portion in portions for segment in portion.segments)
        try:
            return task, conclude(portions[0].info, segments, self._transcripts)
        except Exception as error:
            return task, unexpected(error)
