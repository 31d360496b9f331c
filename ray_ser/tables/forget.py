"""Erase recordings from an OUTPUT."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ray_ser.inputs.links import RealNames
from ray_ser.inputs.pairs import files_of
from ray_ser.inputs.recording import printable, recording_id
from ray_ser.inputs.shard_index import ShardIndex
from ray_ser.inputs.shards import is_shard, split_member
from ray_ser.storage.filesystem import absolute
from ray_ser.tables.labels import Erased, erase_labels
from ray_ser.tables.output import Output, open_output, output_files

_ID = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class Forgotten:
    recordings: int
    unknown: list[str]
    """The names that matched no row."""
    labels: Erased


def spellings(name: str) -> set[str]:
    """What a recording's `source` or `recording_id` may be, if a user calls it `name`."""
    return {printable(name), printable(absolute(name))}


def forget(location: str, names: Sequence[str]) -> Forgotten:
    """Remove every row and label of the named recordings, also where a link gave them another name.

    A name is a source, one of a joined call's files, a whole shard or a `recording_id`.
    """
    real_names = RealNames()
    meant = {name: {*spellings(name), *map(real_names, spellings(name))} for name in names}
    wanted = set().union(*meant.values())
    found: set[str] = set()
    aliases = set(wanted)
    by_part: dict[int, list[str]] = defaultdict(list)
    with open_output(location, create=False) as output:
        if any(map(_ID.fullmatch, names)):
            # A twin has another id, but the same real name.
            wanted |= {real for _, id_, real, _ in _rows(output, real_names) if id_ in wanted}
        for part, id_, _, own_names in _rows(output, real_names):
            if matched := wanted & own_names:
                by_part[part].append(id_)
                found |= matched
                aliases |= own_names
        ids = [id_ for some in by_part.values() for id_ in some]
        # Labels go first. Without the rows, a second try could not find them.
        # Those made before a call was joined, or its twin dropped, are under the id of another of its names.
        labels = erase_labels(location, {*ids, *map(recording_id, aliases)}) if ids else Erased(0, [])
        shards = {split_member(file)[0] for name in aliases for file in files_of(name)}
        ShardIndex(output_files(location)).erase(filter(is_shard, shards))
        output.commit({}, by_part)
    return Forgotten(len(ids), [name for name in names if not meant[name] & found], labels)


def _rows(output: Output, real_names: RealNames) -> Iterator[tuple[int, str, str, set[str]]]:
    """Each recording's part, id and real name, and all that it answers to."""
    for table in ("recordings", "errors"):
        for part, rows in output.scan(table, ["recording_id", "source", "link_target"]):
            for row in rows.to_pylist():
                real = real_names.of_scored(row["source"], row["link_target"])
                whole = {row["source"], real, row["link_target"] or real}
                files = {file for name in whole for file in files_of(name)}
                shards = {split_member(file)[0] for file in files}
                yield part, row["recording_id"], real, {row["recording_id"], *whole, *files, *shards}
