"""The values of a Parquet file's rows, as pandas and Hugging Face write them, without any audio."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq


def is_bytes(kind: pa.DataType) -> bool:
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind)


def is_audio_struct(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and "bytes" in kind.names


def column_names(parquet: pq.ParquetFile) -> list[str]:
    return [field.name for field in _fields(parquet)]


def records(parquet: pq.ParquetFile) -> Iterator[dict[str, Any]]:
    # Audio bytes stay unread: of a Hugging Face audio column, only the path is a cell.
    wanted = [
        f"{field.name}.path" if is_audio_struct(field.type) else field.name
        for field in _fields(parquet)
        if not is_bytes(field.type)
    ]
    classes = _class_names(parquet.schema_arrow)
    for batch in parquet.iter_batches(4096, columns=wanted):
        for record in batch.to_pylist():
            yield record | {name: names.get(record[name]) for name, names in classes.items()}


def _fields(parquet: pq.ParquetFile) -> list[pa.Field]:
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
