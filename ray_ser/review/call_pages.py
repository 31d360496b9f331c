"""The list of calls, one call, its sound, and the recordings that failed."""

import math
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Header
from starlette.responses import Response

from ray_ser.reporting.archive import records
from ray_ser.reporting.overview import causes
from ray_ser.reporting.timeline import timeline
from ray_ser.review.address import whole_number
from ray_ser.review.view import CurrentView
from ray_ser.tables.reading import read_table
from ray_ser.tables.schemas import ESCALATED

PAGE_CALLS = 25
LISTED_FAILURES = 200

router = APIRouter()
Range = Annotated[str | None, Header()]


@router.get("/")
def list_calls(view: CurrentView) -> Response:
    chosen = view.archive.select(view.filters)
    pages = max(1, math.ceil(len(chosen) / PAGE_CALLS))
    page = min(max(1, whole_number(view.query, "page")), pages)
    shown = records(chosen.iloc[(page - 1) * PAGE_CALLS : page * PAGE_CALLS])
    turns = view.archive.transcripts.turns([call["recording_id"] for call in shown], view.filters.search)
    return view.render(
        "calls.html",
        count=len(chosen),
        escalated=int((chosen["escalation"] >= ESCALATED).sum()),
        items=[timeline(call, turns[call["recording_id"]]) for call in shown],
        page=page,
        pages=pages,
    )


@router.get("/calls/{recording_id}")
def show_call(view: CurrentView, recording_id: str) -> Response:
    call = view.desk.call(recording_id)
    view.desk.look_for_audio_again()
    ids = view.archive.select(view.filters)["recording_id"]
    [place, *_] = [*np.flatnonzero(ids == recording_id), None]
    recorded_at = call.row["recorded_at"] and call.row["recorded_at"].tz_convert(view.filters.zone)
    unmasked = bool(view.query.get("unmasked")) and not call.is_screened
    return view.render(
        "call.html",
        item=timeline({**call.row, "recorded_at": recorded_at}, call.segments),
        is_screened=call.is_screened,
        unmasked=unmasked,
        silenced=call.silenced if call.is_screened else [],
        labels=view.desk.labels.read(),
        page=int(place // PAGE_CALLS) + 1 if place and place >= PAGE_CALLS else None,
        previous=ids.iloc[place - 1] if place else None,
        following=ids.iloc[place + 1] if place is not None and place + 1 < len(ids) else None,
    )


@router.get("/calls/{recording_id}/audio.wav")
def play_call(view: CurrentView, recording_id: str, unmasked: bool = False, range: Range = None) -> Response:
    return view.desk.call(recording_id).playback(None, unmasked).respond(range)


@router.get("/calls/{recording_id}/turns/{key}/audio.wav")
def play_turn(
    view: CurrentView, recording_id: str, key: str, unmasked: bool = False, range: Range = None
) -> Response:
    call = view.desk.call(recording_id)
    return call.playback(call.turn(key), unmasked).respond(range)


@router.get("/failed")
def list_failures(view: CurrentView) -> Response:
    columns = ["recording_id", "source", "stage", "code", "message", "retryable"]
    errors = read_table(view.desk.output, "errors", columns)
    code = view.query.get("code")
    chosen = errors[errors["code"] == code] if code else errors
    shown = chosen.iloc[::-1].head(LISTED_FAILURES)
    shown = shown.assign(is_scored=shown["recording_id"].isin(view.archive.calls.frame["recording_id"]))
    return view.render(
        "failed.html", causes=causes(errors), count=len(chosen), shown=shown.to_dict("records")
    )
