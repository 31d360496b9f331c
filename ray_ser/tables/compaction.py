"""Merge the small parts that 0.2.0 or `--no-compact` left.

It is a command of its own, because while it runs a reader can meet a row twice or miss it.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ray_ser.tables.open_part import OpenPart
from ray_ser.tables.output import TABLES, Output, open_output
from ray_ser.tables.parts import SCHEMA_PART, part_files

MERGED_BYTES = 16 * 2**20
"""Of files, in all tables. A part that has this much is left alone."""
MOST_SOURCES = 500


@dataclass(frozen=True)
class Compacted:
    parts_before: int
    parts_after: int


def compact(location: str) -> Compacted:
    with open_output(location, create=False) as output:
        before = sizes = _sizes(output)
        # Tiny files are mostly footer, so what they merge into can be small again.
        while groups := [
            group for group in _groups(sizes, OpenPart.of(output.lease.state)) if len(group) > 1
        ]:
            for group in groups:
                output.merge(group)
            sizes = _sizes(output)
    return Compacted(len(before), len(sizes))


def _sizes(output: Output) -> Counter[int]:
    sizes: Counter[int] = Counter()
    for table in TABLES:
        for number, entry in part_files(output.location, table).items():
            sizes[number] += entry.size_bytes
    del sizes[SCHEMA_PART]
    return sizes


def _groups(sizes: Mapping[int, int], open_part: OpenPart) -> Iterator[list[int]]:
    group: list[int] = []
    for number in sorted(sizes.keys() - {open_part.number}):
        if sizes[number] < MERGED_BYTES:
            group.append(number)
        if len(group) >= MOST_SOURCES or sum(map(sizes.__getitem__, group)) >= MERGED_BYTES:
            yield group
            group = []
    yield group
