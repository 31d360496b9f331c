"""What an OUTPUT holds already: one entry for each row of `recordings` and `errors`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ray_ser.tables.output import Output

_COLUMNS = ["recording_id", "fingerprint", "settings_id"]


class Ledger:
    """Arrays sorted by id. They take some 70 bytes a recording, a fifth of what a dict would."""

    def __init__(self, output: Output) -> None:
        found = [
            _entries(rows, part)
            for table, columns in (("recordings", _COLUMNS), ("errors", [*_COLUMNS, "retryable"]))
            for part, rows in output.scan(table, columns)
        ]
        # An entry that matches nothing ends the arrays, so that every search lands on one.
        end = (
            np.array([b"~"]),
            np.array([b""]),
            np.array([b""]),
            np.zeros(1, np.int32),
            *np.zeros((2, 1), bool),
        )
        arrays = [np.concatenate(column) for column in zip(*found, end, strict=True)]
        order = np.argsort(arrays[0])
        self.ids, self.fingerprints, self.settings_ids, self.parts, self.failed, self.retryable = (
            array[order] for array in arrays
        )

    @property
    def scored(self) -> int:
        return int((~self.failed).sum()) - 1

    def find(self, ids: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Each id's place in the arrays, and whether it is really there."""
        wanted = np.array(ids, dtype="S")
        places = np.searchsorted(self.ids, wanted)
        return places, self.ids[places] == wanted

    def by_part(self, ids: Sequence[str]) -> dict[int, list[str]]:
        """Those of the ids that the OUTPUT held, under the number of the part that held them."""
        places, known = self.find(ids)
        parts = defaultdict(list)
        for place in places[known]:
            parts[int(self.parts[place])].append(self.ids[place].decode())
        return parts


def _entries(rows: pa.Table, part: int) -> tuple[NDArray, ...]:
    failed = "retryable" in rows.column_names
    return (
        *(np.array(rows[name].to_pylist(), dtype="S") for name in _COLUMNS),
        np.full(len(rows), part, np.int32),
        np.full(len(rows), failed),
        np.array(rows["retryable"].to_pylist(), bool) if failed else np.zeros(len(rows), bool),
    )
