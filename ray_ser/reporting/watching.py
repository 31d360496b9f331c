"""Which files of a table have changed, so that what is held in memory can follow the OUTPUT."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from ray_ser.storage.entries import walk
from ray_ser.storage.filesystem import absolute, join
from ray_ser.tables.parts import Selection
from ray_ser.tables.reading import open_table

PART = pa.field("_part", pa.int32())
_PART_NAME = re.compile(r"/part-(\d{8})\.parquet$")

Versions = dict[int, str]
"""By part number."""


@dataclass(frozen=True)
class Changes:
    versions: Versions
    stale: list[int]
    """The parts that are new, rewritten or gone."""
    rows: Iterator[pa.Table]
    """What those parts hold now, with each row's part number in `_part`."""


def changes(output: str, table: str, selection: Selection, known: Versions) -> Changes:
    # The listing comes before the reading: a file that is swapped between the two is read once more.
    entries = walk(join(absolute(output), table))
    versions = {
        int(match[1]): each.version for each in entries if (match := _PART_NAME.search(each.location))
    }
    stale = sorted(part for part in versions | known if versions.get(part) != known.get(part))

    def rows() -> Iterator[pa.Table]:
        parts = open_table(output, table)
        read = ((part, parts.read(part, selection)) for part in stale) if known else parts.scan(selection)
        for part, found in read:
            if found is not None:
                yield found.append_column(PART, pa.repeat(pa.scalar(part, PART.type), len(found)))

    return Changes(versions, stale, rows())
