"""A sheet of clips for a person to label, in the form that `train` reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from ray_ser.audio.decode import Decoder
from ray_ser.errors import RaySerError, RecordingError, UsageError
from ray_ser.inputs.decoding import decode_all_stored
from ray_ser.records import Audio, Waveform
from ray_ser.reporting.candidates import choose_segments
from ray_ser.reporting.screening import Screener, spoken_language
from ray_ser.reporting.sheet_format import clip_bytes, clip_path, sheet_bytes, sheet_row
from ray_ser.reporting.turns import Row
from ray_ser.storage.filesystem import exists, join, write_bytes
from ray_ser.tables.labels import SHEET_NAME, register
from ray_ser.tables.reading import open_table
from ray_ser.tables.selection import Selection
from ray_ser.tables.stored_segments import stored_segments

SAME_LENGTH_S = 0.01
CANDIDATES_PER_CLIP = 3
"""Some turn out to be nearly all secret, or to have lost their audio."""

Place = tuple[str, int, float]
"""A segment's recording, channel and start."""


@dataclass(frozen=True)
class Export:
    sheet: str
    rows: int
    unreadable: Mapping[str, str]
    """Why each source that gave no clips failed."""


def export_labels(output: str, out: str, *, count: int = 100, raw_format: str | None = None) -> Export:
    """Write up to `count` clips and their sheet to the folder `out`."""
    sheet = join(out, SHEET_NAME)
    if exists(sheet):
        raise UsageError(f"{sheet} exists and may hold someone's labels; choose another --out")
    chosen = choose_segments(output, CANDIDATES_PER_CLIP * count)
    places: list[Place] = list(zip(chosen["recording_id"], chosen["channel"], chosen["start_s"], strict=True))
    rows: dict[Place, Row] = {}
    with Decoder(raw_format) as decoder:
        cutter, waiting = _Cutter(output, decoder), iter(places)
        while wanted := set(islice(waiting, count - len(rows))):
            for segment, waveform in cutter.clips(wanted):
                if not rows:
                    register(output, out)
                write_bytes(join(out, clip_path(segment)), clip_bytes(waveform))
                rows[_place(segment)] = sheet_row(segment)
    if not rows and cutter.unreadable:
        source, cause = next(iter(cutter.unreadable.items()))
        raise RaySerError(f"none of the chosen recordings gave a clip; {source}: {cause}")
    if not rows:
        raise RaySerError(f"{output} has no scored segment with a voice left once secrets are silenced")
    write_bytes(sheet, sheet_bytes([rows[place] for place in places if place in rows]))
    return Export(sheet, len(rows), cutter.unreadable)


class _Cutter:
    def __init__(self, output: str, decoder: Decoder) -> None:
        self._output, self._decoder, self._screen = output, decoder, Screener()
        self.unreadable: dict[str, str] = {}

    def clips(self, wanted: set[Place]) -> Iterator[tuple[Row, Waveform]]:
        """Each segment's row, with masked text, and its audio. Every source is decoded once."""
        ids = sorted({recording_id for recording_id, _, _ in wanted})
        calls, segments = self._by_source("recordings", ids), self._by_source("segments", ids)
        for source, audio in decode_all_stored(sorted(calls.keys() - self.unreadable), self._decoder):
            try:
                if isinstance(audio, RecordingError):
                    raise audio
                with audio:
                    yield from self._cut(audio, calls[source][0], segments[source], wanted)
            except RecordingError as error:
                self.unreadable[source] = error.message

    def _cut(
        self, audio: Audio, call: Row, rows: Sequence[Row], wanted: set[Place]
    ) -> Iterator[tuple[Row, Waveform]]:
        rows = sorted(rows, key=lambda row: (row["start_s"], row["channel"]))
        _check_unchanged(audio, call, rows)
        screened = self._screen(audio, stored_segments(rows), spoken_language(self._output, call))
        texts = {(segment.channel, segment.start_s): segment.text for segment in screened.masked}
        for row in (row for row in rows if _place(row) in wanted):
            if (waveform := screened.clip(row["channel"], row["start_s"], row["end_s"])) is not None:
                # Whoever stored no text wants none in the sheet either.
                yield {**row, "text": row["text"] and texts.get((row["channel"], row["start_s"]))}, waveform

    def _by_source(self, table: str, ids: Sequence[str]) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = defaultdict(list)
        for _, part in open_table(self._output, table).scan(Selection(recordings=ids)):
            for row in part.to_pylist():
                found[row["source"]].append(row)
        return found


def _place(segment: Row) -> Place:
    return segment["recording_id"], segment["channel"], segment["start_s"]


def _check_unchanged(audio: Audio, call: Row, segments: Sequence[Row]) -> None:
    """In other audio, the same times could hold the agent or a secret."""
    same_length = abs(audio.info.duration_s - call["duration_s"]) <= SAME_LENGTH_S
    if not (
        same_length and {segment["channel"] for segment in segments} <= set(audio.info.distinct_channels)
    ):
        raise RecordingError("read", "changed", "the recording has changed since it was scored")
