"""Scores many recordings together, so that a fault in one costs only that one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

from ray_ser.audio.decode import DecodedAudio
from ray_ser.batch.factory import CallScorer
from ray_ser.errors import RaySerError, RecordingError, unexpected
from ray_ser.records import Audio
from ray_ser.scoring.call import Call, CallResult, Heard

GROUP_CALLS = 64
GROUP_SECONDS = 15 * 60


def listen_to_each[Key](
    scorer: CallScorer,
    decoded: Iterable[tuple[Key, DecodedAudio | RecordingError]],
    as_call: Callable[[Key, Audio], Call],
) -> Iterator[tuple[Key, Heard | RecordingError]]:
    """What was heard under each key, in any order. The audio is closed as soon as its group is heard."""
    group: list[tuple[Key, Call]] = []
    with ExitStack() as open_audio:
        for key, audio in decoded:
            if isinstance(audio, RecordingError):
                yield key, audio
                continue
            group.append((key, as_call(key, open_audio.enter_context(audio))))
            seconds = sum(call.audio.info.duration_s for _, call in group)
            if len(group) >= GROUP_CALLS or seconds >= GROUP_SECONDS:
                yield from _listen(scorer, group)
                group = []
                open_audio.close()
        if group:
            yield from _listen(scorer, group)


def finish(scorer: CallScorer, heard: Heard | RecordingError) -> CallResult | RecordingError:
    return heard if isinstance(heard, RecordingError) else attempt(lambda: scorer.finish(heard))


def attempt[Result](work: Callable[[], Result]) -> Result | RecordingError:
    """The result, or the fault if a recording may be to blame for it."""
    try:
        return work()
    except RecordingError as error:
        return error
    except RaySerError:
        raise
    except Exception as error:
        return unexpected(error)


def _listen[Key](
    scorer: CallScorer, group: Sequence[tuple[Key, Call]]
) -> list[tuple[Key, Heard | RecordingError]]:
    results = attempt(lambda: scorer.listen([call for _, call in group]))
    if not isinstance(results, RecordingError):
        return [(key, heard) for (key, _), heard in zip(group, results, strict=True)]
    if len(group) == 1:
        return [(group[0][0], results)]
    return [report for member in group for report in _listen(scorer, [member])]
