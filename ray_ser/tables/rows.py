"""Turn what became of each recording into rows of the output tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from ray_ser.errors import RecordingError
from ray_ser.inputs.recording import Recording, printable, without_password
from ray_ser.records import Segment
from ray_ser.scoring.call import CallResult
from ray_ser.tables.schemas import METRICS, SHARE_PREFIX, table_schemas

Row = dict[str, object]
Outcome = tuple[Recording, str, CallResult | RecordingError]
"""A recording, its fingerprint, and what became of it."""


@dataclass(frozen=True)
class RowFormat:
    """What all the rows of one run have in common."""

    model_id: str
    settings_id: str
    labels: tuple[str, ...]
    carried: Mapping[str, str]
    """The stored name of each manifest column."""

    def schemas(self) -> dict[str, pa.Schema]:
        return table_schemas(self.labels, self.carried.values())

    def tabulate(self, outcomes: Sequence[Outcome]) -> dict[str, pa.Table]:
        schemas = self.schemas()
        rows: dict[str, list[Row]] = {table: [] for table in schemas}
        for recording, fingerprint, result in outcomes:
            shared: Row = {
                "recording_id": recording.recording_id,
                "source": printable(recording.source),
                "model_id": self.model_id,
                "fingerprint": fingerprint,
                "settings_id": self.settings_id,
            }
            if isinstance(result, RecordingError):
                rows["errors"].append(shared | _error(result))
            else:
                rows["recordings"].append(shared | self._recording(recording, result))
                rows["segments"] += (shared | segment_row(segment) for segment in result.segments)
        # Each schema picks its own columns from a row.
        return {table: pa.Table.from_pylist(rows[table], schema) for table, schema in schemas.items()}

    def _recording(self, recording: Recording, result: CallResult) -> Row:
        carried = {
            self.carried[name]: value and without_password(value) for name, value in recording.columns.items()
        }
        return {"recorded_at": recording.recorded_at, **_call(result), **carried}


def with_text(segments: pa.Table) -> set[str]:
    """The ids of the recordings that have a transcript among these rows."""
    return set(segments["recording_id"].filter(segments["text"].is_valid()).unique().to_pylist())


def nested_row(result: CallResult) -> Row:
    """A call with its segments inside it, for `nested_schema`."""
    return _call(result) | {"segments": list(map(segment_row, result.segments))}


def _call(result: CallResult) -> Row:
    info, metrics = result.info, result.metrics
    return {
        "duration_s": info.duration_s,
        "channels": info.channels,
        "sample_rate": info.sample_rate,
        "codec": info.codec,
        "truncated": info.truncated,
        "language": result.language,
        "roles_from": result.roles_from,
        "reasons": list(result.reasons),
        "warnings": list(result.warnings),
        **{name: getattr(metrics, name) for name in METRICS},
        **_prefixed(SHARE_PREFIX, metrics.customer_share),
    }


def segment_row(segment: Segment) -> Row:
    row: Row = {
        "channel": segment.channel,
        "speaker": segment.speaker,
        "role": segment.role,
        "start_s": segment.start_s,
        "end_s": segment.end_s,
        "kind": segment.kind,
        "vocal_event": segment.vocal_event,
        "loudness_db": segment.loudness_db,
        "dissatisfaction": segment.dissatisfaction,
        "signals": list(segment.signals),
        "text": segment.text,
        "words": None if segment.words is None else [vars(word) for word in segment.words],
    }
    if verdict := segment.verdict:
        row |= {"emotion": verdict.emotion, "confidence": verdict.confidence}
        row |= {"unfamiliar": verdict.unfamiliar}
        row |= _prefixed("prob_", verdict.probabilities) | _prefixed("recon_error_", verdict.recon_errors)
    return row


def _error(error: RecordingError) -> Row:
    return {
        "stage": error.stage,
        "code": error.code,
        "message": printable(error.message),
        "retryable": error.retryable,
    }


def _prefixed(prefix: str, values: Mapping[str, float]) -> Row:
    return {prefix + label: value for label, value in values.items()}
