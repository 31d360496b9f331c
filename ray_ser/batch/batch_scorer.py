"""A callable for a user's own `Dataset.map_batches`."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import pyarrow as pa

from ray_ser.config import ScoreOptions
from ray_ser.errors import RecordingError, UsageError
from ray_ser.scoring.call import Call, CallResult
from ray_ser.scoring.scorer import Scorer
from ray_ser.scoring.sources import open_source
from ray_ser.tables.rows import nested_row
from ray_ser.tables.schemas import nested_schema

_AUDIO_COLUMNS = ("bytes", "audio", "path")
GROUP_CALLS = 16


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
        rows = [
            {"error": f"{result.code}: {result}"}
            if isinstance(result, RecordingError)
            else nested_row(result)
            for group in table.to_batches(GROUP_CALLS)
            for result in self._score(group.to_pylist(), column)
        ]
        scored = pa.Table.from_pylist(
            rows, nested_schema(self._scorer.labels).append(pa.field("error", pa.string()))
        )
        for place, name in enumerate(n for n in table.column_names if n not in ("bytes", "audio")):
            scored = scored.add_column(
                place, f"input_{name}" if name in scored.column_names else name, table[name]
            )
        return scored

    def _score(self, rows: list[dict[str, Any]], column: str) -> list[CallResult | RecordingError]:
        calls: list[Call | RecordingError] = []
        with ExitStack() as stack:
            for row in rows:
                source, name = row[column], row.get("path")
                if isinstance(source, dict):
                    name = source.get("path")
                    source = source.get("bytes") or name
                try:
                    audio = open_source(source or b"", None, self._scorer.decoder, name or "")
                    calls.append(Call(stack.enter_context(audio)))
                except RecordingError as error:
                    calls.append(error)
            results = iter(self._scorer.score_calls([call for call in calls if isinstance(call, Call)]))
        return [next(results) if isinstance(call, Call) else call for call in calls]
