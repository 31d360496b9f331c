"""What a recording's new rows take over from its old ones: all that a manifest once said, and the date."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ray_ser.batch.settings_change import Settings
from ray_ser.batch.task import Task
from ray_ser.config import Side
from ray_ser.tables.ledger import Ledger
from ray_ser.tables.output import Output
from ray_ser.tables.schemas import carried_columns
from ray_ser.tables.selection import Selection

Row = dict[str, Any]

SAME_LENGTH_S = 0.5
"""Another codec pads a call by less than this."""

_INSTRUCTIONS = ("customer_channel", "language", "role")
_RECALLED = ["recorded_at", "from_manifest", "fingerprint", "audio_fingerprint", "settings_id", "roles_from"]


class Inheritance:
    def __init__(
        self, output: Output, ledger: Ledger, settings: Settings, carried: Mapping[str, str]
    ) -> None:
        """`carried` has the stored name of each of this run's manifest columns."""
        self._output, self._ledger, self._settings, self._carried = output, ledger, settings, carried
        self._columns = carried_columns(output.schema("recordings").names)

    def instruct(self, tasks: list[Task]) -> None:
        """Before scoring: give each task the side, language, role and date that its listing leaves open."""
        waiting = {place: n for n, task in enumerate(tasks) if task.has_scores for place in task.held}
        for part, rows in self._stored(waiting, [*_RECALLED, *self._columns]):
            # 0.2.0 did not note what a manifest said, but its rows show it.
            released = [row["recording_id"] for row in rows.values() if row["roles_from"] is None]
            sides = self._sides(part, released) if released else {}
            for place, row in rows.items():
                task = tasks[waiting[place]]
                said = json.loads(row["from_manifest"] or "{}")
                if row["roles_from"] is None and row["fingerprint"] != (
                    task.audio_fingerprint or task.fingerprint
                ):
                    said = self._deduce(row, sides.get(row["recording_id"]))
                tasks[waiting[place]] = _instructed(task, row, said)

    def complete(self, rows: Sequence[Row], tasks: Mapping[str, Task]) -> None:
        """After scoring: fill in new rows of `recordings`."""
        heirs: dict[int, list[Row]] = {}
        for row in rows:
            task = tasks[row["recording_id"]]
            said = {name: getattr(task.recording, name) for name in (*_INSTRUCTIONS, "dated")}
            said = {name: value for name, value in said.items() if value}
            row["from_manifest"] = json.dumps(said) if said else None
            row["audio_fingerprint"] = task.audio_fingerprint
            for place in (*task.held, *task.absorbs):
                heirs.setdefault(place, []).append(row)
        for _, stored in self._stored(heirs, ["recorded_at", "duration_s", "truncated", *self._columns]):
            for place, old in stored.items():
                for row in heirs[place]:
                    task = tasks[row["recording_id"]]
                    self._hand_down(old, row, task, is_side=place in task.absorbs)

    def _hand_down(self, old: Row, row: Row, task: Task, *, is_side: bool) -> None:
        # A blank cell clears a value. A column that the listing lacks does not.
        given = {self._carried[name] for name in task.recording.columns}
        row.update({name: old[name] for name in self._columns if name not in given and row.get(name) is None})
        # A copy has a later time than its original. Another length means another call under the old name.
        as_long = abs(old["duration_s"] - row["duration_s"]) <= SAME_LENGTH_S
        if not task.recording.dated and (as_long or is_side or old["truncated"] or row["truncated"]):
            row["recorded_at"] = min(filter(None, (old["recorded_at"], row["recorded_at"])), default=None)

    def _stored(self, places: Iterable[int], columns: Sequence[str]) -> Iterator[tuple[int, dict[int, Row]]]:
        """Each part's number, and by place those of its rows that are asked for."""
        ledger = self._ledger
        for part, ids in ledger.by_part(place for place in places if not ledger.failed[place]).items():
            rows = self._output.read(
                "recordings", part, Selection(["recording_id", *columns], recordings=ids)
            )
            if rows is not None:
                found, _ = ledger.find(rows["recording_id"].to_pylist())
                yield part, dict(zip(found.tolist(), rows.to_pylist(), strict=True))

    def _sides(self, part: int, ids: Sequence[str]) -> dict[str, Side]:
        columns = ["recording_id", "channel", "role"]
        rows = self._output.read("segments", part, Selection(columns, recordings=ids))
        return {
            row["recording_id"]: "left" if (row["role"] == "customer") == (row["channel"] == 0) else "right"
            for row in ([] if rows is None else rows.group_by(columns).aggregate([]).to_pylist())
            if row["role"] != "unknown" and row["channel"] < 2
        }

    def _deduce(self, row: Row, side: Side | None) -> Row:
        if side == self._settings.described(row["settings_id"]).get("customer_channel"):
            side = None
        has_columns = any(row[name] is not None for name in self._columns)
        return {"customer_channel": side, "dated": bool(side or has_columns)}


def _instructed(task: Task, row: Row, said: Row) -> Task:
    recording = task.recording
    taken = {name: said[name] for name in _INSTRUCTIONS if said.get(name) and not getattr(recording, name)}
    if said.get("dated") and not recording.dated:
        taken |= {"dated": True, "recorded_at": row["recorded_at"]}
    if row["audio_fingerprint"] == task.fingerprint:
        # The manifest's row still holds, so its next run finds nothing to do.
        task = replace(task, fingerprint=row["fingerprint"], audio_fingerprint=task.fingerprint)
    return replace(task, recording=replace(recording, **taken)) if taken else task
