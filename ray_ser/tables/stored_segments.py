"""Turn a call's rows of the `segments` table back into the records that they were made from."""

from collections.abc import Iterable, Mapping
from typing import Any

from ray_ser.records import Segment, Verdict, Word


def stored_segments(rows: Iterable[Mapping[str, Any]]) -> list[Segment]:
    """One Segment for each of a call's rows, as `pa.Table.to_pylist` gives them, in the same order.

    Only `channel`, `role`, `start_s` and `end_s` must be there. Rows from 0.2.0 have no speaker: their
    channel stands in.
    """
    return list(map(_segment, rows))


def _segment(row: Mapping[str, Any]) -> Segment:
    words, speaker = row.get("words"), row.get("speaker")
    return Segment(
        channel=row["channel"],
        role=row["role"],
        start_s=row["start_s"],
        end_s=row["end_s"],
        kind=row.get("kind") or "speech",
        vocal_event=row.get("vocal_event"),
        loudness_db=row.get("loudness_db") or 0.0,
        words=None if words is None else tuple(Word(**word) for word in words),
        verdict=_verdict(row) if row.get("emotion") else None,
        speaker=row["channel"] if speaker is None else speaker,
        dissatisfaction=row.get("dissatisfaction"),
        signals=tuple(row.get("signals") or ()),
    )


def _verdict(row: Mapping[str, Any]) -> Verdict:
    def by_label(prefix: str) -> dict[str, float]:
        # The labels of other models that have scored into this OUTPUT are null.
        named = ((name, value) for name, value in row.items() if name.startswith(prefix))
        return {name.removeprefix(prefix): value for name, value in named if value is not None}

    confidence, unfamiliar = row.get("confidence") or 0.0, bool(row.get("unfamiliar"))
    return Verdict(row["emotion"], confidence, by_label("prob_"), by_label("recon_error_"), unfamiliar)
