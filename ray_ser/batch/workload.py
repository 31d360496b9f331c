"""Cut tasks into shards, sized and ordered so that all workers finish together."""

from collections.abc import Sequence

from ray_ser.audio.formats import extension
from ray_ser.batch.task import Task
from ray_ser.inputs.tars import is_compressed_tar

LARGEST_SHARD_S = 30 * 60
"""In seconds of audio. It bounds the work that is lost with a worker."""
SMALLEST_SHARD_S = 4 * 60
"""Below this, the scorer's batches are too small to be fast."""
LONGEST_PASS_S = 24 * 3600
"""Through a compressed tar. Each worker that is given a piece of one must decompress all that is before."""

_COST_PER_RECORDING_S = 3.0
_BYTES_PER_SECOND = {
    **{"flac": 12_000, "gsm": 1_650, "amr": 1_600, "wav49": 1_625},
    **{"g729": 1_000, "ilbc": 1_667, "vox": 4_000},
}
_COMPRESSED = {"mp3", "opus", "ogg", "oga", "m4a", "mp4", "aac", "wma", "webm"}


def estimated_seconds(task: Task) -> float:
    """A guess at a recording's length from its size, at the usual bit rates of telephone audio."""
    ending = extension(task.recording.source)
    rate = 4_000 if ending in _COMPRESSED else _BYTES_PER_SECOND.get(ending, 16_000)
    return _COST_PER_RECORDING_S + task.recording.size_bytes / rate / task.portion.of


def cut_shards(
    tasks: Sequence[Task], workers: int, later_s: float = 0.0, growth: float = 1.0
) -> list[list[Task]]:
    """Long recordings go first and shards shrink towards the end, so nothing large is left for last.

    `later_s` is the audio that is known to come after these tasks. `growth` multiplies the largest size.
    """
    weighed = [(estimated_seconds(task), task) for task in tasks]
    remaining_s = later_s + sum(seconds for seconds, _ in weighed)
    smallest_s = min(SMALLEST_SHARD_S, remaining_s / workers)
    if workers > 1:
        weighed = _long_ones_first(weighed, workers, later_s)

    shards: list[list[Task]] = []
    room_s = stretch_s = 0.0
    for seconds, task in weighed:
        goes_on = shards and _stream(task) and _stream(task) == _stream(shards[-1][-1])
        # Two portions of one recording must not share a worker.
        if seconds / 2 > room_s + (stretch_s if goes_on else 0) or task.portion.of > 1:
            shards.append([])
            share_s = remaining_s / (2 * workers) if workers > 1 else remaining_s
            room_s = min(growth * LARGEST_SHARD_S, max(smallest_s, share_s))
            # A few workers each keep their place in the tar, and can do with short shards.
            stretch_s = max(0, min(LONGEST_PASS_S, LARGEST_SHARD_S * workers, share_s) - room_s)
        shards[-1].append(task)
        room_s -= seconds
        remaining_s -= seconds
    return shards


def _stream(task: Task) -> str | None:
    """The compressed tar that holds a task's audio, if one does."""
    file = task.recording.files[0]
    return file.location if file.member and is_compressed_tar(file.location) else None


def _long_ones_first(
    weighed: list[tuple[float, Task]], workers: int, later_s: float
) -> list[tuple[float, Task]]:
    """Move to the front each recording that would outlast the work listed after it.

    The rest keep their order, which keeps an archive file's members together, and lets a rescore replace
    the old part files one after another.
    """
    long, rest = [], []
    for seconds, task in reversed(weighed):
        if seconds > max(later_s / (2 * workers), SMALLEST_SHARD_S / 4) and not _stream(task):
            long.append((seconds, task))
        else:
            rest.append((seconds, task))
            later_s += seconds
    return sorted(long, key=lambda pair: -pair[0]) + rest[::-1]
