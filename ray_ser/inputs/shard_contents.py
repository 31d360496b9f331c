"""The recordings in a shard, as a listing needs them."""

from dataclasses import dataclass, field

from ray_ser.audio.formats import AUDIO_EXTENSIONS, extension
from ray_ser.errors import RecordingError, UsageError
from ray_ser.inputs.details import DETAIL_COLUMNS, Details
from ray_ser.inputs.manifests import KNOWN_COLUMNS
from ray_ser.inputs.recording import Recording
from ray_ser.inputs.references import from_entry
from ray_ser.inputs.shards import is_archive, list_archive, list_parquet
from ray_ser.inputs.sheets import Sheet
from ray_ser.storage.entries import Entry, is_hidden


@dataclass
class Contents:
    """ShardIndex keeps these, so its FORMAT_VERSION must rise if a shard comes to be listed otherwise."""

    recordings: list[Recording] = field(default_factory=list)
    skipped: int = 0
    """Other files in the shard, or the shard itself if it is a Parquet file without audio."""
    is_whole: bool = True
    """If not, the last recording is the shard itself, with its fault."""


def read_contents(shard: Entry) -> Contents:
    contents = Contents()
    try:
        if shard.problem:
            raise shard.problem
        if is_archive(shard.location):
            for name, member in list_archive(shard):
                if extension(name) in AUDIO_EXTENSIONS and not is_hidden(name):
                    contents.recordings.append(member)
                else:
                    contents.skipped += 1
        elif (members := list_parquet(shard)) is None:
            contents.skipped = 1
        else:
            contents.recordings = _with_details(members, Sheet(shard, KNOWN_COLUMNS))
    except (RecordingError, UsageError) as error:
        if isinstance(error, UsageError):
            error = RecordingError("read", "corrupt_shard", str(error))
        faulty = Entry(shard.location, 0, shard.version, shard.modified, problem=error)
        contents.recordings.append(from_entry(faulty))
        contents.is_whole = False
    return contents


def _with_details(members: list[Recording], sheet: Sheet) -> list[Recording]:
    if sheet.find(DETAIL_COLUMNS):
        details = Details(sheet)
        for row in sheet:
            members[row.number - 1] = details.apply(members[row.number - 1], row)
    return members
