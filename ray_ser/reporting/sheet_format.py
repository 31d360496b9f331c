"""The labels sheet and its clips, as `export-labels` and the app write them and `train` reads them."""

import csv
import io
import re
from collections.abc import Sequence

import soundfile

from ray_ser.records import SAMPLE_RATE, Waveform
from ray_ser.reporting.turns import Row
from ray_ser.tables.labels import CLIPS_FOLDER, ID_LENGTH

# No other column may take a name that `train` reads: `start_s` would cut a clip a second time.
_COLUMNS = (
    *("path", "label", "model_guess", "model_confidence", "reason", "model_transcript", "kind", "speaker"),
    *("call", "call_time_s"),
)
# A spreadsheet that splits on semicolons or tabs starts a new cell after one, whatever the quotes say.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@])")


def clip_path(segment: Row) -> str:
    name = f"{segment['recording_id'][:ID_LENGTH]}-{segment['channel']}-{round(segment['start_s'] * 1000)}"
    return f"{CLIPS_FOLDER}/{name}.wav"


def clip_bytes(waveform: Waveform) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, waveform.clip(-1, 1), SAMPLE_RATE, "PCM_16", format="WAV")
    return file.getvalue()


def sheet_row(segment: Row) -> dict[str, object]:
    """For a row of `segments`, with None for a missing value. Its label is blank."""
    voice = segment["channel"] if segment.get("speaker") is None else int(segment["speaker"])
    cells = (
        clip_path(segment),
        "",
        segment["emotion"],
        round(segment["confidence"], 2),
        "unfamiliar" if segment["unfamiliar"] else "uncertain",
        segment["text"] or "",
        segment["kind"],
        f"call-{segment['recording_id'][:ID_LENGTH]}-{voice}",
        segment["source"],
        round(segment["start_s"], 1),
    )
    return dict(zip(_COLUMNS, cells, strict=True))


def sheet_bytes(rows: Sequence[Row]) -> bytes:
    columns = list(dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)]))
    return csv_bytes([columns, *([row.get(name, "") for name in columns] for row in rows)])


def csv_bytes(rows: Sequence[Sequence[object]]) -> bytes:
    """A file in which a spreadsheet takes no text for a formula."""
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
        [_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    # Without the byte order mark, Excel misreads accents.
    return file.getvalue().encode("utf-8-sig")
