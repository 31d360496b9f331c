"""Erase recordings from an OUTPUT."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ray_ser.inputs.recording import printable
from ray_ser.inputs.shards import is_parquet, is_tar
from ray_ser.storage.filesystem import absolute
from ray_ser.tables.output import open_output


@dataclass(frozen=True)
class Forgotten:
    recordings: int
    unknown: list[str]
    """The names that matched no row."""


def spellings(name: str) -> set[str]:
    """What a recording's `source` or `recording_id` may be, if a user calls it `name`."""
    return {printable(name), printable(absolute(name))}


def forget(location: str, names: Sequence[str]) -> Forgotten:
    """Remove every row of the named recordings. A name is a source, a whole shard or a `recording_id`."""
    wanted = pa.array({spelling for name in names for spelling in spellings(name)}, pa.string())
    shards = [name for name in wanted.to_pylist() if is_tar(name) or is_parquet(name)]
    found: set[str] = set()
    by_part: dict[int, list[str]] = {}
    with open_output(location, create=False) as output:
        for table in ("recordings", "errors"):
            for part, rows in output.scan(table, ["recording_id", "source"]):
                named = pc.or_(pc.is_in(rows["source"], wanted), pc.is_in(rows["recording_id"], wanted))
                for shard in shards:
                    members = pc.starts_with(rows["source"], f"{shard}#")
                    if pc.any(members).as_py():
                        named = pc.or_(named, members)
                        found.add(shard)
                for row in rows.filter(named).to_pylist():
                    by_part.setdefault(part, []).append(row["recording_id"])
                    found.update(row.values())
        if by_part:
            output.commit({}, by_part)
    unknown = [name for name in names if not spellings(name) & found]
    return Forgotten(sum(map(len, by_part.values())), unknown)
