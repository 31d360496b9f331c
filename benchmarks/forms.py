"""The same calls in other forms. Each writer fills a folder, and returns the seconds that it holds."""

import shutil
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from calls import RATE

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


def tar(calls: list[Path], folder: Path, compression: str = "") -> float:
    with tarfile.open(folder / f"calls.tar.{compression}".rstrip("."), f"w:{compression}") as shard:
        for path in calls:
            shard.add(path, path.name)
    return _seconds(calls)


def zipped(calls: list[Path], folder: Path) -> float:
    with zipfile.ZipFile(folder / "calls.zip", "w", zipfile.ZIP_DEFLATED) as shard:
        for path in calls:
            shard.write(path, path.name)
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


FORMS: dict[str, Callable[[list[Path], Path], float]] = {
    "mp3": partial(encoded, "mp3", "MPEG_LAYER_III"),
    "opus": partial(encoded, "opus", "OPUS"),
    "zip": zipped,
    "tgz": partial(tar, compression="gz"),
    "four-hours": four_hours,
    **{form.__name__: form for form in (plain, tar, parquet, clips, silent, uneven)},
}
