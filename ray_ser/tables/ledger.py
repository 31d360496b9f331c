"""What an OUTPUT holds already: one entry for each row of `recordings` and `errors`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ray_ser.inputs.links import RealNames
from ray_ser.inputs.pairs import JOINER, files_of
from ray_ser.inputs.recording import recording_id, without_password
from ray_ser.tables.output import Output

_SHARED = ["recording_id", "fingerprint", "settings_id"]
_OF_SCORES = ["audio_fingerprint", "rules_id", "stored_text"]


class Ledger:
    """Arrays sorted by id. They take under 120 bytes a recording, a fraction of what a dict would."""

    def __init__(self, output: Output) -> None:
        self.real_names = RealNames()
        self.parts_with_passwords: set[int] = set()
        found, links, sides = [_END], [], []
        for table, own in (("recordings", _OF_SCORES), ("errors", ["retryable"])):
            for part, rows in output.scan(table, [*_SHARED, "source", "link_target", *own]):
                found.append(_entries(rows, part))
                linked, joined = self._other_names(rows, part)
                links.append(linked)
                sides.append(joined)
        order = np.argsort(np.concatenate([entries[0] for entries in found]))
        arrays = (np.concatenate(column)[order] for column in zip(*found, strict=True))
        self.ids, self.fingerprints, self.settings_ids, self.audio_fingerprints, *arrays_left = arrays
        self.rules_ids, self.stored_text, self.parts, self.failed, self.retryable = arrays_left
        self.links = _Index(self.ids, links)
        """From a file's real name to the rows that name it through a link."""
        self.sides = _Index(self.ids, sides)
        """From a file's real name to the rows of calls that were joined from it and another."""

    @property
    def scored(self) -> int:
        return int((~self.failed).sum())

    def find(self, ids: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Each id's place in the arrays, and whether it is really there."""
        wanted = np.array(ids, dtype="S")
        places = np.searchsorted(self.ids, wanted)
        return places, self.ids[places] == wanted

    def by_part(self, places: Iterable[int]) -> dict[int, list[str]]:
        """The ids at these places, under the number of the part that holds them."""
        parts = defaultdict(list)
        for place in places:
            parts[int(self.parts[place])].append(self.ids[place].decode())
        return parts

    def _other_names(self, rows: pa.Table, part: int) -> tuple[NDArray, NDArray]:
        """Pairs of another name's id and the row's own: for links, and for the sides of joined calls."""
        links, sides = [], []
        columns = (rows[name].to_pylist() for name in ("recording_id", "source", "link_target"))
        for own, source, target in zip(*columns, strict=True):
            if without_password(source) != source:
                self.parts_with_passwords.add(part)
            real = self.real_names.of_scored(source, target)
            # The id of a URL with a user's name may come from its password too.
            if (real != source or "@" in source) and recording_id(real) != own:
                links.append((recording_id(real), own))
            if JOINER in real and len(files := files_of(real)) == 2:
                sides += [(recording_id(file), own) for file in files]
        return np.array(links, dtype="S").reshape(-1, 2), np.array(sides, dtype="S").reshape(-1, 2)


class _Index:
    def __init__(self, ids: NDArray, pairs: Sequence[NDArray]) -> None:
        names, own = np.concatenate([np.empty((0, 2), "S1"), *pairs]).T
        order = np.argsort(names)
        self._names, self._places = names[order], np.searchsorted(ids, own[order])

    def __getitem__(self, id_: str) -> list[int]:
        """Places in the ledger."""
        if not len(self._names):
            return []
        name = id_.encode()
        return self._places[self._names.searchsorted(name) : self._names.searchsorted(name, "right")].tolist()


def _entries(rows: pa.Table, part: int) -> tuple[NDArray, ...]:
    def text(name: str, dtype: str = "S") -> NDArray:
        there = name in rows.column_names
        return np.array(rows[name].fill_null("").to_pylist() if there else [""] * len(rows), dtype)

    failed = "retryable" in rows.column_names
    return (
        *map(text, (*_SHARED, "audio_fingerprint", "rules_id")),
        text("stored_text", "S8"),
        np.full(len(rows), part, np.int32),
        np.full(len(rows), failed),
        np.array(rows["retryable"].to_pylist(), bool) if failed else np.zeros(len(rows), bool),
    )


# An entry that matches nothing ends the arrays, so that every search lands on one.
_END = _entries(pa.table({"recording_id": ["~"], "retryable": [False]}), 0)
