"""Everything that the pages share: an OUTPUT, kept up to date, and its labels."""

import functools
import threading
import time

from ray_ser.audio.formats import parse_raw_format
from ray_ser.records import AudioInfo
from ray_ser.reporting.archive import Archive, Calls, records
from ray_ser.reporting.filters import Filters
from ray_ser.reporting.screening import spoken_language
from ray_ser.reporting.turns import COLUMNS
from ray_ser.review.call import NotFound, StoredCall
from ray_ser.review.label_sheet import LabelSheet
from ray_ser.review.queue import Queue
from ray_ser.review.sound import Sound
from ray_ser.storage.filesystem import absolute
from ray_ser.tables.reading import open_table
from ray_ser.tables.selection import Selection

LOOKING_SHARE = 0.1
"""At most this much of the time goes to looking for changes in the OUTPUT..."""
LONGEST_STALE_S = 30.0
"""...unless it would then look less often than this."""

_COLUMNS = [*COLUMNS, "source", "words", "unfamiliar"]
_GONE = "This OUTPUT has no such call. It may have been erased."


class Desk:
    def __init__(
        self, output: str, labels: str | None = None, zone: str = "UTC", raw_format: str | None = None
    ) -> None:
        if raw_format:
            parse_raw_format(raw_format)
        self.output, self.zone, self._raw_format = absolute(output), Filters(zone=zone).zone, raw_format
        self._archive = Archive(self.output)
        self.labels = LabelSheet(self.output, labels)
        self.queue = Queue(self.output)
        self._transcripts, self._segments = self._archive.transcripts, open_table(self.output, "segments")
        self._looking, self._next_look = threading.Lock(), 0.0
        # A browser asks for a call's sound in many requests.
        self._call = functools.lru_cache(8)(self._read_call)
        self._sound = functools.lru_cache(4)(Sound)

    def archive(self) -> Archive:
        with self._looking:
            if (now := time.monotonic()) >= self._next_look:
                if self._archive.refresh():
                    self._call.cache_clear()
                    self._sound.cache_clear()
                    self.queue.forget()
                self._next_look = now + min((time.monotonic() - now) / LOOKING_SHARE, LONGEST_STALE_S)
        return self._archive

    def call(self, recording_id: str, *, afresh: bool = False) -> StoredCall:
        """A recording is reached by its id in the tables, and never by a path from a request."""
        return (self._read_call if afresh else self._call)(self.archive().calls, recording_id)

    def look_for_audio_again(self) -> None:
        """A file that is held open would go on playing after it has been deleted or replaced."""
        self._sound.cache_clear()

    def _read_call(self, calls: Calls, recording_id: str) -> StoredCall:
        found = records(calls.frame[calls.frame["recording_id"] == recording_id])
        if not found:
            raise NotFound(_GONE)
        [row] = found
        # The words and their times are most of the table, and are not held in memory.
        parts = {turn["_part"] for turn in self._transcripts.turns([recording_id])[recording_id]}
        read = (self._segments.read(part, Selection(_COLUMNS, recordings=[recording_id])) for part in parts)
        turns = [turn for rows in read if rows is not None for turn in rows.to_pylist()]
        # Without its turns nothing would be silenced, and they go a moment after a forgotten call's row.
        if row["talk_s"] and not turns:
            raise NotFound(_GONE)
        info = AudioInfo(row["duration_s"], row["channels"], row["sample_rate"], row["codec"], ())
        sound = functools.partial(self._sound, row["source"], info, self._raw_format)
        return StoredCall(row, turns, spoken_language(self.output, row), sound)
