"""Bring stored calls up to date without their audio: apply changed rules, and mask or drop old text."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ray_ser.batch.isolation import attempt
from ray_ser.batch.settings_change import Settings, revised_id
from ray_ser.batch.stopping import undisturbed
from ray_ser.batch.summary import RunSummary
from ray_ser.conversation.reasons import Explainer
from ray_ser.errors import RecordingError
from ray_ser.redaction import can_mask, redact
from ray_ser.tables.ledger import Ledger
from ray_ser.tables.output import Output
from ray_ser.tables.parts import Selection
from ray_ser.tables.reading import released_language
from ray_ser.tables.rows import segment_row
from ray_ser.tables.stored_segments import stored_segments

Row = dict[str, Any]

COMMIT_EVERY_S = 60.0

_LEAVES_TOO_MUCH = {"full": (), "redacted": ("full", ""), "none": ("full", "redacted", "")}
"""By --transcripts, the values of `stored_text` to revise. 0.2.0 stored none, and it masked less."""


class Revision:
    """Each call is marked as done in the commit that changes it, so the next run goes on after a crash."""

    def __init__(self, output: Output, settings: Settings, summary: RunSummary) -> None:
        self._output, self._settings, self._summary = output, settings, summary
        self._rules_id = settings.rules.digest
        self._released_language = functools.cache(functools.partial(released_language, output.location))

    def run(self, ledger: Ledger, replaced: NDArray[np.bool_], report: Callable[[RunSummary], None]) -> None:
        """Revise what is due among the ledger's entries that the run has not `replaced`."""
        settings, stored = self._settings, ~ledger.failed & ~replaced
        superseded, has_text = settings.superseded(ledger), ledger.stored_text != b"none"
        too_much = np.isin(ledger.stored_text, np.array(_LEAVES_TOO_MUCH[settings.transcripts], dtype="S"))
        outdated = ledger.rules_ids != self._rules_id.encode()
        full = [id_ for id_, known in settings.known.items() if known.get("transcripts") == "full"]
        unmasked = np.isin(ledger.settings_ids, np.array(full, dtype="S"))
        self._summary.unmasked_left = int((stored & too_much & unmasked & ~superseded).sum())
        self._summary.old_rules_left = int((stored & outdated & ~has_text).sum())
        if settings.on_change == "rescore":
            self._summary.not_rescored_left = int((stored & superseded).sum())
        due = stored & ((superseded & too_much) | (outdated & has_text))
        for part, ids in ledger.by_part(np.flatnonzero(due)).items():
            done: list[tuple[Row, pa.Table]] = []
            committed = time.monotonic()
            for call, segments in self._calls(part, ids):
                revised = attempt(functools.partial(self._revise, call, segments))
                if isinstance(revised, RecordingError):
                    self._summary.count_failure(call["source"], revised.code, revised.message, kept=True)
                else:
                    done.append(revised)
                if time.monotonic() - committed >= COMMIT_EVERY_S:
                    self._commit(part, done)
                    done, committed = [], time.monotonic()
                report(self._summary)
            self._commit(part, done)

    def _calls(self, part: int, ids: Sequence[str]) -> Iterator[tuple[Row, pa.Table]]:
        """A call's segments lie together, in order of start."""
        recordings = self._output.read("recordings", part, Selection(recordings=ids))
        calls = {row["recording_id"]: row for row in ([] if recordings is None else recordings.to_pylist())}
        rows = self._output.read("segments", part, Selection(recordings=list(calls)))
        rows = self._output.schema("segments").empty_table() if rows is None else rows
        start = 0
        for id_, own in groupby(rows["recording_id"].to_pylist()):
            count = sum(1 for _ in own)
            yield calls.pop(id_), rows.slice(start, count)
            start += count
        yield from ((call, rows.slice(0, 0)) for call in calls.values())

    def _is_exposed(self, call: Row) -> bool:
        too_much = (call["stored_text"] or "") in _LEAVES_TOO_MUCH[self._settings.transcripts]
        return too_much and call["settings_id"] not in self._settings.accepted

    def _is_outdated(self, call: Row) -> bool:
        return (call["rules_id"] or "") != self._rules_id and call["stored_text"] != "none"

    @functools.cached_property
    def _explain(self) -> Explainer:
        return Explainer(self._settings.rules)

    def _revise(self, stored: Row, table: pa.Table) -> tuple[Row, pa.Table]:
        call, rows = dict(stored), table.to_pylist()
        segments, language, transcripts = (
            stored_segments(rows),
            self._language(call),
            self._settings.transcripts,
        )
        changed: list[str] = []
        # Rules come first, while there is most text.
        if self._is_outdated(call) and any(segment.words is not None for segment in segments):
            segments, reasons = self._explain(segments, language)
            call |= {"reasons": list(reasons), "rules_id": self._rules_id or None}
            changed += ["signals"]
            self._summary.rules_applied += 1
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
            self._summary.masked_in_place += 1
        if all(segment.words is None for segment in segments):
            call["stored_text"] = "none"
        for row, new in zip(rows, map(segment_row, segments), strict=True):
            row.update({name: new[name] for name in changed})
        return call, pa.Table.from_pylist(rows, table.schema)

    def _language(self, call: Row) -> str | None:
        if call["roles_from"] is not None:
            return call["language"]
        # 0.2.0 stored neither.
        return self._released_language(call["settings_id"])

    def _commit(self, part: int, done: Sequence[tuple[Row, pa.Table]]) -> None:
        if done:
            calls, segments = zip(*done, strict=True)
            recordings = pa.Table.from_pylist(list(calls), self._output.schema("recordings"))
            rows = {"segments": pa.concat_tables(segments).combine_chunks(), "recordings": recordings}
            with undisturbed():
                self._output.commit(rows, {part: [call["recording_id"] for call in calls]})
