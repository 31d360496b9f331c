"""A scored call's turns, as text for a terminal."""

import unicodedata
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ray_ser.errors import UsageError
from ray_ser.records import clock
from ray_ser.tables.forget import spellings
from ray_ser.tables.parts import Parts, Selection
from ray_ser.tables.reading import open_table

_COLUMNS = ["recording_id", "source", "duration_s", "emotion", "escalation"]
_Row = dict[str, Any]


def show_call(location: str, name: str | None = None) -> str:
    """The named recording, or else the one with the highest escalation score. It takes no lock."""
    found = list(_candidates(open_table(location, "recordings"), name))
    if not found:
        raise UsageError(f"{location} has no scored recording" + (f" {name}" if name else ""))
    if name and len(found) > 1:
        raise UsageError(f"{len(found)} recordings are called {name}; give the whole path")
    part, call = max(found, key=lambda pair: pair[1]["escalation"] or 0)

    segments = open_table(location, "segments").read(part, Selection(recordings=[call["recording_id"]]))
    turns = [] if segments is None else segments.sort_by("start_s").to_pylist()
    overall = f"overall {call['emotion']}" if call["emotion"] else "no voice scored"
    lines = [f"{call['source']} ({clock(call['duration_s'])}, {overall})", *map(_turn, turns)]
    return "\n".join(map(_printable, lines))


def _candidates(recordings: Parts, name: str | None) -> Iterator[tuple[int, _Row]]:
    for part, rows in recordings.scan(Selection(_COLUMNS)):
        if name is None:
            rows = rows.sort_by([("escalation", "descending")]).slice(0, 1)
        else:
            wanted = pa.array(spellings(name))
            named = pc.field("source").isin(wanted) | pc.field("recording_id").isin(wanted)
            rows = rows.filter(named | pc.ends_with(pc.field("source"), f"/{min(spellings(name), key=len)}"))
        yield from ((part, row) for row in rows.to_pylist())


def _turn(segment: _Row) -> str:
    who = f"channel {segment['channel']}" if segment["role"] == "unknown" else segment["role"]
    verdict = f"{segment['emotion']:<8} {segment['confidence']:4.0%}" if segment["emotion"] else ""
    sound = f"[{segment['vocal_event'] or 'vocal sound'}]" if segment["kind"] == "vocal" else ""
    return f"{clock(segment['start_s']):>7}  {who:<9}  {verdict:<13}  {segment['text'] or sound}".rstrip()


def _printable(line: str) -> str:
    """A terminal would obey control characters in a file's name or a transcript."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in line)
