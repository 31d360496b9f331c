"""Score an archive on Ray."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial

from ray_ser.batch.dispatch import Progress
from ray_ser.batch.factory import ModelFactory, ScorerFactory
from ray_ser.batch.job import run_job
from ray_ser.batch.pools import Pool
from ray_ser.batch.run_options import RunOptions
from ray_ser.batch.small_jobs import small_job_threads
from ray_ser.batch.sources import list_input
from ray_ser.batch.stopping import unwinding_before_sigterm
from ray_ser.batch.summary import RunSummary
from ray_ser.batch.thread_pool import thread_pool
from ray_ser.batch.worker import WorkerSetup
from ray_ser.config import ScoreOptions
from ray_ser.distributed import hide_gpus, names_cluster
from ray_ser.inputs.listing import Listing


def score_archive(
    input: str | os.PathLike[str] | Sequence[Listing],
    output: str | os.PathLike[str],
    model: str | os.PathLike[str] | None = None,
    options: ScoreOptions | None = None,
    run: RunOptions | None = None,
    *,
    progress: Progress | None = None,
    factory: ScorerFactory | None = None,
    owns_process: bool = False,
) -> RunSummary:
    """Score what is new or changed in `input` into the tables of `output`.

    A recording that fails becomes an `errors` row; `RunSummary.excess_errors` says whether too many did.
    `progress` is called with the summary so far. A `factory` takes the place of `model` and `options`.
    With `owns_process`, a small job is scored in this process, without waiting for Ray.
    """
    if factory is None:
        factory = ModelFactory.describe(
            None if model is None else os.fspath(model), options or ScoreOptions()
        )
    if isinstance(input, str | os.PathLike):
        input = [list_input(os.fspath(input), os.fspath(output))]
    start_pool = partial(_start_pool, owns_process)
    with unwinding_before_sigterm():
        return run_job(input, os.fspath(output), factory, run or RunOptions(), start_pool, progress)


def _start_pool(
    owns_process: bool, setup: WorkerSetup, run: RunOptions, small: bool
) -> AbstractContextManager[Pool]:
    if owns_process and small and not (run.workers or run.gpu_share or names_cluster()):
        hide_gpus()
        return thread_pool(setup, small_job_threads())
    # Importing Ray takes a second or two, which a refused run, or one with nothing new, need not wait for.
    from ray_ser.distributed.pool import start_pool

    return start_pool(setup, run)
