"""Runs a `ray-ser` command as a user would, and watches its time and memory."""

import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass
class Timed:
    seconds: float = 0
    driver_gb: float = 0
    worker_gb: float = 0


def ray_ser(*arguments: object, environment: Mapping[str, str] | None = None) -> Timed:
    command = [sys.executable, "-m", "ray_ser", *map(str, arguments)]
    timed, start = Timed(), time.perf_counter()
    job = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while job.poll() is None:
        with suppress(psutil.Error):
            timed.driver_gb = max(timed.driver_gb, peak_gb(job))
            timed.worker_gb = max([timed.worker_gb, *map(peak_gb, job.children(recursive=True))])
            job.wait(0.5)
    timed.seconds = time.perf_counter() - start
    if job.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    return timed


def peak_gb(process: psutil.Process) -> float:
    """The kernel's own high-water mark, which misses nothing between two looks. Linux only."""
    with suppress(OSError, IndexError), open(f"/proc/{process.pid}/status") as status:  # noqa: PTH123
        return int(status.read().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
    return 0
