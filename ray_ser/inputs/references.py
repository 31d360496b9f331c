"""From a path in a manifest's cell to the recording that it names."""

import functools
import itertools
import os
import posixpath
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ray_ser.errors import RecordingError, UsageError
from ray_ser.inputs.dates import date_in_path
from ray_ser.inputs.recording import Recording, printable
from ray_ser.inputs.shards import is_archive, list_shard, split_member
from ray_ser.storage.entries import Entry
from ray_ser.storage.filesystem import absolute, is_local
from ray_ser.storage.opening import find_file

LOOKUP_THREADS = 32

ListShard = Callable[[Entry], Iterable[Recording]]

_FIRST_BATCH, _LARGEST_BATCH = 8, 8192
"""Few at first, since a listing may be asked for its first recording only."""


def from_entry(entry: Entry) -> Recording:
    source = printable(entry.location)
    return Recording(
        source,
        entry.version,
        entry.size_bytes,
        date_in_path(source) or entry.modified,
        container=None if source == entry.location else entry.location,
        problem=entry.problem,
    )


def locate(cell: str, manifest: str) -> str:
    """The absolute location that a cell means. A relative path starts from the manifest's folder."""
    if not is_local(cell):
        return cell
    path = cell.replace("\\", "/")
    if is_local(manifest):
        # Names on disk are UTF-8 even where cron gives a job the ASCII locale.
        path = os.fsdecode(path.encode())
    if path.startswith(("/", "~/", "file://")):
        return absolute(path)
    scheme, mark, folder = manifest.rpartition("/")[0].rpartition("://")
    return scheme + mark + posixpath.normpath(f"{folder}/{path}")


def find_recordings(locations: Iterable[str], recall: ListShard | None = None) -> Iterator[Recording]:
    """The recording at each location, in order. One that is not there carries its problem.

    `recall` gives an archive's audio files more cheaply than opening it would.
    """
    members = functools.cache(_members)

    def first_try(shard: str) -> dict[str, Recording]:
        return members(shard, recall if recall and is_archive(shard) else list_shard)

    def find(location: str) -> Recording:
        try:
            (shard, inside), name = split_member(location), _spelling(printable(location))
            if inside and (member := first_try(shard).get(name) or members(shard, list_shard).get(name)):
                return member
            return from_entry(_find_either_spelling(location))
        except RecordingError as error:
            return from_entry(Entry(location, problem=error))
        except UsageError as error:
            return from_entry(Entry(location, problem=RecordingError("list", "bad_row", str(error))))

    remaining, size = iter(locations), _FIRST_BATCH
    with ThreadPoolExecutor(LOOKUP_THREADS, thread_name_prefix="look-up") as pool:
        while batch := list(itertools.islice(remaining, size)):
            size = min(8 * size, _LARGEST_BATCH)
            # One member of each shard, so that the shards are listed side by side.
            named = {shard: each for each in batch if (shard := split_member(each)[0]) != each}
            list(pool.map(find, named.values()))
            at_hand = all(is_local(each) or split_member(each)[1] for each in batch)
            yield from map(find, batch) if at_hand else pool.map(find, batch)


def _members(shard: str, list_members: ListShard) -> dict[str, Recording]:
    """By source, as far as the shard can be read."""
    members = {}
    with suppress(RecordingError):
        for member in list_members(find_file(shard)):
            members[_spelling(member.source)] = member
    return members


def _spelling(location: str) -> str:
    return unicodedata.normalize("NFC", location)


def _find_either_spelling(location: str) -> Entry:
    """macOS stores an accent apart from its letter and keyboards join them, and the two look the same."""
    *others, last = dict.fromkeys(
        (location, *(unicodedata.normalize(form, location) for form in ("NFC", "NFD")))
    )
    for spelling in others:
        try:
            return find_file(spelling)
        except RecordingError as error:
            if error.code != "not_found":
                raise
    return find_file(last)
