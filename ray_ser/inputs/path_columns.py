"""Which of a sheet's columns name the audio."""

import itertools
from collections import deque
from collections.abc import Sequence

from ray_ser.audio.formats import AUDIO_EXTENSIONS, extension
from ray_ser.inputs.references import find_recordings, locate
from ray_ser.inputs.shards import split_member
from ray_ser.inputs.sheets import Sheet, find_columns

_USUAL = (
    *("path", "audio", "audio_path", "audio_filepath", "audio_file", "file_path", "filepath", "file"),
    *("file_name", "filename", "url", "uri", "source"),
)
_POSSIBLE = ("recording", "recording_path", "recording_file", "recording_url", "audio_url", "wav", "clip")
"""These may as well hold an id or a yes, so their cells have to show that they are paths."""
PATH_COLUMNS = (*_USUAL, *_POSSIBLE)
"""In order of preference."""

_ENDINGS = ("path", "audio", "file", "recording", "url")
PAIR_COLUMNS = tuple(
    (f"{left}_{ending}", f"{right}_{ending}")
    for left, right in (("customer", "agent"), ("left", "right"))
    for ending in _ENDINGS
)
_SAMPLE_ROWS = 200
_LONGEST_NAME_BYTES = 255
_LOOKUPS = 4
"""From each end of the sheet, since the oldest recordings may be gone."""


def find_pair_columns(sheet: Sheet) -> tuple[str, str] | None:
    """The columns of the left and the right file of each call."""
    for names in PAIR_COLUMNS:
        left, right = (sheet.find([name]) for name in names)
        if left and right:
            return left, right
    return None


def find_path_column(sheet: Sheet, besides: Sequence[str] = (), optional: bool = False) -> str | None:
    """A name alone does not settle it: `source` may hold phone numbers, and `url` a link to a ticket.

    `optional` is for a sheet that makes sense without audio, in which `source` may be anything.
    """
    named = find_columns(sheet.columns, PATH_COLUMNS)
    usual = [name for name in _USUAL if name in sheet.columns]
    top = list(itertools.islice(sheet, _SAMPLE_ROWS))
    cells = {column: [cell for row in top if (cell := row.get(column))] for column in sheet.columns}
    like_audio = [
        column for column in (*named, *cells) if column not in besides and _are_audio(cells[column])
    ]
    if usual and usual[0] in like_audio and (usual[0] == "path" or _is_link(cells[usual[0]][0])):
        return usual[0]
    plain = [column for column in usual if not (optional and column == "source")]
    by_name = next(iter([column for column in like_audio if column in named] + plain), None)
    unnamed = [column for column in like_audio if column not in named]
    # Two columns of files under names of their own may be the sides of a call.
    likely = [column for column in like_audio if column in named or len(unnamed) == 1]
    candidates = list(dict.fromkeys((*usual[:1], *likely, *named)))
    if candidates in ([], [by_name]):
        return by_name
    return next((column for column in candidates if _names_files(sheet, column)), by_name)


def _are_audio(cells: Sequence[str]) -> bool:
    names = (cell.partition("?")[0] if _is_link(cell) else cell for cell in cells)
    audio = sum(extension(name) in AUDIO_EXTENSIONS or bool(split_member(name)[1]) for name in names)
    return audio > len(cells) / 2


def _names_files(sheet: Sheet, column: str) -> bool:
    cells = (cell for row in sheet if (cell := row.get(column)) and _can_look_up(cell))
    sample = [*itertools.islice(cells, _LOOKUPS), *deque(cells, _LOOKUPS)]
    found = find_recordings(locate(cell, sheet.location) for cell in sample)
    return any(file.problem is None or file.problem.code == "forbidden" for file in found)


def _can_look_up(cell: str) -> bool:
    """A link is not followed on a guess, since any page would answer."""
    return not _is_link(cell) and len(cell.rpartition("/")[2].encode()) <= _LONGEST_NAME_BYTES


def _is_link(cell: str) -> bool:
    return cell.lower().startswith(("http://", "https://"))
