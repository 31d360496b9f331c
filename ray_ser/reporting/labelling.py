"""A sheet of clips for a person to label, in the form that `train` reads."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import soundfile

from ray_ser.audio.decode import Decoder
from ray_ser.errors import RaySerError, RecordingError, UsageError
from ray_ser.inputs.decoding import decode_recordings
from ray_ser.inputs.references import find_recordings
from ray_ser.records import SAMPLE_RATE, Audio
from ray_ser.reporting.candidates import choose_segments
from ray_ser.storage.filesystem import exists, join, write_bytes
from ray_ser.tables.reading import read_table

SHEET_NAME = "labels.csv"
SAME_LENGTH_S = 0.01

# A spreadsheet that splits on semicolons or tabs starts a new cell after one, whatever the quotes say.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@])")


@dataclass(frozen=True)
class Export:
    sheet: str
    rows: int
    unscreened: int
    """Clips that had no transcript in which to look for secrets."""
    unreadable: Mapping[str, str]
    """Why each source that gave no clips failed."""


def export_labels(output: str, out: str, *, count: int = 100, raw_format: str | None = None) -> Export:
    """Write up to `count` clips and their sheet to the folder `out`."""
    sheet = join(out, SHEET_NAME)
    if exists(sheet):
        raise UsageError(f"{sheet} exists and may hold someone's labels; choose another --out")
    chosen = choose_segments(output, count)
    if chosen.empty:
        raise RaySerError(f"{output} has no scored segment that is clear of masked words")
    chosen["path"] = [_clip_path(segment) for segment in chosen.itertuples()]
    unreadable = dict(_write_clips(output, out, chosen, raw_format))
    rows = chosen[~chosen["source"].isin(unreadable)]
    if rows.empty:
        source, cause = next(iter(unreadable.items()))
        raise RaySerError(f"none of the chosen recordings can be read; {source}: {cause}")
    write_bytes(sheet, _sheet(rows))
    return Export(sheet, len(rows), int(rows["text"].isna().sum()), unreadable)


def _clip_path(segment: Any) -> str:
    return f"clips/{segment.recording_id[:16]}-{segment.channel}-{round(segment.start_s * 1000)}.wav"


def _write_clips(
    output: str, out: str, chosen: pd.DataFrame, raw_format: str | None
) -> Iterator[tuple[str, str]]:
    """Decode each source once. Yields those that fail, with the cause."""
    ids = chosen["recording_id"].unique().tolist()
    calls = read_table(output, "recordings", ["source", "duration_s"], recordings=ids)
    durations = dict(zip(calls["source"], calls["duration_s"], strict=True))
    by_source = {source: segments for source, segments in chosen.groupby("source")}  # noqa: C416
    sources = dict(zip(find_recordings(by_source), by_source, strict=True))
    with Decoder(raw_format) as decoder:
        for recording, audio in decode_recordings(list(sources), decoder):
            source = sources[recording]
            try:
                if isinstance(audio, RecordingError):
                    raise audio
                with audio:
                    _check_unchanged(audio, durations.get(source), by_source[source])
                    for segment in by_source[source].itertuples():
                        write_bytes(join(out, segment.path), _clip(audio, segment))
            except RecordingError as error:
                yield source, error.message


def _check_unchanged(audio: Audio, duration_s: float | None, segments: pd.DataFrame) -> None:
    """In other audio, the same times could hold the agent or a secret."""
    same_length = duration_s is None or abs(audio.info.duration_s - duration_s) <= SAME_LENGTH_S
    if not (same_length and segments["channel"].isin(audio.info.distinct_channels).all()):
        raise RecordingError("read", "changed", "the recording has changed since it was scored")


def _clip(audio: Audio, segment: Any) -> bytes:
    start, stop = (round(seconds * SAMPLE_RATE) for seconds in (segment.start_s, segment.end_s))
    file = io.BytesIO()
    soundfile.write(
        file, audio.read(segment.channel, start, stop).clip(-1, 1), SAMPLE_RATE, "PCM_16", format="WAV"
    )
    return file.getvalue()


def _sheet(rows: pd.DataFrame) -> bytes:
    # No other column may take a name that `train` reads: `start_s` would cut the clip a second time.
    sheet = pd.DataFrame(
        {
            "path": rows["path"],
            "label": "",
            "model_guess": rows["emotion"],
            "model_confidence": rows["confidence"].round(2),
            "reason": rows["unfamiliar"].map({True: "unfamiliar", False: "uncertain"}),
            "model_transcript": rows["text"],
            "kind": rows["kind"],
            "speaker": "call-" + rows["recording_id"].str[:16] + "-" + rows["channel"].astype(str),
            "call": rows["source"],
            "call_time_s": rows["start_s"].round(1),
        }
    )
    sheet = sheet.replace(_FORMULA, r"\1'", regex=True)
    # Without the byte order mark, Excel misreads accents.
    return sheet.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")
