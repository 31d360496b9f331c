"""A labelled row before its audio is read, and how a table's cells become one."""

from collections.abc import Iterator
from dataclasses import dataclass

from ray_ser.datasets.spans import Spans
from ray_ser.errors import UsageError
from ray_ser.inputs.cells import Row, plain_word
from ray_ser.inputs.details import CHANNEL_NAMES
from ray_ser.inputs.path_columns import PATH_COLUMNS, find_path_column
from ray_ser.inputs.recording import Recording
from ray_ser.inputs.references import locate
from ray_ser.inputs.sheets import Sheet
from ray_ser.inputs.stored import find_stored
from ray_ser.records import Kind
from ray_ser.storage.entries import Entry

_KNOWN_COLUMNS = frozenset((*PATH_COLUMNS, "label", "text", "speaker", "kind", "fold", "start_s", "end_s"))
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_KINDS: dict[str, Kind] = {"speech": "speech", "vocal": "vocal"}


@dataclass(frozen=True, slots=True)
class Clip:
    name: str
    label: str
    recording: Recording | None = None
    text: str | None = None
    speaker: str | None = None
    kind: Kind = "speech"
    fold: str | None = None
    split: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    channel: int | None = None


def clean_label(text: str) -> str:
    return " ".join(text.lower().split())


def open_labels(file: Entry) -> Sheet:
    return Sheet(file, _KNOWN_COLUMNS, anchors=(*PATH_COLUMNS, "text"))


def sheet_clips(sheet: Sheet, members: list[Recording] | None) -> Iterator[Clip]:
    """The labelled rows of a manifest, or of a Parquet shard whose rows are `members`."""
    has_sentences = "text" in sheet.columns and "start_s" not in sheet.columns
    path_column = None if members else find_path_column(sheet, optional=has_sentences)
    found = ", ".join(sheet.columns[:10]) or "none"
    if "label" not in sheet.columns:
        raise UsageError(f"{sheet.location} has no `label` column; it has: {found}")
    if not (members or path_column or "text" in sheet.columns):
        raise UsageError(f"{sheet.location} has no `audio`, `path` or `text` column; it has: {found}")
    rows = [row for row in sheet if row.problem or row.get("label")]
    if members:
        recordings: list[Recording | None] = [members[row.number - 1] for row in rows]
    else:
        paths = list(dict.fromkeys(filter(None, (row.get(path_column) for row in rows))))
        by_path = dict(zip(paths, find_stored(locate(path, sheet.location) for path in paths), strict=True))
        recordings = [by_path.get(row.get(path_column) or "") for row in rows]
    spans = Spans(sheet.columns, decimal_comma=sheet.delimiter == ";")
    for row, recording in zip(rows, recordings, strict=True):
        try:
            yield row_clip(row, recording, sheet.name(row), spans)
        except ValueError as error:
            raise UsageError(f"{sheet.place(row)}: {error}") from None


def row_clip(row: Row, recording: Recording | None, text_name: str, spans: Spans) -> Clip:
    """Raises ValueError for a bad value. `text_name` names a row that has no audio."""
    if row.problem:
        raise ValueError(row.problem)
    if recording and recording.problem:
        raise ValueError(f"{recording.source}: {recording.problem}")
    text = row.cells.get("text")
    if not (recording or text):
        raise ValueError("the row has a label but neither audio nor text")
    start_s, end_s = spans.read(row) if recording else (None, None)
    channel = _choice(row, "channel", CHANNEL_NAMES | {str(number): number for number in range(32)})
    name = recording.source if recording else text_name
    if recording and (start_s, end_s, channel) != (None, None, None):
        name += f" [{start_s or 0} to {end_s or 'end'}{'' if channel is None else f', channel {channel}'}]"
    return Clip(
        name=name,
        label=clean_label(row.cells["label"]),
        recording=recording,
        text=text,
        speaker=_name(row.get("speaker") or row.get("speaker_id")),
        kind=_choice(row, "kind", _KINDS) or "speech",
        fold=_name(row.get("fold")),
        split=_choice(row, "split", SPLITS),
        start_s=start_s,
        end_s=end_s,
        channel=channel,
    )


def _name(cell: str | None) -> str | None:
    """Speaker 7 is the same in a sheet where pandas wrote 7.0."""
    return cell and cell.removesuffix(".0")


def _choice[T](row: Row, column: str, choices: dict[str, T]) -> T | None:
    if (value := row.get(column)) is None:
        return None
    if (key := plain_word(value)) not in choices:
        raise ValueError(f"{column} is {value!r}, not one of {', '.join(list(choices)[:9])}")
    return choices[key]
