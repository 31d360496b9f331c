"""The columns of the output tables. docs/output.md describes each."""

import dataclasses
import typing
from collections.abc import Iterable, Sequence

import pyarrow as pa

from ray_ser.conversation.metrics import CallMetrics

SHARE_PREFIX = "customer_share_"
ESCALATED = 0.5
"""A call with at least this `escalation` counts as escalated."""
_CLASH_PREFIX = "manifest_"

_IDENTITY = [("recording_id", pa.string()), ("source", pa.string())]
_WORD = pa.struct(
    [("text", pa.string()), ("start_s", pa.float64()), ("end_s", pa.float64()), ("confidence", pa.float64())]
)
_SEGMENTS = [
    *_IDENTITY,
    ("channel", pa.int32()),
    ("speaker", pa.int32()),
    ("role", pa.string()),
    ("start_s", pa.float64()),
    ("end_s", pa.float64()),
    ("kind", pa.string()),
    ("vocal_event", pa.string()),
    ("loudness_db", pa.float64()),
    ("text", pa.string()),
    ("words", pa.list_(_WORD)),
    ("emotion", pa.string()),
    ("confidence", pa.float64()),
    ("dissatisfaction", pa.float64()),
    ("signals", pa.list_(pa.string())),
    ("unfamiliar", pa.bool_()),
    ("model_id", pa.string()),
]
_ARROW_TYPES = {float: pa.float64(), int: pa.int64(), str: pa.string()}
METRICS = [field.name for field in dataclasses.fields(CallMetrics) if field.name != "customer_share"]
_METRIC_TYPES = typing.get_type_hints(CallMetrics)
_RERUN = [("fingerprint", pa.string()), ("settings_id", pa.string())]
_PROVENANCE = [
    (name, pa.string())
    for name in ("stored_text", "rules_id", "audio_fingerprint", "from_manifest", "link_target")
]
_RECORDINGS = [
    *_IDENTITY,
    ("recorded_at", pa.timestamp("us", "UTC")),
    ("duration_s", pa.float64()),
    ("channels", pa.int32()),
    ("sample_rate", pa.int32()),
    ("codec", pa.string()),
    ("truncated", pa.bool_()),
    ("language", pa.string()),
    ("roles_from", pa.string()),
    ("reasons", pa.list_(pa.string())),
    ("warnings", pa.list_(pa.string())),
    *((name, _ARROW_TYPES[typing.get_args(_METRIC_TYPES[name])[0]]) for name in METRICS),
    ("model_id", pa.string()),
    *_RERUN,
    *_PROVENANCE,
]
_ERRORS = [
    *_IDENTITY,
    ("stage", pa.string()),
    ("code", pa.string()),
    ("message", pa.string()),
    ("retryable", pa.bool_()),
    *_RERUN,
    ("link_target", pa.string()),
]
_OWN_COLUMNS = frozenset(name for name, _ in _RECORDINGS)
_ADDED_SINCE_0_2 = frozenset(("language", "roles_from", "reasons", "warnings", *dict(_PROVENANCE)))


def table_schemas(labels: Sequence[str], carried: Iterable[str] = ()) -> dict[str, pa.Schema]:
    """Each table's schema, for a model's labels and the stored names of a manifest's columns."""

    def per_label(prefix: str) -> list[tuple[str, pa.DataType]]:
        return [(prefix + label, pa.float64()) for label in labels]

    return {
        "segments": pa.schema([*_SEGMENTS, *per_label("prob_"), *per_label("recon_error_")]),
        "recordings": pa.schema(
            [*_RECORDINGS, *per_label(SHARE_PREFIX), *((name, pa.string()) for name in carried)]
        ),
        "errors": pa.schema(_ERRORS),
    }


def nested_schema(labels: Sequence[str]) -> pa.Schema:
    """One row per call with its segments inside, without the columns that only an OUTPUT has a use for."""
    of_output = {"recorded_at", "model_id", *dict(_IDENTITY), *dict(_RERUN), *dict(_PROVENANCE)}
    segments, recordings = (
        [field for field in table_schemas(labels)[table] if field.name not in of_output]
        for table in ("segments", "recordings")
    )
    return pa.schema([*recordings, ("segments", pa.list_(pa.struct(segments)))])


def carried_columns(names: Iterable[str]) -> list[str]:
    """Those of a `recordings` table's column names that came from a manifest."""
    return [name for name in names if not _is_own(name)]


def stored_names(manifest_columns: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """The column of `recordings` for each of a manifest's columns, given those that it has already.

    DuckDB and Athena ignore the letter case of names, so this does too.
    """
    spellings = {name.casefold(): name for name in carried_columns(present)}
    stored: dict[str, str] = {}
    for column in manifest_columns:
        name = column
        while _is_own(name.casefold()) or name.casefold() in map(str.casefold, stored.values()):
            name = _CLASH_PREFIX + name
        stored[column] = spellings.get(name.casefold(), name)
    return stored


def current_names(stored: pa.Schema) -> dict[str, str]:
    """For each of a part's columns, the name that it goes by and the name in the file.

    They differ where 0.2.0 carried a manifest's column under a name that has since been taken.
    """
    is_current = "reasons" in stored.names and pa.types.is_list(stored.field("reasons").type)
    if is_current or "duration_s" not in stored.names:
        return {name: name for name in stored.names}
    names = {}
    for old in stored.names:
        name = old
        while old in _ADDED_SINCE_0_2 and name in stored.names:
            name = _CLASH_PREFIX + name
        names[name] = old
    return names


def _is_own(name: str) -> bool:
    return name in _OWN_COLUMNS or name.startswith(SHARE_PREFIX)
