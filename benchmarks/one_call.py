"""One call of about a minute through the CLI and through Python."""

import argparse
import tempfile
import time
from pathlib import Path

import soundfile
from calls import CORPORA, EXAMPLE
from timed import ray_ser

from ray_ser import Scorer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    calls = sorted((parser.parse_args().corpora / "calls").glob("*.wav"))
    scorer = Scorer()
    scorer.score(EXAMPLE)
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
