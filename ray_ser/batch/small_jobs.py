"""Which jobs one process finishes before a pool of workers would."""

import os
from collections.abc import Iterable

from ray_ser.batch.portions import can_divide
from ray_ser.batch.task import Task
from ray_ser.batch.workload import estimated_seconds
from ray_ser.config import ScoreOptions

POOL_START_S = 10.0
"""What a private Ray adds to a run."""
CPU_S_PER_AUDIO_S = 0.01
"""With whisper-base. A second as `estimated_seconds` counts it is one channel of 16-bit telephone audio."""
NEVER_SMALL_S = 3600.0
"""Of audio. Two CPUs gain no time from a pool, but a long run should outlive a crash."""
MOST_THREADS = 2
"""Each takes a quarter of a gigabyte, and a container may have been sized for one worker."""


def small_job_threads() -> int:
    return min(_cpus(), MOST_THREADS)


def is_small(planned: Iterable[Task], options: ScoreOptions) -> bool:
    """Whether sharing these tasks among the CPUs would save less time than it takes to start."""
    tasks, audio_s = [], 0.0
    for task in planned:
        tasks.append(task)
        if (audio_s := audio_s + estimated_seconds(task)) > NEVER_SMALL_S:
            return False
    # What failed before may have killed a worker, and in this process it would end every run.
    if any(task.failed_before and not task.recording.problem for task in tasks):
        return False
    if len(tasks) == 1 and not can_divide(tasks[0]):
        return True
    saved_s = CPU_S_PER_AUDIO_S * audio_s * (1 / small_job_threads() - 1 / _cpus())
    return saved_s < POOL_START_S and options.asr_model in (None, "tiny", "base")


def _cpus() -> int:
    return os.process_cpu_count() or 1
