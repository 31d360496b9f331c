"""The Parquet layout of stored features."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ray_ser.features.extractor import Features
from ray_ser.features.text import spoken_form
from ray_ser.records import Example, Word
from ray_ser.storage.filesystem import read_bytes, resolve, with_retries, write_bytes
from ray_ser.storage.parquet import ParquetFile

_DESCRIPTION = ("name", "label", "speaker", "kind", "fold", "split")
_ARRAYS = {"acoustic": np.float16, "pieces": np.float16, "confidences": np.float32}
_INDEX = (*_DESCRIPTION, "text", "frames", "acoustic_width", "piece_count", "piece_width")


def write_features(
    location: str, examples: Sequence[Example], texts: Sequence[Sequence[Word]], features: Sequence[Features]
) -> None:
    columns = {name: pa.array([getattr(row, name) for row in examples], pa.string()) for name in _DESCRIPTION}
    columns["text"] = pa.array([spoken_form(" ".join(word.text for word in words)) for words in texts])
    for array, length, width in (
        ("acoustic", "frames", "acoustic_width"),
        ("pieces", "piece_count", "piece_width"),
    ):
        shapes = [getattr(getattr(row, array), "shape", (0, 0)) for row in features]
        columns[length], columns[width] = map(pa.array, zip(*shapes, strict=True))
    for array in _ARRAYS:
        values = (getattr(row, array) for row in features)
        columns[array] = pa.array(
            [None if value is None else value.tobytes() for value in values], pa.binary()
        )
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, compression="none", use_dictionary=False, write_statistics=False)
    write_bytes(location, file.getvalue())


def read_index(location: str) -> pd.DataFrame:
    """What describes each row, without its arrays."""

    def read() -> pd.DataFrame:
        filesystem, path = resolve(location)
        with filesystem.open(path, cache_type="none") as file:
            return ParquetFile(file).read(list(_INDEX)).to_pandas()

    return with_retries(read, f"read {location}")


def read_features(location: str) -> list[Features]:
    table = ParquetFile(pa.BufferReader(read_bytes(location))).read([*_ARRAYS, "frames", "piece_count"])
    return [
        Features(
            _array(row, "acoustic", (row["frames"], -1)),
            _array(row, "pieces", (row["piece_count"], -1)),
            _array(row, "confidences", (-1,)),
        )
        for row in table.to_pylist()
    ]


def _array(row: dict[str, bytes | None], name: str, shape: tuple[int, ...]) -> np.ndarray | None:
    data = row[name]
    return None if data is None else np.frombuffer(data, _ARRAYS[name]).reshape(shape)
