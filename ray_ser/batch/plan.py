"""Decide which of the listed recordings need scoring."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from ray_ser.batch.backlog import Backlog
from ray_ser.batch.id_set import IdSet
from ray_ser.batch.settings_change import Settings
from ray_ser.batch.task import Task, fingerprint
from ray_ser.inputs.pairs import join_sides, joined
from ray_ser.inputs.recording import Recording, recording_id
from ray_ser.tables.ledger import Ledger

_CHUNK_RECORDINGS = 5_000
_CHUNK_S = 2.0


class Plan:
    """The tasks of a run, and counts of the recordings that it leaves alone."""

    def __init__(self, ledger: Ledger, settings: Settings, raw_format: str | None = None) -> None:
        self.backlog = Backlog()
        self.tasks = 0
        self.already_scored = 0
        self.already_failed = 0
        self._ledger = ledger
        self._raw_format = raw_format
        self._settled = settings.accept(ledger) & ~ledger.retryable
        self._listed = np.zeros(len(ledger.ids), bool)
        self._twins: list[int] = []
        self._new = IdSet()
        self._through_links: set[str] = set()
        self._renamed: set[str] = set()
        self._containers: set[str] = set()

    def add(self, recordings: Iterable[Recording]) -> None:
        """Compare all of a run's listing with the ledger, and end the backlog, with the failure if any.

        A recording that is listed twice, by any name, counts once.
        """
        try:
            with closing(Backlog()) as doubtful:
                for chunk in _chunks(recordings):
                    tasks = list(self._select(chunk))
                    self.tasks += len(tasks)
                    # What comes later in the listing can change these.
                    doubtful.put([task for task in tasks if task.link_target or task.absorbs])
                    self.backlog.put([task for task in tasks if not (task.link_target or task.absorbs)])
                for tasks in _chunks(self._resolved(doubtful)):
                    self.backlog.put(tasks)
        except BaseException as failure:
            self.backlog.end(failure)
            raise
        self.backlog.end()

    def _resolved(self, tasks: Iterable[Task]) -> Iterator[Task]:
        for task in tasks:
            if task.link_target is None or recording_id(task.link_target) not in self._renamed:
                # A file that is also listed in its own right keeps its rows.
                yield replace(task, absorbs=tuple(p for p in task.absorbs if not self._listed[p]))

    def needless(self) -> list[int]:
        """The ledger's places for second copies of rows, and for shards and folders that now open."""
        above = set()
        for location in self._containers:
            while location and location not in above:
                above.add(location)
                location = location.rpartition("/")[0]
        places, known = self._ledger.find([recording_id(location) for location in above])
        return [*self._twins, *places[known & self._ledger.failed[places] & ~self._listed[places]]]

    def close(self) -> None:
        self.backlog.close()

    def _select(self, chunk: list[Recording]) -> Iterator[Task]:
        ledger = self._ledger
        files = (file for recording in chunk for file in recording.files)
        self._containers.update(f.location if f.member else f.source.rpartition("/")[0] for f in files)
        chunk = [self._as_stored(recording) if recording.sides else recording for recording in chunk]
        names = [ledger.real_names(recording.source) for recording in chunk]
        ids = list(map(recording_id, names))
        places, known = (array.tolist() for array in ledger.find(ids))
        for recording, name, id_, place, is_known in zip(chunk, names, ids, places, known, strict=True):
            held = [place] * is_known + ledger.links[id_]
            if name != recording.source:
                recording = self._through_link(recording, name, held)
            if id_ in self._new or any(self._listed[place] for place in held):
                # A file's own name outlasts a link's, so it takes over a task that a link has brought.
                if id_ not in self._through_links or name != recording.source or recording.audio_version:
                    continue
                self._through_links.remove(id_)
                self._renamed.add(id_)
                self.tasks -= 1
            for place in held:
                self._listed[place] = True
            if not held:
                self._new.add(id_)
            if task := self._task(recording, name, id_, held):
                if task.link_target and not recording.audio_version:
                    self._through_links.add(id_)
                yield task

    def _as_stored(self, pair: Recording) -> Recording:
        """Files that only their names join keep the order that a manifest gave them."""
        if not _is_joined_by_name(pair):
            return pair
        swapped = joined(*reversed(pair.sides))
        id_ = recording_id(self._ledger.real_names(swapped.source))
        return swapped if self._ledger.find([id_])[1][0] or self._ledger.links[id_] else pair

    def _through_link(self, recording: Recording, name: str, held: list[int]) -> Recording:
        """If a row has the link's name but belongs to another file, this file goes by its real name."""
        [place], [is_known] = self._ledger.find([recording.recording_id])
        if not is_known or place in held:
            return recording
        if not held and self._is_same(recording, place):
            held.append(int(place))
            return recording
        return replace(recording, source=name, container=recording.location)

    def _task(self, recording: Recording, name: str, id_: str, held: list[int]) -> Task | None:
        ledger = self._ledger
        scored = [place for place in held if not ledger.failed[place]]
        same = [place for place in scored or held if self._is_same(recording, place)]
        # Twins that differ are merged by scoring the recording again.
        settled = [place for place in same if self._settled[place]] if len(same) >= len(scored) else []
        is_side = not scored and self._is_in_joined_call(recording, id_)
        if settled and len(held) > 1:
            self._twins += [place for place in held if place != settled[0]]
        if is_side or (scored and (settled or self._is_out_of_reach(recording, scored))):
            self.already_scored += 1
            return None
        if settled:
            self.already_failed += 1
            return None
        audio = recording.audio_version
        return Task(
            recording,
            fingerprint(recording, self._raw_format),
            failed_before=bool(same) and not scored,
            audio_fingerprint=fingerprint(recording, self._raw_format, audio) if audio else None,
            link_target=None if name == recording.source else name,
            held=tuple(held),
            has_scores=bool(scored),
            absorbs=tuple(self._rows_of(recording.replaces) - set(held)) if recording.replaces else (),
        )

    def _is_in_joined_call(self, recording: Recording, id_: str) -> bool:
        """Neither one side alone nor a guess from names takes the place of a call that was scored whole."""
        ledger, ids = self._ledger, [id_]
        if recording.sides and _is_joined_by_name(recording):
            ids = [recording_id(ledger.real_names(side.source)) for side in recording.sides]
        return any(not ledger.failed[place] for each in ids for place in ledger.sides[each])

    def _is_same(self, recording: Recording, place: int) -> bool:
        """A listing that says less than an earlier manifest did has changed nothing."""
        current = fingerprint(recording, self._raw_format).encode()
        stored = self._ledger.fingerprints[place], self._ledger.audio_fingerprints[place]
        return stored[0].startswith(current) or stored[1].startswith(current)

    def _is_out_of_reach(self, recording: Recording, scored: Sequence[int]) -> bool:
        """Audio that is gone, as after a retention limit, is no failure. Nor is any that need not be read."""
        problem = recording.problem
        if problem is None or not problem.retryable:
            return False
        return problem.code == "not_found" or any(self._settled[place] for place in scored)

    def _rows_of(self, sources: Sequence[str]) -> set[int]:
        ledger = self._ledger
        ids = [recording_id(ledger.real_names(source)) for source in sources]
        places, known = ledger.find(ids)
        others = (place for id_ in ids for place in ledger.links[id_] + ledger.sides[id_])
        return {*places[known].tolist(), *others}


def _is_joined_by_name(pair: Recording) -> bool:
    by_name = [found.source for found in join_sides(pair.sides, is_sorted=False)]
    return pair.audio_version is None and by_name == [pair.source]


def _chunks[T](items: Iterable[T]) -> Iterator[list[T]]:
    """Shorter ones if the items come slowly."""
    chunk, began = [], time.monotonic()
    for item in items:
        chunk.append(item)
        if len(chunk) >= _CHUNK_RECORDINGS or time.monotonic() - began > _CHUNK_S:
            yield chunk
            chunk, began = [], time.monotonic()
    if chunk:
        yield chunk
