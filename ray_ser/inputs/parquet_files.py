"""The cells and the audio of a Parquet file's rows, as pandas and Hugging Face write them."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import pyarrow as pa

from ray_ser.inputs.cells import column_key
from ray_ser.storage.parquet import ParquetFile


def _is_bytes(kind: pa.DataType) -> bool:
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind)


def _is_audio_struct(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and "bytes" in kind.names


def column_names(parquet: ParquetFile) -> list[str]:
    return [field.name for field in _fields(parquet)]


def records(parquet: ParquetFile) -> Iterator[dict[str, Any]]:
    # Audio bytes stay unread: of a Hugging Face audio column, only the path is a cell.
    wanted = [
        f"{field.name}.path" if _is_audio_struct(field.type) else field.name
        for field in _fields(parquet)
        if not _is_bytes(field.type)
    ]
    classes = _class_names(parquet.schema_arrow)
    for batch in parquet.iter_batches(4096, columns=wanted):
        for record in batch.to_pylist():
            yield record | {name: names.get(record[name]) for name, names in classes.items()}


def _fields(parquet: ParquetFile) -> list[pa.Field]:
    return [field for field in parquet.schema_arrow if not field.name.startswith("__index_level_")]


def _class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    """Hugging Face stores a label as a number, and its names in the schema."""
    features = (
        json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    )
    return {
        field.name: dict(enumerate(features[field.name]["names"]))
        for field in schema
        if pa.types.is_integer(field.type) and "names" in features.get(field.name, ())
    }


def audio_leaf(parquet: ParquetFile) -> str | None:
    """The column of audio bytes. One that is all null belongs to a manifest, which names files by path."""
    for field in parquet.schema_arrow:
        kind = field.type["bytes"].type if _is_audio_struct(field.type) else field.type
        if column_key(field.name) == "audio" and _is_bytes(kind):
            leaf = field.name if _is_bytes(field.type) else f"{field.name}.bytes"
            index = [column.path for column in parquet.schema].index(leaf)
            for group in map(parquet.metadata.row_group, range(parquet.num_row_groups)):
                statistics = group.column(index).statistics
                if statistics is None or statistics.null_count != group.num_rows:
                    return leaf
    return None


def read_parquet(file: BinaryIO, positions: Sequence[int]) -> Iterator[Iterator[bytes]]:
    parquet = ParquetFile(file, buffer_size=2**20)
    leaf = audio_leaf(parquet)
    done = start = 0
    for group in range(parquet.num_row_groups):
        row, start = start, start + parquet.metadata.row_group(group).num_rows
        if done == len(positions) or positions[done] >= start:
            continue
        for batch in parquet.iter_batches(1, [group], [leaf]):
            while positions[done] == row:
                value = batch[0][0].as_py()
                yield iter([(value["bytes"] if isinstance(value, dict) else value) or b""])
                done += 1
                if done == len(positions):
                    return
            row += 1
