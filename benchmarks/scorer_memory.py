"""The peak memory of `Scorer` in a user's own process, after each folder of calls. Linux only."""

import argparse
from pathlib import Path

import psutil
from timed import peak_gb

from ray_ser import Scorer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="of recordings, such as build/speed/plain-60-0")
    folders = parser.parse_args().folders
    scorer, hours = Scorer(), 0.0
    for folder in folders:
        hours += sum(scorer.score(path).info.duration_s for path in sorted(folder.iterdir())) / 3600
        print(
            f"after {folder.name}, {hours:.1f} hours in all: {peak_gb(psutil.Process()):.2f} GB", flush=True
        )


if __name__ == "__main__":
    main()
