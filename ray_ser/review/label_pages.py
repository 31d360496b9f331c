"""The queue of turns to label, and the request that saves a label."""

from fastapi import APIRouter
from pydantic import BaseModel
from starlette.responses import JSONResponse, Response

from ray_ser.errors import StorageError, UsageError
from ray_ser.records import NO_VOICE
from ray_ser.redaction import can_mask
from ray_ser.reporting.archive import records
from ray_ser.reporting.screening import spoken_language
from ray_ser.reporting.turns import named_turns
from ray_ser.review.address import whole_number
from ray_ser.review.call import turn_key
from ray_ser.review.label_sheet import agreement
from ray_ser.review.view import CurrentView, fragment

PAGE_TURNS = 20

router = APIRouter()


class Change(BaseModel):
    label: str | None
    """None takes the label away."""
    undoing: str | None = None
    """The label that an undo expects to find, or "" for none. Another tab may have been there since."""


@router.get("/label")
def show_queue(view: CurrentView) -> Response:
    labels, skip = view.desk.labels.read(), whole_number(view.query, "skip")
    waiting = view.desk.queue.unlabelled(labels)
    chosen = (waiting or [])[skip : skip + PAGE_TURNS]
    ids, frame = [turn["recording_id"] for turn in chosen], view.archive.calls.frame
    calls = {call["recording_id"]: call for call in records(frame[frame["recording_id"].isin(ids)])}
    segments, cards = view.archive.transcripts.turns(ids), []
    for wanted in chosen:
        if call := calls.get(wanted["recording_id"]):
            turns = named_turns(call, segments[call["recording_id"]])
            cards += [
                {
                    "call": call,
                    "turn": turn,
                    "before": turns[max(0, place - 2) : place],
                    "is_screened": turn["text"] is not None
                    and can_mask(spoken_language(view.desk.output, call)),
                }
                for place, turn in enumerate(turns)
                if turn_key(turn) == turn_key(wanted)
            ]
    return view.render(
        "queue.html",
        cards=cards,
        is_choosing=waiting is None,
        skip=skip,
        unmasked=bool(view.query.get("unmasked")),
        agreement=agreement(labels),
    )


@router.put("/calls/{recording_id}/turns/{key}/label")
def set_label(view: CurrentView, recording_id: str, key: str, change: Change) -> Response:
    # Afresh, so that no clip is saved of a call that has just been erased.
    call = view.desk.call(recording_id, afresh=True)
    turn = call.turn(key)
    if turn["emotion"] is None:
        raise UsageError("This turn was not scored, so it takes no label. Agents need --score-agents.")
    if change.label not in (None, NO_VOICE, *view.archive.calls.emotions) and change.undoing is None:
        raise UsageError(f"The model has no label “{change.label}”.")
    try:
        previous, labels = view.desk.labels.set(call, turn, change.label, change.undoing)
    except StorageError as error:
        raise StorageError(f"{error}. To save labels elsewhere, start the app with --labels DIR") from error
    counts = agreement(labels)
    panel = fragment("agreement.html", agreement=counts)
    return JSONResponse({"previous": previous, "guess": turn["emotion"], "panel": panel, **counts})
