"""What a noted change does to the parts. Each function is safe to repeat, also after losing the lease."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from ray_ser.tables.journal import Replacement
from ray_ser.tables.parts import SCHEMA_PART, Parts
from ray_ser.tables.selection import Selection, split

Tables = Mapping[str, Parts]

_THREADS = 8


def ids_in(*tables: pa.Table) -> set[str]:
    return {id_ for rows in tables for id_ in rows["recording_id"].unique().to_pylist()}


def carry_out(tables: Tables, change: Replacement) -> None:
    arriving = ids_in(*change.rows.values())
    gaining = [part for part, ids in change.remove.items() if arriving.intersection(ids)]

    def in_part(part: int) -> None:
        def swap(table: str, step: int, ids: Sequence[str]) -> None:
            rows = change.rows.get(table)
            own = None if rows is None else split(rows, ids)[0]
            if ids:
                tables[table].replace(part, (change.commit, step), ids, own)

        # In this order, a row in `recordings` always has segments.
        ids = change.remove[part]
        swap("segments", 1, [id_ for id_ in ids if id_ in arriving])
        swap("recordings", 1, ids)
        swap("errors", 1, ids)
        swap("segments", 2, [id_ for id_ in ids if id_ not in arriving])

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(in_part, gaining))
        list(pool.map(in_part, change.remove.keys() - gaining))


def drop_stray_segments(tables: Tables, part: int, commit: int) -> None:
    def ids(table: str) -> set[str]:
        rows = tables[table].read(part, Selection(["recording_id"]))
        return set() if rows is None else ids_in(rows)

    tables["segments"].replace(part, (commit, 1), list(ids("segments") - ids("recordings")))


def merge(tables: Tables, sources: Sequence[int], number: int) -> None:
    """Copy parts into a new one, and then empty them.

    None is touched before the new part is in every table. So if a table lacks it, its sources are whole.
    """
    remove: dict[int, set[str]] = {source: set() for source in sources}
    with ThreadPoolExecutor(_THREADS) as pool:
        for parts in tables.values():
            read = zip(
                (SCHEMA_PART, *sources), pool.map(parts.as_stored, (SCHEMA_PART, *sources)), strict=True
            )
            found = {part: rows for part, rows in read if rows is not None}
            merged = pa.concat_tables(found.values(), promote_options="permissive")
            parts.create(number, merged.replace_schema_metadata())
            for part in found.keys() & remove.keys():
                remove[part] |= ids_in(found[part])
    carry_out(tables, Replacement(number, {part: list(ids) for part, ids in remove.items()}, {}))
