"""A set of recording ids in 16 bytes for each, an eighth of what Python's own takes."""

import numpy as np

_RECENT = 50_000


class IdSet:
    def __init__(self) -> None:
        self._recent: set[str] = set()
        self._sorted = np.empty(0, "S16")

    def add(self, id_: str) -> None:
        self._recent.add(id_)
        if len(self._recent) >= _RECENT:
            new = np.sort(np.array(list(map(bytes.fromhex, self._recent)), "S16"))
            self._sorted = np.insert(self._sorted, self._sorted.searchsorted(new), new)
            self._recent.clear()

    def __contains__(self, id_: str) -> bool:
        if id_ in self._recent or not len(self._sorted):
            return id_ in self._recent
        key = np.array([bytes.fromhex(id_)], "S16")
        [place] = self._sorted.searchsorted(key)
        return bool(place < len(self._sorted) and self._sorted[place] == key[0])
