"""Decoding's cost and memory at two lengths, and listing's at two sizes. Run: python benchmarks/inputs.py"""

import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

from ray_ser.audio.decode import Decoder
from ray_ser.inputs.listing import list_recordings

MINUTES = (10, 240)
FILES = (10_000, 100_000)


def write_call(path: Path, minutes: int) -> None:
    minute = np.random.default_rng(0).normal(0, 0.05, (60 * 8000, 2))
    with soundfile.SoundFile(path, "w", 8000, 2, "ULAW") as file:
        for _ in range(minutes):
            file.write(minute)


def peak_mb(process: int | str) -> float:
    """Linux only. ru_maxrss will not do: a child inherits it."""
    return int(Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def decode(path: Path) -> str:
    with Decoder() as decoder, decoder.decode(path, path.name) as audio:
        for start in range(0, audio.samples, 2**19):
            audio.read(1, start, start + 2**19)
        own = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
        memory = f"{peak_mb('self'):.0f} MB in the reader, {peak_mb(own[0]):.0f} MB in the decoder"
    child = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_ms = 1000 * (child.ru_utime + child.ru_stime) / audio.info.duration_s
    return f"{cpu_ms:.2f} ms of the decoder's CPU per second, its start included; {memory}"


def list_folder(folder: Path) -> str:
    start = time.process_time()
    count = sum(len(call.files) for call in list_recordings(str(folder)))
    return f"{1e6 * (time.process_time() - start) / count:.0f} us of CPU per file; {peak_mb('self'):.0f} MB"


def in_fresh_process(measure: Callable[[Path], str], path: Path) -> str:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, path).result()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        call = Path(scratch, "call.wav")
        for minutes in MINUTES:
            write_call(call, minutes)
            print(f"decode {minutes} minutes of stereo mu-law: {in_fresh_process(decode, call)}")
        for files in FILES:
            for number in range(files):
                day = Path(
                    scratch, str(files), f"2024/{number // 28_000 + 1:02}/{number // 1000 % 28 + 1:02}"
                )
                day.mkdir(parents=True, exist_ok=True)
                # Whole calls, pairs, and sides whose partner never comes.
                ending = ("", "-in", "-out", "-in")[number % 4]
                (day / f"{number - (ending == '-out'):016x}{ending}.wav").touch()
            print(f"list {files:,} local files: {in_fresh_process(list_folder, Path(scratch, str(files)))}")


if __name__ == "__main__":
    main()
