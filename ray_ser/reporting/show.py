"""A scored call's reasons and turns, as text for a terminal."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ray_ser.errors import UsageError
from ray_ser.records import clock
from ray_ser.reporting.turns import COLUMNS, Row, in_words, named_turns, one_line, quotes
from ray_ser.tables.forget import spellings
from ray_ser.tables.parts import Parts
from ray_ser.tables.reading import open_table
from ray_ser.tables.selection import Selection

_COLUMNS = [
    "recording_id",
    "source",
    "duration_s",
    "emotion",
    "escalation",
    "worst_moment_s",
    "reasons",
    "warnings",
]


def show_call(location: str, name: str | None = None) -> str:
    """The named recording, or else the one with the highest escalation score. It takes no lock."""
    found = list(_candidates(open_table(location, "recordings"), name))
    if not found:
        raise UsageError(f"{location} has no scored recording" + (f" {name}" if name else ""))
    if name and len(found) > 1:
        raise UsageError(f"{len(found)} recordings are called {name}; give the whole path")
    part, call = max(found, key=lambda pair: pair[1]["escalation"] or 0)

    segments = open_table(location, "segments").read(
        part, Selection(COLUMNS, recordings=[call["recording_id"]])
    )
    turns = named_turns(call, [] if segments is None else segments.to_pylist())
    return "\n".join(map(one_line, [_heading(call), *_reasons(call, turns), *map(_turn, turns)]))


def _candidates(recordings: Parts, name: str | None) -> Iterator[tuple[int, Row]]:
    for part, rows in recordings.scan(Selection(_COLUMNS)):
        if name is None:
            rows = rows.sort_by([("escalation", "descending")]).slice(0, 1)
        else:
            wanted = pa.array(spellings(name))
            named = pc.field("source").isin(wanted) | pc.field("recording_id").isin(wanted)
            rows = rows.filter(named | pc.ends_with(pc.field("source"), f"/{min(spellings(name), key=len)}"))
        yield from ((part, row) for row in rows.to_pylist())


def _heading(call: Row) -> str:
    facts = [
        clock(call["duration_s"]),
        f"overall {call['emotion']}" if call["emotion"] else "no voice scored",
    ]
    if call["escalation"] is not None:
        facts.append(f"escalation {call['escalation']:.2f}")
    facts += (f"warning: {in_words(warning)}" for warning in call["warnings"] or ())
    return f"{call['source']} ({', '.join(facts)})"


def _reasons(call: Row, turns: Sequence[Row]) -> Iterator[str]:
    found = quotes(call, turns)
    for quote in found:
        line = "  " + ", ".join(map(in_words, quote.reasons))
        if turn := quote.turn:
            line += f" at {clock(turn['start_s'])}" + (f': "{turn["text"]}"' if turn["text"] else "")
        yield line
    if found:
        yield ""


def _turn(turn: Row) -> str:
    verdict = f"{turn['emotion']:<8} {turn['confidence']:4.0%}" if turn["emotion"] else ""
    sound = f"[{turn['vocal_event'] or 'vocal sound'}]" if turn["kind"] == "vocal" else ""
    return f"{clock(turn['start_s']):>7}  {turn['who']:<9}  {verdict:<13}  {turn['text'] or sound}".rstrip()
