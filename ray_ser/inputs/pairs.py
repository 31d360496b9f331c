"""Calls that were recorded as one file for each side."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta

from ray_ser.audio.formats import AUDIO_EXTENSIONS, extension
from ray_ser.config import Side
from ray_ser.errors import RecordingError
from ray_ser.inputs.recording import Recording, digest

JOINER = " + "
_SIDE = re.compile(r"(.*-)(in|out)\.\w+", re.IGNORECASE | re.DOTALL)
_ABSOLUTE = re.compile(r"/|[a-z][a-z0-9+]*://", re.IGNORECASE)
_SAME_START = timedelta(minutes=1)


def joined(left: Recording, right: Recording) -> Recording:
    """One call, whose first channel is `left`."""
    return Recording(
        joined_source(left.source, right.source),
        digest(left.version, right.version),
        left.size_bytes + right.size_bytes,
        left.recorded_at or right.recorded_at,
        problem=next((blame(side, side.problem) for side in (left, right) if side.problem), None),
        replaces=(left.source, right.source),
        sides=(left, right),
    )


def joined_source(left: str, right: str) -> str:
    """The right file goes by its name alone, wherever that is enough to find it."""
    short = f"{left}{JOINER}{right.rpartition('/')[2]}"
    return short if files_of(short) == (left, right) else f"{left}{JOINER}{right}"


def files_of(source: str) -> tuple[str, ...]:
    """The sources of a joined call's two files, left first, or else `source` alone."""
    cuts = [(source[: at.start()], source[at.end() :]) for at in re.finditer(re.escape(JOINER), source)]
    for left, right in cuts:
        if _ABSOLUTE.match(right):
            return left, right
    for left, name in cuts:
        # `Tom + Ann.wav` is one file.
        if "/" not in name and extension(left) in AUDIO_EXTENSIONS:
            return left, f"{left.rpartition('/')[0]}/{name}"
    return (source,)


def blame(side: Recording, error: RecordingError) -> RecordingError:
    """A fault of one file as the call's, saying which of the two it is."""
    message = f"{side.source.rpartition('/')[2]}: {error.message}"
    return RecordingError(error.stage, error.code, message, error.retryable)


def join_sides(recordings: Iterable[Recording], *, is_sorted: bool) -> Iterator[Recording]:
    """The recordings, with each NAME-in and NAME-out as one.

    In a sorted listing all names that start with `NAME-` come together, so a file waits for its partner
    only until they have passed, and memory does not grow.
    """
    waiting: dict[str, list[Recording]] = {}
    for recording in recordings:
        if is_sorted:
            for passed in [stem for stem in waiting if not recording.source.startswith(stem)]:
                yield from _leftovers(waiting.pop(passed))
        match = _SIDE.fullmatch(recording.source)
        if not match or recording.sides or extension(recording.source) not in AUDIO_EXTENSIONS:
            yield recording
            continue
        group = waiting.setdefault(match[1], [])
        partner = next((other for other in group if _are_twins(other, recording)), None)
        if partner is None:
            group.append(recording)
            continue
        group.remove(partner)
        if not group:
            del waiting[match[1]]
        yield from _as_one(*sorted((partner, recording), key=_is_out))
    for group in waiting.values():
        yield from _leftovers(group)


def _is_out(recording: Recording) -> bool:
    return recording.source.rpartition(".")[0].lower().endswith("-out")


def _are_twins(one: Recording, other: Recording) -> bool:
    return _is_out(one) != _is_out(other) and extension(one.source) == extension(other.source)


def _leftovers(group: list[Recording]) -> Iterable[Recording]:
    """Sides in different formats are a call too, if there is no other way to pair them."""
    return _as_one(*sorted(group, key=_is_out)) if sorted(map(_is_out, group)) == [False, True] else group


def _as_one(left: Recording, right: Recording) -> list[Recording]:
    """With what a manifest's two rows say, unless that shows them to be two calls."""
    if _contradict(left, right):
        return [left, right]
    call = joined(left, right)
    side: Side | None = left.customer_channel or right.customer_channel
    if left.role or right.role:
        side = "left" if left.role == "customer" or right.role == "agent" else "right"
    columns = {name: value or right.columns.get(name) for name, value in left.columns.items()}
    audio_version = digest(*(file.audio_version or file.version for file in (left, right)))
    return [
        replace(
            call,
            audio_version=None if audio_version == call.version else audio_version,
            recorded_at=right.recorded_at if right.dated and not left.dated else call.recorded_at,
            dated=left.dated or right.dated,
            customer_channel=side,
            columns=columns,
            language=left.language or right.language,
        )
    ]


def _contradict(left: Recording, right: Recording) -> bool:
    starts = [file.recorded_at for file in (left, right) if file.dated and file.recorded_at]
    return (
        (len(starts) == 2 and max(starts) - min(starts) > _SAME_START)
        or len({left.customer_channel, right.customer_channel} - {None}) == 2
        or len({file.columns.get("call_id") for file in (left, right)} - {None}) == 2
        or (left.role is not None and left.role == right.role)
    )
