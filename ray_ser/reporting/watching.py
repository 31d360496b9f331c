"""Which files of a table have changed, so that what is held in memory can follow the OUTPUT."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from ray_ser.storage.filesystem import absolute
from ray_ser.tables.parts import part_files
from ray_ser.tables.reading import open_table
from ray_ser.tables.selection import Selection

PART = pa.field("_part", pa.int32())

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
    versions = {part: entry.version for part, entry in part_files(absolute(output), table).items()}
    stale = sorted(part for part in versions | known if versions.get(part) != known.get(part))

    def rows() -> Iterator[pa.Table]:
        parts = open_table(output, table)
        read = ((part, parts.read(part, selection)) for part in stale) if known else parts.scan(selection)
        for part, found in read:
            if found is not None:
                yield found.append_column(PART, pa.repeat(pa.scalar(part, PART.type), len(found)))

    return Changes(versions, stale, rows())
