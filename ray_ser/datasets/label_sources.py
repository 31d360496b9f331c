"""Where a DATA argument keeps its labels: in tables, beside an archive's members, or in folders' names."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ray_ser.audio.formats import AUDIO_EXTENSIONS, extension
from ray_ser.datasets.clips import SPLITS, Clip, clean_label, open_labels, row_clip, sheet_clips
from ray_ser.datasets.corpora import corpus_clips, split_layout
from ray_ser.datasets.spans import Spans
from ray_ser.errors import RecordingError, UsageError
from ray_ser.inputs.cells import Row, column_key, text_cells
from ray_ser.inputs.listing import find_files
from ray_ser.inputs.recording import Recording
from ray_ser.inputs.references import from_entry
from ray_ser.inputs.shards import (
    is_archive,
    is_parquet,
    is_zip,
    list_archive,
    list_parquet,
    read_members,
)
from ray_ser.inputs.sheets import SHEET_EXTENSIONS, WORKBOOK_EXTENSIONS
from ray_ser.inputs.tars import is_tar
from ray_ser.storage.entries import Entry, is_hidden
from ray_ser.storage.filesystem import join

_SIDECARS = {"cls": "label", "label": "label", "txt": "text", "json": None}


def find_clips(data: str) -> Iterator[list[Clip]]:
    """The labelled rows of one DATA argument: a list for each table or shard, or one for a tree of files."""
    layout, location = split_layout(data)
    folder, entries = find_files(location)
    start = len(join(folder, "")) if folder else 0
    files = [file for file in entries() if not (folder and is_hidden(file.location[start:]))]
    if closed := next((file for file in files if file.is_folder), None):
        raise UsageError(f"cannot read {closed.location}: {closed.problem}")
    if layout:
        yield corpus_clips(layout, location, files)
        return
    audio = [file for file in files if extension(file.location) in AUDIO_EXTENSIONS]
    tables = [file for file in files if _is_table(file.location, named=not folder)]
    if folder and audio:
        # Beside audio, a table without labels is some other record, and the folders may hold the labels.
        tables = [file for file in tables if is_tar(file.location) or _has_labels(file)]
    elif folder:
        tables = [
            file
            for file in tables
            if extension(file.location) not in WORKBOOK_EXTENSIONS or _has_labels(file)
        ]
    if not (tables or audio):
        # Beside other data, a zip is what that was unpacked from.
        tables = [file for file in files if is_zip(file.location)]
    for table in tables:
        try:
            if is_archive(table.location):
                yield list(_archive_clips(table))
            else:
                members = list_parquet(table) if is_parquet(table.location) else None
                yield list(sheet_clips(open_labels(table), members))
        except RecordingError as error:
            raise UsageError(f"cannot read {table.location}: {error}") from error
    if not tables:
        yield [_folder_clip(from_entry(file), file.location[start:] if folder else "") for file in audio]


def _is_table(location: str, named: bool) -> bool:
    if location.rpartition("/")[2].startswith("~$"):
        # Excel's lock on an open workbook.
        return False
    return is_tar(location) or (
        extension(location) in SHEET_EXTENSIONS and (named or extension(location) != "txt")
    )


def _has_labels(file: Entry) -> bool:
    return "label" in open_labels(file).columns


def _folder_clip(recording: Recording, relative: str) -> Clip:
    """A file at LABEL/.../name or SPLIT/LABEL/.../name."""
    folders = relative.split("/")[:-1]
    split = SPLITS.get(folders[0].lower()) if folders else None
    if len(folders) <= bool(split):
        raise UsageError(
            f"{recording.source} has no label: list it in a table with a `label` column, "
            "or put it in a sub-folder named after its label"
        )
    if recording.problem:
        raise UsageError(f"cannot read {recording.source}: {recording.problem}")
    return Clip(recording.source, clean_label(folders[bool(split)]), recording, split=split)


def _archive_clips(shard: Entry) -> Iterator[Clip]:
    """WebDataset: `a.wav` is described by `a.json`, `a.cls` or `a.txt`. Without those, folders are labels."""
    members = [(name, member) for name, member in list_archive(shard) if not is_hidden(name)]
    described = _read_sidecars(shard, [pair for pair in members if extension(pair[0]) in _SIDECARS])
    has_labels = any("label" in cells for cells in described.values())
    start = (
        _labels_start(shard, [name for name, _ in members])
        if is_zip(shard.location) and not has_labels
        else 0
    )
    for name, member in members:
        if extension(name) not in AUDIO_EXTENSIONS:
            continue
        row = Row(0, described.get(name.rpartition(".")[0], {}))
        if not has_labels:
            yield _folder_clip(member, name[start:])
        elif row.get("label"):
            try:
                yield row_clip(row, member, name, Spans(tuple(row.cells)))
            except ValueError as error:
                raise UsageError(f"{member.source}: {error}") from None


def _labels_start(shard: Entry, names: Sequence[str]) -> int:
    """How much of each name is the folder that was zipped, above those that are labels."""
    paths = [name.split("/") for name in names if extension(name) in AUDIO_EXTENSIONS]
    sheet = next((name for name in names if _is_table(name, named=False) and not is_tar(name)), None)
    if sheet and len({tuple(path[:-1]) for path in paths}) == 1:
        raise UsageError(f"the labels of {shard.location} seem to be in {sheet}; unpack it first")
    is_wrapped = len({path[0] for path in paths}) == 1 and all(len(path) > 2 for path in paths)
    return len(paths[0][0]) + 1 if is_wrapped and paths[0][0].lower() not in SPLITS else 0


def _read_sidecars(shard: Entry, sidecars: Sequence[tuple[str, Recording]]) -> dict[str, dict[str, str]]:
    places = sorted((recording.member.position, name) for name, recording in sidecars if recording.member)
    described: dict[str, dict[str, str]] = defaultdict(dict)
    for (_, name), pieces in zip(places, read_members(shard, [at for at, _ in places]), strict=True):
        column = _SIDECARS[extension(name)]
        try:
            text = b"".join(pieces).decode("utf-8-sig")
            record = {column: text} if column else dict(json.loads(text))
        except (TypeError, ValueError) as error:
            raise UsageError(f"cannot read {shard.location}#{name}: {error}") from None
        cells = text_cells((column_key(key), value) for key, value in record.items())
        # A .cls file often holds only the number of the label that the .json names.
        known = described[name.rpartition(".")[0]]
        known.update(cells | known if column else cells)
    return described
