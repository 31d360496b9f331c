"""The whole scoring job against faster-whisper and against itself, in one run on the same calls.

Start-up is what an arm takes for a few seconds of audio. The steady time is what is left without it.
The arms take turns for several rounds, and each time is the least: a shared machine only ever adds to it.
Run it under .ci/with-s3 for the arm `slow-s3`.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path

import pandas as pd
import soundfile
from timed import Timed, ray_ser

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "CT2_FORCE_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "NUMBA_CPU_NAME": "haswell",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}
Result = tuple[Timed, dict]
"""With the text of each side."""


@cache
def _peer(with_emotion: bool) -> Callable[[Path], dict]:
    from peer import Peer

    return Peer(with_emotion).transcribe


def _transcribe(with_emotion: bool, path: Path) -> dict:
    return _peer(with_emotion)(path)


def _score_without_ray(paths: list[Path]) -> dict:
    from ray_ser import ScoreOptions, Scorer
    from ray_ser.scoring.call import Call

    scorer = Scorer(options=ScoreOptions(transcripts="full"), threads=1)
    scorer.score_calls([Call(scorer.decoder.decode(path, path.name)) for path in paths])
    return {}


def _in_two_processes(work: Callable, tasks: list) -> Result:
    start = time.perf_counter()
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        texts = {side: text for texts in pool.imap_unordered(work, tasks) for side, text in texts.items()}
    return Timed(time.perf_counter() - start), texts


def _longest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.wav"), key=lambda path: -path.stat().st_size)


def run_peer(with_emotion: bool, folder: Path) -> Result:
    return _in_two_processes(partial(_transcribe, with_emotion), _longest_first(folder))


def run_bare_loop(folder: Path) -> Result:
    halves: list[list[Path]] = [[], []]
    for path in _longest_first(folder):
        min(halves, key=lambda half: sum(own.stat().st_size for own in half)).append(path)
    return _in_two_processes(_score_without_ray, halves)


def run_job(options: str, folder: Path) -> Result:
    with tempfile.TemporaryDirectory() as out:
        timed = ray_ser("score", folder, out, "--transcripts=full", *options.split())
        segments = pd.read_parquet(f"{out}/segments").sort_values("start_s").dropna(subset="text")
    sides = segments.groupby(["source", "channel"])
    return timed, {(Path(source).name, channel): " ".join(own.text) for (source, channel), own in sides}


def run_on_slow_s3(folder: Path) -> Result:
    from slow_s3 import slow_bucket

    with slow_bucket(folder) as (bucket, environment):
        options = "--transcripts=full", "--workers=2"
        return ray_ser("score", f"{bucket}/in", f"{bucket}/out", *options, environment=environment), {}


def run_submitted(folder: Path) -> Result:
    """On two nodes of one CPU each, which are running already."""
    sys.path.append(str(Path(__file__).parents[1]))
    from tests.local_cluster import local_cluster

    with local_cluster(dashboard=True) as cluster, tempfile.TemporaryDirectory() as out:
        cluster.add_node()
        start = time.perf_counter()
        job = cluster.submit("score.py", folder, out, "--transcripts=full")
        log, _ = job.communicate()
        if job.returncode:
            raise SystemExit(log)
        return Timed(time.perf_counter() - start), {}


ARMS: dict[str, Callable[[Path], Result]] = {
    "peer": partial(run_peer, False),
    "job": partial(run_job, "--workers=2"),
    "emotion-only": partial(run_job, "--workers=2 --asr=none"),
    "one-worker": partial(run_job, "--workers=1"),
    "bare-loop": run_bare_loop,
    "slow-s3": run_on_slow_s3,
    "submitted": run_submitted,
    "pipeline": partial(run_peer, True),
    "tenfold": partial(run_job, "--workers=2"),
}


def measure(arm: str, corpora: Path, minutes: float, seed: int) -> dict[str, float]:
    from calls import join_calls, word_error, write_moments

    with tempfile.TemporaryDirectory() as few, tempfile.TemporaryDirectory() as many:
        write_moments(Path(few))
        references = join_calls(corpora, Path(many), minutes * (10 if arm == "tenfold" else 1), seed)
        hours = sum(soundfile.info(path).duration for path in Path(many).iterdir()) / 3600
        start_up, (whole, texts) = ARMS[arm](Path(few))[0], ARMS[arm](Path(many))
    figures = {"hours": hours, "start_up_s": start_up.seconds, **asdict(whole)}
    return figures | ({"word_error": word_error(references, texts)} if texts else {})


def main() -> None:
    from calls import CORPORA, EXAMPLE
    from peer import convert

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--avx2-only", action="store_true", help="switch off AVX-512 and bf16 in every arm")
    arguments = parser.parse_args()
    convert()
    os.environ.update(AVX2_ONLY if arguments.avx2_only else {})
    # The first run on a machine compiles the kernels.
    with tempfile.TemporaryDirectory() as out:
        ray_ser("score", EXAMPLE, out, "--workers=1")
    rows = []
    for arm in arguments.rounds * arguments.arms:
        figures = measure(arm, arguments.corpora, arguments.minutes, arguments.seed)
        print(arm, {name: round(value, 2) for name, value in figures.items()}, flush=True)
        rows.append({"arm": arm, **figures})
    rounds = pd.DataFrame(rows).groupby("arm", sort=False)
    table = rounds.max().assign(**rounds[["start_up_s", "seconds"]].min())
    table["s_per_hour"] = (table.seconds - table.start_up_s) / table.hours
    for base in table.index.intersection(["peer", "job"]):
        table[f"speed_against_{base}"] = table.s_per_hour[base] / table.s_per_hour
    print(table.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
