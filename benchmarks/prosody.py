"""The `reconstruction` features against plain librosa calls with pyin: speed, agreement and UA."""

import argparse
import io
import json
import tempfile
import time
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import reproduce
from plain_prosody import plain_prosody

from ray_ser.datasets.labelled import list_example_shards, read_examples
from ray_ser.features.prosody import prosody
from ray_ser.records import SAMPLE_RATE

CLIPS = 60


def compare(data: str) -> None:
    examples = (example for shard in list_example_shards([data]) for example in read_examples(shard))
    waveforms = [example.waveform for example in islice(examples, CLIPS)]
    seconds = sum(map(len, waveforms)) / SAMPLE_RATE
    costs, features = [], []
    for extract in (prosody, plain_prosody):
        extract(waveforms[0])  # Compiles librosa's loops.
        start = time.process_time()
        features.append(np.concatenate([extract(waveform) for waveform in waveforms]))
        costs.append(1000 * (time.process_time() - start) / seconds)
    print(f"{seconds:.0f} s: {costs[0]:.1f} against {costs[1]:.1f} ms/s, {costs[1] / costs[0]:.1f}x as fast")
    fast, plain = features
    print(f"MFCC differ by at most {np.abs(fast - plain)[:, :20].max():.4f}")
    print(f"CQT correlation {np.corrcoef(fast[:, 20:32].ravel(), plain[:, 20:32].ravel())[0, 1]:.4f}")
    f0, pyin = fast[:, 32], plain[:, 32]
    both = (f0 > 0) & (pyin > 0)
    print(f"The same voicing on {np.mean((f0 > 0) == (pyin > 0)):.1%} of frames")
    semitones = 12 * np.abs(np.log2(f0[both] / pyin[both]))
    print(f"F0 within a semitone on {np.mean(semitones < 1):.1%} of those that both call voiced")


def accuracies(data: str, seeds: int) -> pd.DataFrame:
    """UA for each seed and decision. There is no text branch, so the voice is all that counts."""
    # The plain features have the fast ones' key, so each kind needs a cache of its own.
    with tempfile.TemporaryDirectory() as out, redirect_stdout(io.StringIO()):
        rows = []
        for seed in range(seeds):
            options = f"--asr none --epochs 40 --seed {seed} --out {out} --cache {out}".split()
            reproduce.main(["reconstruction", data, *options])
            decisions = json.loads(Path(out, "reconstruction", "metrics.json").read_text())["decisions"]
            rows.append({name: figures["ua"] for name, figures in decisions.items()})
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, default=0, help="cross-validate each kind this many times")
    arguments = parser.parse_args()
    compare(arguments.data)
    for extract in (prosody, plain_prosody) if arguments.seeds else ():
        with patch("ray_ser.features.prosody.prosody", extract):
            print(
                extract.__name__,
                accuracies(arguments.data, arguments.seeds).agg(["mean", "std"]).round(1),
                flush=True,
            )


if __name__ == "__main__":
    main()
