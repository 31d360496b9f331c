"""What INPUT names: a file, a folder or prefix, a glob, shards or a manifest."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial

from ray_ser.audio.formats import AUDIO_EXTENSIONS, extension
from ray_ser.errors import RecordingError, UsageError
from ray_ser.inputs.manifests import Manifest
from ray_ser.inputs.pairs import join_sides
from ray_ser.inputs.recording import Recording
from ray_ser.inputs.references import from_entry
from ray_ser.inputs.shard_contents import Contents, read_contents
from ray_ser.inputs.shard_index import ShardIndex
from ray_ser.inputs.shards import is_parquet, is_shard, list_parquet
from ray_ser.inputs.sheets import SHEET_EXTENSIONS
from ray_ser.storage.background import in_background
from ray_ser.storage.entries import Entry, is_hidden, is_s3_prefix, look_up, split_glob, walk, walk_glob
from ray_ser.storage.filesystem import absolute, is_local, is_s3, join

SHARDS_AHEAD = 64

_FILES_AHEAD = 4096
_ADVICE = {
    **dict.fromkeys(("xls", "xlsb", "ods", "numbers"), "save it as .xlsx or CSV UTF-8"),
    **dict.fromkeys(("7z", "rar"), "unpack it, or repack it as a tar or zip"),
    "json": "a JSON manifest has one object on each line, and its name ends in .jsonl",
}


class NoRecordings(UsageError):
    """A location does not exist, or holds nothing to score."""


def find_files(given: str, exclude: str | None = None) -> tuple[str | None, Callable[[], Iterable[Entry]]]:
    """The folder that a location's files lie under (None for one file), and a function that lists them."""
    if not given.strip():
        raise UsageError("the input's name is empty")
    location = absolute(given) if is_local(given) else given.rstrip("/")
    entry = Entry(location, is_folder=True) if is_s3_prefix(location) else look_up(location)
    if entry and entry.is_folder:
        inside = _inside(location, exclude)
        return location, lambda: _without(walk(location, enter=lambda each: f"{each}/" != inside), inside)
    if entry:
        if advice := _ADVICE.get(extension(location)):
            raise UsageError(f"cannot read {given}: {advice}")
        return None, lambda: [entry]
    glob = split_glob(location)
    if glob is None or not (is_s3_prefix(glob[0]) or look_up(glob[0])):
        bucket = "/".join(location.split("/")[:3])
        if is_s3(location) and look_up(bucket) is None:
            raise UsageError(f"the bucket {bucket} does not exist")
        raise NoRecordings(f"{given} does not exist")
    return glob[0], lambda: _without(walk_glob(*glob), _inside(glob[0], exclude))


def _inside(folder: str, exclude: str | None) -> str | None:
    """How the paths under `exclude` start when they are listed from `folder`, if it lies in there."""
    if exclude is None:
        return None
    outer, inner = (
        os.path.realpath(absolute(each)) if is_local(each) else each for each in (folder, exclude)
    )
    outer, inner = join(outer, ""), join(inner, "")
    return join(folder, "") + inner[len(outer) :] if inner.startswith(outer) and inner != outer else None


def _without(entries: Iterable[Entry], start: str | None) -> Iterable[Entry]:
    return entries if start is None else (entry for entry in entries if not entry.location.startswith(start))


class Listing:
    """The recordings of an INPUT, found as they are asked for. Each iteration lists afresh."""

    def __init__(self, input: str, exclude: str | None = None, index: ShardIndex | None = None) -> None:
        self.index = index
        self.skipped = 0
        """How many other files lie beside the audio; final once an iteration ends."""
        self.columns: tuple[str, ...] = ()
        """The names of a manifest's extra columns."""
        self.notes: tuple[str, ...] = ()
        """What a user should know about how a manifest is read, one line each."""
        self._folder, self._entries = find_files(input, exclude)
        self._manifest = None
        if self._folder is None:
            [entry] = self._entries()
            if extension(entry.location) in SHEET_EXTENSIONS and not self._holds_audio(entry):
                self._manifest = Manifest(entry, index.members if index else None)
                self.columns, self.notes = self._manifest.columns, self._manifest.notes
        recordings = self._list()
        first = next(recordings, None)
        if first is None:
            others = f", only {self.skipped} other file(s)" if self.skipped else ""
            raise NoRecordings(f"{input} has no recordings{others}")
        self._begun: Iterator[Recording] | None = itertools.chain([first], recordings)

    def __iter__(self) -> Iterator[Recording]:
        begun, self._begun = self._begun, None
        return begun or self._list()

    def _list(self) -> Iterator[Recording]:
        self.skipped = 0
        if self._manifest:
            yield from self._manifest
            return
        yield from join_sides(self._files_and_members(), is_sorted=True)

    def _files_and_members(self) -> Iterator[Recording]:
        """In the order of the files, while the shards further on are being read."""
        read = self.index.contents if self.index else read_contents
        ahead: deque[Entry | Future[Contents]] = deque()
        # One at first, since a listing may be asked for its first recording only.
        reading, most = 0, 1
        for entry, is_a_shard in self._files():
            ahead.append(in_background(partial(read, entry)) if is_a_shard else entry)
            reading += is_a_shard
            while ahead and (isinstance(ahead[0], Entry) or reading >= most or len(ahead) > _FILES_AHEAD):
                if isinstance(ahead[0], Future):
                    reading, most = reading - 1, min(8 * most, SHARDS_AHEAD)
                yield from self._recordings(ahead.popleft())
        while ahead:
            yield from self._recordings(ahead.popleft())

    def _files(self) -> Iterator[tuple[Entry, bool]]:
        """Each with whether it is a shard."""
        start = len(join(self._folder, "")) if self._folder else None
        for entry in self._entries():
            if start and is_hidden(entry.location[start:]):
                self.skipped += 1
            elif extension(entry.location) in AUDIO_EXTENSIONS or entry.is_folder:
                yield entry, False
            elif is_shard(entry.location):
                yield entry, True
            elif start:
                self.skipped += 1
            else:
                # A file that is named outright is judged by its content.
                yield entry, False

    def _recordings(self, found: Entry | Future[Contents]) -> Iterable[Recording]:
        if isinstance(found, Entry):
            return [from_entry(found)]
        self.skipped += found.result().skipped
        return join_sides(found.result().recordings, is_sorted=False)

    def _holds_audio(self, entry: Entry) -> bool:
        if not is_parquet(entry.location):
            return False
        if self.index and (known := self.index.known(entry)) and known.recordings:
            return True
        try:
            return list_parquet(entry) is not None
        except RecordingError as error:
            raise UsageError(f"cannot read {entry.location}: {error}") from error


def list_recordings(input: str, *, exclude: str | None = None) -> Listing:
    """The recordings that `input` names, leaving out the folder `exclude`. Raises NoRecordings if none."""
    return Listing(input, exclude)
