"""`ray-ser score` on other shapes of input, each against plain calls in the same run, and `report`."""

import argparse
import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from calls import CORPORA, RATE, join_calls, write_moments
from timed import ray_ser

os.environ["OMP_NUM_THREADS"] = "1"
CLIPS, CLIP_S = 2000, 3
SILENT_SHARE = 0.95


def _joined(calls: list[Path]) -> np.ndarray:
    return np.concatenate([soundfile.read(path, dtype="float32")[0] for path in calls])


def _write(path: Path, samples: np.ndarray) -> float:
    soundfile.write(path, samples, RATE, "ULAW")
    return len(samples) / RATE


def _seconds(calls: list[Path]) -> float:
    return sum(soundfile.info(path).duration for path in calls)


def plain(calls: list[Path], folder: Path) -> float:
    return _seconds([Path(shutil.copy(path, folder)) for path in calls])


def encoded(ending: str, subtype: str, calls: list[Path], folder: Path) -> float:
    for path in calls:
        kind = "OGG" if ending == "opus" else "MP3"
        with soundfile.SoundFile(
            folder / f"{path.stem}.{ending}", "w", RATE, 2, subtype, format=kind
        ) as file:
            for block in soundfile.blocks(path, 10 * RATE):
                file.write(block)
    return _seconds(calls)


def tar(calls: list[Path], folder: Path) -> float:
    with tarfile.open(folder / "calls.tar", "w") as shard:
        for path in calls:
            shard.add(path, path.name)
    return _seconds(calls)


def parquet(calls: list[Path], folder: Path) -> float:
    audio = [{"bytes": path.read_bytes(), "path": path.name} for path in calls]
    pd.DataFrame({"audio": audio}).to_parquet(folder / "calls.parquet")
    return _seconds(calls)


def clips(calls: list[Path], folder: Path) -> float:
    """Both sides in one channel, so that most clips have speech."""
    mixed = np.resize(_joined(calls).sum(1)[RATE:], CLIPS * CLIP_S * RATE)
    parts = np.split(mixed, CLIPS)
    return sum(_write(folder / f"{number:05}.wav", part) for number, part in enumerate(parts))


def silent(calls: list[Path], folder: Path) -> float:
    """Each call's opening, and then the hiss of an open line."""
    rng, seconds = np.random.default_rng(0), 0.0
    for path in calls:
        samples = _joined([path])
        opening = samples[: round(5 * (1 - SILENT_SHARE) * len(samples))]
        hiss = rng.normal(0, 3e-4, (5 * len(samples) - len(opening), 2))
        seconds += _write(folder / path.name, np.concatenate([opening, hiss]))
    return seconds


def uneven(calls: list[Path], folder: Path) -> float:
    """Three quarters of the audio is in one call, which is listed last."""
    long = np.searchsorted(np.cumsum([_seconds([path]) for path in calls]), 0.75 * _seconds(calls))
    return _write(folder / "z.wav", _joined(calls[:long])) + plain(calls[long:], folder)


def four_hours(calls: list[Path], folder: Path) -> float:
    return _write(folder / "long.wav", np.resize(_joined(calls), (4 * 3600 * RATE, 2)))


CASES: dict[str, Callable[[list[Path], Path], float]] = {
    "mp3": partial(encoded, "mp3", "MPEG_LAYER_III"),
    "opus": partial(encoded, "opus", "OPUS"),
    **{case.__name__: case for case in (tar, parquet, clips, silent, uneven, four_hours)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        join_calls(arguments.corpora, scratch / "calls", arguments.minutes, seed=1)
        write_moments(scratch / "moments")
        # Ray's start-up varies by seconds, and subtracting a slow one would flatter the steady rate.
        start_up_s = min(
            ray_ser("score", scratch / "moments", scratch / f"moments-{turn}", "--workers=2").seconds
            for turn in range(3)
        )
        print(f"start-up: {start_up_s:.1f} s")
        rates = []
        for case, write in {"plain": plain, **{case: CASES[case] for case in arguments.cases}}.items():
            (folder := scratch / case).mkdir()
            hours = write(sorted((scratch / "calls").iterdir()), folder) / 3600
            timed = ray_ser("score", folder, f"{folder}-out", "--workers=2")
            rates.append((timed.seconds - start_up_s) / hours)
            print(
                f"{case}: {len(list(folder.iterdir()))} files, {hours:.2f} hours; {rates[-1]:.1f} s an hour, "
                f"{rates[-1] / rates[0]:.2f} of plain; worker {timed.worker_gb:.2f} GB",
                flush=True,
            )
            shutil.rmtree(folder)
        report = ray_ser("report", scratch / "plain-out", "--out", scratch / "report.html")
        print(f"report on plain: {report.seconds:.1f} s")


if __name__ == "__main__":
    main()
