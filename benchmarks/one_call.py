"""A few short calls: ten from cold against the peer, and one through the CLI and through Python."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import soundfile
from timed import ray_ser
from whole_job import run_job, run_peer


def ten_from_cold(calls: list[Path], rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        copies = [shutil.copy(calls[n % len(calls)], Path(folder, f"{n}.wav")) for n in range(10)]
        minutes = sum(soundfile.info(path).duration for path in copies) / 60
        for _ in range(rounds):
            (ours, _), (theirs, _) = run_job("", Path(folder)), run_peer(False, Path(folder))
            print(f"ten calls, {minutes:.1f} minutes: {ours.seconds:.1f} s; the peer {theirs.seconds:.1f} s")


def main() -> None:
    # The peer's processes import this file again, and should not wait for these.
    from calls import CORPORA, EXAMPLE
    from peer import convert

    from ray_ser import Scorer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    calls = sorted((arguments.corpora / "calls").glob("*.wav"))
    convert()
    scorer = Scorer()
    scorer.score(EXAMPLE)
    ten_from_cold(calls, arguments.rounds)
    for call in calls:
        start = time.perf_counter()
        duration_s = scorer.score(call).info.duration_s
        print(f"Scorer.score, warm, on {duration_s:.0f} s: {time.perf_counter() - start:.2f} s")
    minute = min(calls, key=lambda call: abs(soundfile.info(call).duration - 60))
    for title, options in (("ray-ser score", ()), ("the same on Ray", ("--workers=1",))):
        with tempfile.TemporaryDirectory() as out:
            print(f"{title}: {ray_ser('score', minute, out, *options).seconds:.1f} s")


if __name__ == "__main__":
    main()
