"""The CPU time of `report` and `summary` on a generated archive, and the report's size.

python benchmarks/report.py [--calls N] [--per-call N] [--keep FOLDER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from generated_output import generate


def cpu_s(*arguments: object) -> float:
    before = os.times()
    subprocess.run([sys.executable, "-m", "ray_ser", *map(str, arguments)], check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--per-call", type=int, default=50, help="segments in a call")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the tables and the page between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        output = args.keep or Path(scratch)
        if not (output / "segments").exists():
            generate(output, args.calls, args.per_call)
        page = output / "report.html"
        print(f"report: {cpu_s('report', output, '--out', page):.1f} s, {page.stat().st_size / 1e6:.2f} MB")
        print(f"summary by agent and week: {cpu_s('summary', output, '--by', 'agent', '--by', 'week'):.1f} s")


if __name__ == "__main__":
    main()
