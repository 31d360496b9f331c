"""Peak memory of one scoring process on a two-channel call of several hours."""

import argparse
import resource
import tempfile
import time
from itertools import cycle
from pathlib import Path

import soundfile
from calls import CORPORA

from ray_ser import Scorer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--hours", type=float, nargs="+", default=[0.4, 4])
    arguments = parser.parse_args()
    calls = [soundfile.read(path)[0] for path in sorted((arguments.corpora / "calls").glob("*.wav"))]
    scorer, turns = Scorer(threads=1), cycle(calls)
    for hours in arguments.hours:
        with tempfile.NamedTemporaryFile(suffix=".wav") as file:
            with soundfile.SoundFile(file.name, "w", 8000, 2, "ULAW") as call:
                while call.frames < hours * 3600 * 8000:
                    call.write(next(turns))
            start = time.process_time()
            result = scorer.score(file.name)
        peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(
            f"{result.info.duration_s / 3600:.2f} hours, {len(result.segments)} segments: "
            f"{time.process_time() - start:.0f} s of CPU, peak {peak_gb:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main()
