"""Stored features as a table of rows, read in chunks of bounded size."""

import os
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ray_ser.errors import UsageError
from ray_ser.features.extractor import Features
from ray_ser.training.feature_files import read_features, read_index
from ray_ser.training.feature_plan import FeatureFile

MEMORY_BYTES = int(os.environ.get("RAY_SER_FEATURE_MEMORY_MB", 2500)) * 2**20

_loaded: OrderedDict[str, tuple[list[Features], int]] = OrderedDict()


@dataclass(frozen=True)
class Chunk:
    rows: pd.DataFrame
    features: list[Features]


def index_features(files: Sequence[FeatureFile]) -> pd.DataFrame:
    """One row for each copy of each example. Functions here take any selection of these rows."""
    try:
        with ThreadPoolExecutor(8) as pool:
            tables = list(pool.map(read_index, [file.location for file in files]))
    except FileNotFoundError as error:
        raise UsageError(
            f"features are missing ({error}); on a cluster, --cache must be shared storage"
        ) from error
    for file, table in zip(files, tables, strict=True):
        size = 2 * int((table.frames * table.acoustic_width + table.piece_count * table.piece_width).sum())
        table["file"], table["row"], table["file_bytes"] = file.location, table.index, size
        table["corpus"], table["variant"] = file.corpus, file.copy
    rows = pd.concat(tables, ignore_index=True)
    rows["heard"] = rows.frames > 0
    rows["has_text"] = rows.piece_count > 0
    # A row without a speaker stands alone, with its own copies.
    rows["group"] = rows.speaker.fillna(rows.name)
    return rows[rows.heard | rows.has_text]


def chunks(rows: pd.DataFrame, rng: np.random.Generator | None = None) -> Iterator[Chunk]:
    """The rows in as few chunks as fit in memory, each with its share of every corpus."""
    if rows.empty:
        return
    files = rows.drop_duplicates("file")
    count = int(files.file_bytes.sum() // MEMORY_BYTES) + 1
    if rng is not None:
        files = files.sample(frac=1, random_state=rng)
    dealt = files.sort_values("corpus", kind="stable").file
    for part in range(min(count, len(dealt))):
        mine = rows[rows.file.isin(dealt.iloc[part::count])]
        sizes = mine.drop_duplicates("file").set_index("file").file_bytes
        loaded = {str(file): _load(str(file), size) for file, size in sizes.items()}
        places = zip(mine.file.tolist(), mine.row.tolist(), mine.has_text.tolist(), strict=True)
        features = [
            loaded[file][row] if text else Features(loaded[file][row].acoustic) for file, row, text in places
        ]
        yield Chunk(mine, features)


def _load(file: str, size: int) -> list[Features]:
    if file not in _loaded:
        while _loaded and size + sum(held for _, held in _loaded.values()) > MEMORY_BYTES:
            _loaded.popitem(last=False)
        _loaded[file] = read_features(file), size
    _loaded.move_to_end(file)
    return _loaded[file][0]
