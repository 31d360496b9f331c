"""The labels that people give, kept as the sheet and the clips that `export-labels` would write."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ray_ser.datasets.clips import clean_label, open_labels
from ray_ser.errors import StorageError, UsageError
from ray_ser.reporting.screening import Screened
from ray_ser.reporting.sheet_format import clip_bytes, clip_path, sheet_bytes, sheet_row
from ray_ser.reporting.turns import Row
from ray_ser.review.call import StoredCall
from ray_ser.storage.entries import look_up
from ray_ser.storage.filesystem import absolute, join, write_bytes
from ray_ser.tables.labels import SHEET_NAME, default_folder, edit_sheet, register, remove_clip

Labels = dict[str, Row]
"""The rows that have a label, by `clip_path`."""


class LabelSheet:
    """It holds nothing in memory, so that tabs, other servers and `forget` all see one sheet."""

    def __init__(self, output: str, folder: str | None) -> None:
        self.folder = absolute(folder or default_folder(output)).rstrip("/")
        self.warning: str | None = None
        if (entry := look_up(self.folder)) and not entry.is_folder:
            raise UsageError(f"{self.folder} is a file, and labels need a folder")
        self._rows()
        if folder:
            edit_sheet(self.folder, lambda old: old or sheet_bytes([]))
            try:
                register(output, self.folder)
            except StorageError as error:
                # An analyst often may only read the OUTPUT, which is the very reason for another folder.
                self.warning = f"`forget` will not find the labels in {self.folder}: {error}"

    def read(self) -> Labels:
        return _labelled(self._rows())

    def set(
        self, call: StoredCall, turn: Row, label: str | None, undoing: str | None
    ) -> tuple[str | None, Labels]:
        """Give a turn a label or none. Returns the label that it had, and all the labels now."""
        key, rows, previous = clip_path(turn), list[Row](), None

        def change(old: bytes) -> bytes:
            nonlocal rows, previous
            rows = self._rows()
            place = next((n for n, row in enumerate(rows) if _key(row) == key), len(rows))
            present = rows[place] if place < len(rows) else {}
            previous = present.get("label")
            if undoing is not None and undoing != (previous or ""):
                raise UsageError("The label has been changed in another tab since.")
            rows[place : place + 1] = (
                [{**(present or self._new_row(call, turn)), "label": label}] if label else []
            )
            # A sheet needs its header, even once its last label is gone.
            return sheet_bytes(rows) if rows or old else old

        edit_sheet(self.folder, change)
        if not label:
            remove_clip(self.folder, key)
        return previous, _labelled(rows)

    def _new_row(self, call: StoredCall, turn: Row) -> Row:
        """The clip is written before its row, so that `train` never meets a row without one."""
        sound = call.sound()
        if call.is_screened:
            waveform = Screened(sound, call.masked).clip(turn["channel"], turn["start_s"], turn["end_s"])
            if waveform is None:
                raise UsageError(
                    "Too little of this turn is left to learn from, once its secrets are silenced."
                )
            write_bytes(join(self.folder, clip_path(turn)), clip_bytes(waveform))
            texts = {(each.channel, each.start_s): each.text for each in call.masked}
            return sheet_row({**turn, "text": texts[turn["channel"], turn["start_s"]]})
        row = sheet_row({**turn, "text": None})
        # A copy could hold a secret, so the row points into the recording.
        place = {column: turn[column] for column in ("start_s", "end_s", "channel")}
        return {**row, **place, "path": turn["source"], "turn": row["path"]}

    def _rows(self) -> list[Row]:
        entry = look_up(join(self.folder, SHEET_NAME))
        if entry is None:
            return []
        sheet = open_labels(entry)
        rows = list(sheet)
        if bad := next((row for row in rows if row.problem), None):
            raise UsageError(f"{sheet.place(bad)}: {bad.problem}")
        return [{column: row.cells.get(column, "") for column in sheet.columns} for row in rows]


def agreement(labels: Labels) -> Mapping[str, Any]:
    """How many turns have each label, and for how many of them the model had said the same."""
    pairs = [
        (clean_label(row["label"]), row["model_guess"]) for row in labels.values() if row.get("model_guess")
    ]
    given, agreed = Counter(label for label, _ in pairs), Counter(a for a, b in pairs if a == b)
    by_label = [[label, count, agreed[label]] for label, count in given.most_common()]
    return {"labels": given.total(), "agreed": agreed.total(), "by_label": by_label}


def _key(row: Row) -> str:
    return row.get("turn") or row.get("path", "")


def _labelled(rows: list[Row]) -> Labels:
    return {_key(row): row for row in rows if row.get("label")}
