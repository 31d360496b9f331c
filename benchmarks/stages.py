"""What each stage of scoring costs on one core, and how near the int8 products come to the CPU's limit."""

import argparse
import cProfile
import os
import pstats
import tempfile
import time
from collections import defaultdict
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import torch  # noqa: E402
from calls import CORPORA, join_calls  # noqa: E402
from in_memory import decode_bytes  # noqa: E402
from torch.nn.modules.module import register_module_forward_hook  # noqa: E402

from ray_ser import ScoreOptions  # noqa: E402
from ray_ser.batch.factory import ModelFactory  # noqa: E402
from ray_ser.pretrained.arithmetic import Arithmetic  # noqa: E402
from ray_ser.pretrained.kernels.int8_fbgemm import FbgemmLinear  # noqa: E402
from ray_ser.scoring.call import Call  # noqa: E402

STAGES = {
    "decoding and resampling": ("in_memory.py", "decode_bytes"),
    "voice, echo and babble": ("survey.py", "survey"),
    "speakers": ("by_speaker.py", "__init__"),
    "emotion features": ("extractor.py", "hear_all"),
    "Whisper's encoder, to its cache": ("whisper_decoder.py", "listen"),
    "Whisper's decoder": ("greedy.py", "decode"),
    "the words model": ("weigh_words.py", "weigh_words"),
    "metrics and masking": ("conclude.py", "conclude"),
}


def rate(layer: torch.nn.Module) -> float:
    """Billions of operations a second, at the size of the encoder's widest layer."""
    inputs = torch.randn(960, 512)
    seconds = []
    for _ in range(20):
        start = time.process_time()
        outputs = layer(inputs)
        seconds.append(time.process_time() - start)
    return 2 * 512 * outputs.numel() / min(seconds) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--minutes", type=float, default=15)
    arguments = parser.parse_args()
    scorer, int8 = ModelFactory.describe(None, ScoreOptions()).load(), Arithmetic.fastest().int8
    if int8 is None:
        raise SystemExit("this machine has no int8 kernels")
    # Real calls, so that the name tagger is loaded too.
    for call in (arguments.corpora / "calls").glob("*.wav"):
        scorer.score(call)
    operations = []

    def count(layer: torch.nn.Module, inputs: tuple, outputs: torch.Tensor) -> None:
        if isinstance(layer, int8 | FbgemmLinear):
            operations.append(2 * inputs[0].shape[-1] * outputs.numel())

    with tempfile.TemporaryDirectory() as folder, register_module_forward_hook(count):
        join_calls(arguments.corpora, Path(folder), arguments.minutes)
        with cProfile.Profile() as profile:
            results = scorer.score_calls([Call(decode_bytes(p.read_bytes())) for p in Path(folder).iterdir()])
    statistics, call_s = pstats.Stats(profile), sum(result.info.duration_s for result in results)
    spent: dict[tuple[str, str], float] = defaultdict(float)
    for (file, _, name), row in statistics.stats.items():
        spent[Path(file).name, name] += row[3]
    seconds = {stage: spent[place] for stage, place in STAGES.items()}
    seconds |= {"the rest": statistics.total_tt - sum(seconds.values()), "all": statistics.total_tt}
    int8_s = spent["tiled_linear.py", "forward"] + spent["int8_fbgemm.py", "forward"]
    seconds["of which int8 layers"] = int8_s
    seconds["of which encoder attention"] = spent["arithmetic.py", "attention"]
    voiced_s = sum(segment.end_s - segment.start_s for result in results for segment in result.segments)
    print(f"{call_s:.0f} s of calls with {voiced_s:.0f} s of voice; ms for a second of call:")
    for stage, own in seconds.items():
        print(f"  {stage:<34}{1000 * own / call_s:6.2f}")
    print("Billions of operations a second:")
    print(f"  int8 layers while scoring         {sum(operations) / int8_s / 1e9:6.0f}")
    weight = torch.randn(2048, 512)
    for name, kind in {"alone": int8, "alone, FBGEMM": FbgemmLinear, "alone, float32": None}.items():
        print(f"  {name:<34}{rate(Arithmetic(int8=kind).linear(weight)):6.0f}")


if __name__ == "__main__":
    main()
