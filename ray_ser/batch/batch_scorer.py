"""A callable for a user's own `Dataset.map_batches`."""

import os
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from ray_ser.audio.decode import DecodedAudio
from ray_ser.batch.isolation import attempt, finish, listen_to_each
from ray_ser.config import ScoreOptions
from ray_ser.errors import RecordingError, UsageError
from ray_ser.scoring.call import Call
from ray_ser.scoring.scorer import Scorer
from ray_ser.scoring.sources import decode_source
from ray_ser.tables.rows import Row, nested_row
from ray_ser.tables.schemas import nested_schema

_AUDIO_COLUMNS = ("bytes", "audio", "path")


class BatchScorer:
    """Gives one row for each row in: its other columns, the call's metrics, its `segments` and an `error`.

    The audio is in `bytes`, in `audio` (bytes, or a struct of bytes and path), or at `path`.
    """

    def __init__(
        self, model: str | os.PathLike[str] | None = None, options: ScoreOptions | None = None
    ) -> None:
        self._scorer = Scorer(model, options)

    def __call__(self, batch: Any) -> pa.Table:
        if isinstance(batch, Mapping):
            batch = {name: pa.array(list(values)) for name, values in batch.items()}
        table = pa.table(batch)
        column = next((name for name in _AUDIO_COLUMNS if name in table.column_names), None)
        if column is None:
            raise UsageError(f"the batch needs a column named {', '.join(_AUDIO_COLUMNS)}")
        sources = (row for part in table.to_batches(1) for row in part.to_pylist())
        decoded = ((place, self._decode(row, column)) for place, row in enumerate(sources))
        rows: list[Row] = [{}] * len(table)
        for place, heard in listen_to_each(self._scorer, decoded, lambda _, audio: Call(audio)):
            result = finish(self._scorer, heard)
            rows[place] = (
                {"error": f"{result.code}: {result}"}
                if isinstance(result, RecordingError)
                else nested_row(result)
            )
        scored = pa.Table.from_pylist(
            rows, nested_schema(self._scorer.labels).append(pa.field("error", pa.string()))
        )
        for place, name in enumerate(n for n in table.column_names if n not in ("bytes", "audio")):
            scored = scored.add_column(
                place, f"input_{name}" if name in scored.column_names else name, table[name]
            )
        return scored

    def _decode(self, row: dict[str, Any], column: str) -> DecodedAudio | RecordingError:
        source, name = row[column], row.get("path")
        if isinstance(source, dict):
            name = source.get("path")
            source = source.get("bytes") or name
        return attempt(lambda: decode_source(source or b"", self._scorer.decoder, name or ""))
