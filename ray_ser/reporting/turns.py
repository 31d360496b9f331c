"""A stored call as people read it: who speaks each turn, and which turns say why the call matters."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

COLUMNS = [
    *("recording_id", "channel", "speaker", "role", "start_s", "end_s", "kind", "vocal_event", "text"),
    *("emotion", "confidence", "dissatisfaction", "signals"),
]
"""Those of `segments` that it takes to show a call."""

PRAISE = "praise"

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Quote:
    reasons: tuple[str, ...]
    turn: Row | None
    """None where the reason is that something was never said."""


def named_turns(call: Row, segments: Sequence[Row]) -> list[Row]:
    """In order, each with its speaker's name in `who`, and `worst` true on the worst moment."""
    ordered = sorted(segments, key=lambda segment: (segment["start_s"], segment["channel"]))
    names, worst = _speaker_names(ordered), _worst_turn(call, ordered)
    return [{**turn, "who": names[_voice(turn)], "worst": turn is worst} for turn in ordered]


def _worst_turn(call: Row, turns: Sequence[Row]) -> Row | None:
    if (moment_s := call["worst_moment_s"]) is None:
        return None
    customers = (turn for turn in turns if turn["role"] != "agent")
    return min(customers, key=lambda turn: abs(turn["start_s"] - moment_s), default=None)


def quotes(call: Row, turns: Sequence[Row]) -> list[Quote]:
    """The weightiest reason first. Reasons that one turn gives share its quote."""
    found: dict[int, Quote] = {}
    for reason in call["reasons"] or ():
        saying = (turn for turn in turns if reason in (turn["signals"] or ()))
        sign = -1 if reason == PRAISE else 1
        turn = max(
            saying, key=lambda t: (t["role"] != "agent", sign * (t["dissatisfaction"] or 0)), default=None
        )
        earlier = found[id(turn)].reasons if id(turn) in found else ()
        found[id(turn)] = Quote((*earlier, reason), turn)
    return list(found.values())


def in_words(name: str) -> str:
    """A reason's, a warning's or a column's name."""
    return name.replace("_", " ")


def file_name(source: str) -> str:
    return " + ".join(file.rpartition("/")[2] for file in source.split(" + "))


def one_line(text: str) -> str:
    """A terminal would obey control characters in a file's name or a transcript."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def _voice(turn: Row) -> tuple[int, int | None, str]:
    """Release 0.2.0 stored no `speaker`: there, a channel is one."""
    return turn["channel"], turn["speaker"], turn["role"]


def _speaker_names(turns: Sequence[Row]) -> dict[tuple[int, int | None, str], str]:
    voices = list(dict.fromkeys(map(_voice, turns)))
    one_a_channel = len(voices) == len({channel for channel, _, _ in voices})
    in_role, seen = Counter(role for _, _, role in voices), Counter[str]()
    names = {}
    for voice in voices:
        channel, _, role = voice
        seen[role] += 1
        if role != "unknown":
            names[voice] = role if in_role[role] == 1 else f"{role} {seen[role]}"
        elif len(voices) == 1:
            names[voice] = "voice"
        else:
            names[voice] = f"channel {channel}" if one_a_channel else f"speaker {seen[role]}"
    return names
