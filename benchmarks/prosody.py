"""The `reconstruction` features against plain librosa calls with pyin.

python benchmarks/prosody.py DATA                   speed and agreement, on the first 60 clips
python benchmarks/prosody.py DATA --out DIR ...     `reproduce.py reconstruction`, on the plain features
"""

import sys
import tempfile
import time
from itertools import islice
from unittest.mock import patch

import numpy as np
import reproduce

from ray_ser.features.prosody import plain_prosody, prosody
from ray_ser.records import SAMPLE_RATE
from ray_ser.storage.labelled import list_example_shards, read_examples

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


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if len(sys.argv) == 2:
        compare(sys.argv[1])
    else:
        # The plain features have the fast ones' key, so they must not reach the usual cache.
        with tempfile.TemporaryDirectory() as cache, patch("ray_ser.features.prosody.prosody", plain_prosody):
            reproduce.main(["reconstruction", *sys.argv[1:], "--cache", cache])
