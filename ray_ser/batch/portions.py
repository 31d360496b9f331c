"""Shares a long recording among workers that would otherwise wait for it, and puts it together again."""

import math
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ray_ser.batch.task import Task
from ray_ser.batch.workload import estimated_seconds
from ray_ser.errors import RecordingError
from ray_ser.scoring.call import WHOLE, Heard, Portion
from ray_ser.storage.opening import changed

SHORTEST_PORTION_S = 8 * 60
MOST_PORTIONS = 8
"""Each portion decodes the whole recording and finds all its voice, so more would be mostly waste."""


def can_divide(task: Task) -> bool:
    return estimated_seconds(task) >= 2 * SHORTEST_PORTION_S


def divide(tasks: Sequence[Task], workers: int, later_s: float = 0.0) -> Iterator[Task]:
    """The tasks, with each that holds over half of a worker's fair load replaced by its portions."""
    longest_s = (sum(map(estimated_seconds, tasks)) + later_s) / (2 * workers)
    for task in tasks:
        seconds = estimated_seconds(task)
        count = min(math.ceil(seconds / longest_s), int(seconds / SHORTEST_PORTION_S), workers, MOST_PORTIONS)
        if count > 1:
            yield from (replace(task, portion=Portion(number, count)) for number in range(count))
        else:
            yield task


class Exchange:
    """Where workers leave portions until a recording is whole. It holds unmasked words, in memory only.

    The worker that brings the last portion finishes the call. If that worker dies, the one that repeats
    its shard is given the portions again, so they stay for as long as the exchange does.
    """

    def __init__(self) -> None:
        self._portions: dict[str, dict[int, bytes]] = defaultdict(dict)
        self._last: dict[str, int] = {}

    def hand_in(self, recording_id: str, portion: Portion, heard: bytes) -> list[bytes] | None:
        """All of the recording's portions, if this is the one that completes it."""
        portions = self._portions[recording_id]
        portions[portion.number] = heard
        if (
            len(portions) < portion.of
            or self._last.setdefault(recording_id, portion.number) != portion.number
        ):
            return None
        return [portions[number] for number in range(portion.of)]


HandIn = Callable[[str, Portion, bytes], list[bytes] | None]


def assemble(task: Task, heard: Heard | RecordingError, hand_in: HandIn) -> Heard | RecordingError | None:
    """The whole call, or None if another portion's worker will finish it."""
    if task.portion == WHOLE:
        return heard
    if (handed := hand_in(task.recording.recording_id, task.portion, pickle.dumps(heard))) is None:
        return None
    portions = [pickle.loads(portion) for portion in handed]
    if failure := next((one for one in portions if isinstance(one, RecordingError)), None):
        return failure
    return changed() if len({portion.info for portion in portions}) > 1 else Heard.joined(portions)
