"""Bring stored calls up to date without their audio: apply changed rules, and mask or drop old text."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from ray_ser.batch.isolation import attempt
from ray_ser.batch.settings_change import Settings, revised_id
from ray_ser.conversation.reasons import Explainer
from ray_ser.errors import RecordingError
from ray_ser.redaction import can_mask, redact
from ray_ser.rules import Rules
from ray_ser.tables.rows import segment_row
from ray_ser.tables.stored_segments import stored_segments

Row = dict[str, Any]

LEAVES_TOO_MUCH = {"full": (), "redacted": ("full", ""), "none": ("full", "redacted", "")}
"""By --transcripts, the values of `stored_text` to revise. 0.2.0 stored none, and it masked less."""


@dataclass
class Revised:
    calls: list[Row] = field(default_factory=list)
    segments: list[pa.Table] = field(default_factory=list)
    failures: list[tuple[str, RecordingError]] = field(default_factory=list)
    """Each with its `source`. These calls stay as they are."""
    changed: Counter[str] = field(default_factory=Counter)
    """Calls, by column of `segments`."""


@dataclass(frozen=True)
class Reviser:
    """For some calls of one part. It reads and writes no storage, so any worker can run it."""

    settings: Settings
    part: int
    calls: list[Row]
    segments: pa.Table
    released_languages: Mapping[str, str]
    """By `settings_id`, for the calls that 0.2.0 scored, which have neither a language nor `roles_from`."""

    def __call__(self) -> Revised:
        revised, segments = Revised(), ByCall(self.segments)
        for call in self.calls:
            result = attempt(functools.partial(self._revise, call, segments.of(call)))
            if isinstance(result, RecordingError):
                revised.failures.append((call["source"], result))
            else:
                revised.calls.append(result[0])
                revised.segments.append(result[1])
                revised.changed.update(result[2])
        if revised.segments:
            revised.segments = [pa.concat_tables(revised.segments).combine_chunks()]
        return revised

    def _is_exposed(self, call: Row) -> bool:
        too_much = (call["stored_text"] or "") in LEAVES_TOO_MUCH[self.settings.transcripts]
        return too_much and call["settings_id"] not in self.settings.accepted

    def _is_outdated(self, call: Row) -> bool:
        return (call["rules_id"] or "") != self.settings.rules.digest and call["stored_text"] != "none"

    def _revise(self, stored: Row, table: pa.Table) -> tuple[Row, pa.Table, list[str]]:
        call, rows, transcripts = dict(stored), table.to_pylist(), self.settings.transcripts
        segments = stored_segments(rows)
        language = call["language"] if call["roles_from"] else self.released_languages[call["settings_id"]]
        changed: list[str] = []
        # Rules come first, while there is most text.
        if self._is_outdated(call) and any(segment.words is not None for segment in segments):
            segments, reasons = _explainer(self.settings.rules)(segments, language)
            call |= {"reasons": list(reasons), "rules_id": self.settings.rules.digest or None}
            changed += ["signals"]
        if self._is_exposed(call):
            if transcripts == "none":
                segments = [replace(segment, words=None) for segment in segments]
            else:
                segments = redact(segments, language)
                if not can_mask(language):
                    call["warnings"] = list(
                        dict.fromkeys([*(call["warnings"] or ()), "language_unsupported"])
                    )
            call |= {"stored_text": transcripts, "settings_id": revised_id(call["settings_id"], transcripts)}
            changed += ["text", "words"]
        if all(segment.words is None for segment in segments):
            call["stored_text"] = "none"
        for row, new in zip(rows, map(segment_row, segments), strict=True):
            row.update({name: new[name] for name in changed})
        return call, pa.Table.from_pylist(rows, table.schema), changed


class ByCall:
    def __init__(self, segments: pa.Table) -> None:
        # `take` would join the chunks anew each time.
        self._segments = segments.combine_chunks()
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, id_ in enumerate(segments["recording_id"].to_pylist()):
            self._places[id_].append(place)

    def of(self, *calls: Row) -> pa.Table:
        """A copy of their segments. A pickled slice would take along all that it was cut from."""
        places = [place for call in calls for place in self._places[call["recording_id"]]]
        return self._segments.take(pa.array(places, pa.int64()))


@functools.lru_cache(1)
def _explainer(rules: Rules) -> Explainer:
    return Explainer(rules)
