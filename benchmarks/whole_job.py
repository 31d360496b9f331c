"""The whole scoring job against faster-whisper and against itself, in one run on the same calls.

Start-up is what an arm takes for a few seconds of audio. The steady time is what is left without it.
The arms take turns for several rounds, and each time is the least: a shared machine only ever adds to it.
Inputs are kept under build/. Run it under .ci/with-s3 for the arm `slow-s3`.
"""

import argparse
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path

import pandas as pd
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
INPUTS = Path(__file__).parents[1] / "build" / "speed"
Result = tuple[Timed, dict]
"""With the text of each side."""


@cache
def _peer(with_emotion: bool) -> Callable[[Path], dict]:
    from peer import Peer

    return Peer(with_emotion).transcribe


def _transcribe(with_emotion: bool, path: Path) -> dict:
    return _peer(with_emotion)(path)


def _score_without_ray(paths: list[Path]) -> dict:
    from ray_ser import ScoreOptions
    from ray_ser.batch.factory import ModelFactory
    from ray_ser.scoring.call import Call

    scorer = ModelFactory.describe(None, ScoreOptions()).load()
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
        timed = ray_ser("score", folder, out, *options.split())
        if "--transcripts=full" not in options:
            return timed, {}
        segments = pd.read_parquet(f"{out}/segments").sort_values("start_s").dropna(subset="text")
    sides = segments.groupby(["source", "channel"])
    return timed, {(Path(source).name, channel): " ".join(own.text) for (source, channel), own in sides}


def run_on_slow_s3(folder: Path) -> Result:
    from slow_s3 import slow_bucket

    with slow_bucket(folder) as (bucket, environment):
        return ray_ser("score", f"{bucket}/in", f"{bucket}/out", "--workers=2", environment=environment), {}


def run_submitted(folder: Path) -> Result:
    """On two nodes of one CPU each, which are running already."""
    sys.path.append(str(Path(__file__).parents[1]))
    from tests.local_cluster import local_cluster

    with local_cluster(dashboard=True) as cluster, tempfile.TemporaryDirectory() as out:
        cluster.add_node()
        start = time.perf_counter()
        job = cluster.submit("score.py", folder, out)
        log, _ = job.communicate()
        if job.returncode:
            raise SystemExit(log)
        return Timed(time.perf_counter() - start), {}


@dataclass(frozen=True)
class Arm:
    run: Callable[[Path], Result]
    form: str = "plain"
    """`mono`, or one of forms.py's."""
    times: int = 1
    """The calls' length. A quick arm needs more of them, or its start-up's noise would drown the rest."""


PEER, JOB = partial(run_peer, False), partial(run_job, "--workers=2")
WORDS, ONE_WORKER = partial(run_job, "--workers=2 --transcripts=full"), partial(run_job, "--workers=1")
ARMS = {
    "peer": Arm(PEER),
    "job": Arm(JOB),
    "emotion-only": Arm(partial(run_job, "--workers=2 --asr=none"), times=3),
    "peer-mono": Arm(PEER, "mono"),
    "job-mono": Arm(JOB, "mono"),
    "words": Arm(WORDS),
    "words-mono": Arm(WORDS, "mono"),
    "one-worker": Arm(ONE_WORKER),
    "no-options": Arm(partial(run_job, "")),
    "bare-loop": Arm(run_bare_loop),
    "slow-s3": Arm(run_on_slow_s3),
    "submitted": Arm(run_submitted),
    "pipeline": Arm(partial(run_peer, True)),
    "tenfold": Arm(JOB, times=10),
    **{
        form: Arm(JOB, form)
        for form in ("opus", "mp3", "tar", "tgz", "zip", "parquet", "clips", "silent", "uneven")
    },
    "four-hours": Arm(ONE_WORKER, "four-hours"),
}


def write_input(arm: Arm, corpora: Path, minutes: float, seed: int) -> tuple[Path, float, dict]:
    """The folder, its hours, and each side's transcript."""
    from calls import join_calls
    from forms import FORMS

    folder = INPUTS / f"{arm.form}-{minutes * arm.times:g}-{seed}"
    if not (facts := folder.with_name(f"{folder.name}.json")).exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with tempfile.TemporaryDirectory() as calls:
            texts = join_calls(corpora, Path(calls), minutes * arm.times, seed, arm.form == "mono")
            seconds = FORMS.get(arm.form, FORMS["plain"])(sorted(Path(calls).iterdir()), folder)
        facts.write_text(json.dumps([seconds / 3600, list(texts.items())]))
    hours, texts = json.loads(facts.read_text())
    return folder, hours, {tuple(side): text for side, text in texts}


def measure_round(inputs: dict[str, tuple[Path, float, dict]], moments: Path) -> Iterator[dict]:
    from calls import word_error

    start_up = cache(lambda run: run(moments)[0].seconds)
    for name, (folder, hours, references) in inputs.items():
        start_up_s, (whole, texts) = start_up(ARMS[name].run), ARMS[name].run(folder)
        figures = {"hours": hours, "start_up_s": start_up_s, **asdict(whole)}
        figures["s_per_hour"] = (whole.seconds - start_up_s) / hours
        figures |= {"word_error": word_error(references, texts)} if texts else {}
        print(name, {key: round(value, 2) for key, value in figures.items()}, flush=True)
        yield {"arm": name, **figures}


def main() -> None:
    from calls import CORPORA, EXAMPLE, write_moments
    from peer import convert

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS)[:7])
    parser.add_argument("--avx2-only", action="store_true", help="switch off AVX-512 and bf16 in every arm")
    arguments = parser.parse_args()
    convert()
    os.environ.update(AVX2_ONLY if arguments.avx2_only else {})
    inputs = {
        name: write_input(ARMS[name], arguments.corpora, arguments.minutes, arguments.seed)
        for name in arguments.arms
    }
    write_moments(moments := INPUTS / "moments")
    # The first run on a machine compiles the kernels.
    with tempfile.TemporaryDirectory() as out:
        ray_ser("score", EXAMPLE, out)
    rows = [row for _ in range(arguments.rounds) for row in measure_round(inputs, moments)]
    rounds = pd.DataFrame(rows).groupby("arm", sort=False)
    table = rounds.max().assign(**rounds[["start_up_s", "seconds"]].min())
    table["s_per_hour"] = (table.seconds - table.start_up_s) / table.hours
    for base in table.index.intersection(["peer", "peer-mono", "job"]):
        table[f"speed_against_{base}"] = table.s_per_hour[base] / table.s_per_hour
    print(table.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
