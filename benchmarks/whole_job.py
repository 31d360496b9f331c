"""The whole scoring job against faster-whisper's transcript alone, in one run on the same calls.

Start-up is what each side takes for a few seconds of audio. The steady rate is what is left without it.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd
import psutil
import soundfile
from peer import Peer, convert

os.environ["OMP_NUM_THREADS"] = "1"


@cache
def _peer() -> Peer:
    return Peer()


def _transcribe(path: Path) -> dict:
    return _peer().transcribe(path)


def run_peer(folder: Path) -> dict:
    longest_first = sorted(folder.glob("*.wav"), key=lambda path: -path.stat().st_size)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        return {
            side: text
            for texts in pool.imap_unordered(_transcribe, longest_first)
            for side, text in texts.items()
        }


def run_ours(*options: str) -> Callable[[Path], dict]:
    def run(folder: Path) -> dict:
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "ray_ser", "score", folder, out, "--transcripts=full", *options]
            job, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
            while job.poll() is None:
                peak = max(peak, _largest_child_bytes(job))
                time.sleep(0.25)
            if job.returncode:
                raise SystemExit(f"{command} failed")
            print(f"    largest process: {peak / 1e9:.2f} GB")
            segments = pd.read_parquet(f"{out}/segments").sort_values("start_s").dropna(subset="text")
        return {
            (Path(source).name, channel): " ".join(own.text)
            for (source, channel), own in segments.groupby(["source", "channel"])
        }

    return run


def _largest_child_bytes(job: psutil.Process) -> int:
    try:
        return max((child.memory_info().rss for child in job.children(recursive=True)), default=0)
    except psutil.Error:
        return 0


ARMS = {
    "peer": run_peer,
    "job": run_ours("--workers=2"),
    "emotion-only": run_ours("--workers=2", "--asr=none"),
    "one-worker": run_ours("--workers=1"),
}


def main() -> None:
    from calls import CORPORA, join_calls, word_error

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    arguments = parser.parse_args()
    convert()
    with tempfile.TemporaryDirectory() as few, tempfile.TemporaryDirectory() as many:
        references = join_calls(arguments.corpora, Path(many), arguments.minutes)
        samples, rate = soundfile.read(Path(__file__).parents[1] / "examples" / "call.wav")
        for name in ("a.wav", "b.wav"):
            soundfile.write(Path(few, name), samples[: 3 * rate], rate)
        hours = sum(soundfile.info(path).duration for path in Path(many).iterdir()) / 3600
        print(f"{len(references) // 2} calls, {hours:.2f} hours")
        for name in arguments.arms:
            seconds = []
            for folder in (few, many):
                start = time.perf_counter()
                texts = ARMS[name](Path(folder))
                seconds.append(time.perf_counter() - start)
            figures = {"total_s": seconds[1], "start_up_s": seconds[0], "steady_s": seconds[1] - seconds[0]}
            if texts:
                figures["word_error"] = word_error(references, texts)
            print(name, json.dumps({key: round(value, 1) for key, value in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
