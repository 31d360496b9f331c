"""Finds one channel's voice in another, from how their levels rise and fall together.

Levels survive a room and a codec, which the waveform does not, and voice detection has measured them already.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ray_ser.audio.voice import FRAME_S, Activity

LATEST = round(0.55 / FRAME_S)
"""In frames. A read-back comes later, and never keeps time with what it repeats."""
FEWEST_FRAMES = round(0.8 / FRAME_S)
LEAST_CORRELATION, LEAST_DEVIATIONS = 0.2, 6.0
"""Of the levels' quick changes; and how far that must lie from what two different voices give."""
QUICK_FRAMES = 9
STRONG_DB = 12
"""A source's frames count only this near its usual level, since a faint one's echo is lost in noise."""
SAME_GAIN_DB = 3.0
DECAY_DB_PER_S = 100
"""A live room's: 60 dB in 0.6 s."""
OWN_ABOVE_DB = 6
INAUDIBLE_DB = -50
FAINTEST_COPY_DB = -9
"""A channel that holds nothing but a fainter copy is a silent party's, with the other's echo on it."""


@dataclass(frozen=True)
class Leak:
    source: int
    target: int
    lag: int
    """In frames."""
    gain_db: float
    frames: np.ndarray = field(repr=False)
    """The source's frames in whose echo the target holds nothing else."""


def with_tail(level_db: np.ndarray, frame_s: float) -> np.ndarray:
    """The most that a room could make of a sound at each frame, along the first axis."""
    slope = (DECAY_DB_PER_S * frame_s * np.arange(len(level_db), dtype=level_db.dtype)).reshape(
        -1, *[1] * (level_db.ndim - 1)
    )
    widened = maximum_filter1d(level_db, 2 * round(FRAME_S / frame_s) + 1, axis=0)
    return np.maximum.accumulate(widened + slope) - slope


def find_crosstalk(channels: Mapping[int, Activity]) -> tuple[tuple[int, ...], list[Leak]]:
    """The channels that are neither a copy nor a mix of others, and the echoes among those."""
    leaks = {(a, b): found for a, b in permutations(channels, 2) if (found := _leak(a, b, channels))}
    kept = list(channels)
    for target in kept[::-1]:
        into = [leaks[source, target] for source in kept if (source, target) in leaks]
        if _is_mix(into, leaks, channels):
            kept.remove(target)
    for leak in leaks.values():
        if leak.source in kept and leak.target in kept and _is_copy(leak, channels):
            kept.remove(max(leak.source, leak.target))
    # Without a delay to tell which channel came first, the fainter is the echo.
    return tuple(kept), [
        leak
        for leak in leaks.values()
        if leak.source in kept and leak.target in kept and (leak.lag > 1 or leak.gain_db < -SAME_GAIN_DB)
    ]


def _leak(source: int, target: int, channels: Mapping[int, Activity]) -> Leak | None:
    said, heard = channels[source].level_db, channels[target].level_db
    spoken = (channels[source].speech >= 0.5) & _talking(channels[source])
    frames = np.flatnonzero(spoken[: max(0, len(said) - LATEST)])
    if len(frames) < FEWEST_FRAMES:
        return None
    said_changes, heard_changes, quiet = _changes(said), _changes(heard), ~_talking(channels[target])
    # Double talk hides an echo, so the frames without any are tried too. A copy has no such frames.
    deviations = [
        max(
            _deviations(said_changes[some], heard_changes[some + lag])
            for some in (frames, frames[quiet[frames + lag]])
        )
        for lag in range(LATEST + 1)
    ]
    if deviations[lag := int(np.argmax(deviations))] < LEAST_DEVIATIONS:
        return None
    frames = frames[said[frames] > np.percentile(said[frames], 75) - STRONG_DB]
    gains_db = _smoothed(heard)[frames + lag] - _smoothed(said)[frames]
    # Double talk scatters the gains, and the echo alone gathers them at one value.
    ordered = np.sort(gains_db)
    densest = int((np.searchsorted(ordered, ordered + 2 * SAME_GAIN_DB) - np.arange(len(ordered))).argmax())
    alone = (gains_db >= ordered[densest]) & (gains_db < ordered[densest] + 2 * SAME_GAIN_DB)
    gain_db = float(np.median(gains_db[alone]))
    return Leak(source, target, lag, gain_db, frames[alone]) if gain_db > INAUDIBLE_DB else None


def _changes(level_db: np.ndarray) -> np.ndarray:
    return (level_db - uniform_filter1d(level_db, QUICK_FRAMES)).clip(-10, 10)


def _smoothed(level_db: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.convolve(10 ** (level_db / 10), np.ones(3), "same"))


def _talking(channel: Activity) -> np.ndarray:
    """The frames in or beside the channel's loud speech, which an echo in it is not."""
    usual_db = (
        np.percentile(channel.level_db[channel.speech >= 0.5], 90)
        if channel.speech.max(initial=0) >= 0.5
        else np.inf
    )
    return maximum_filter1d(channel.level_db, QUICK_FRAMES) > usual_db - STRONG_DB


def _deviations(one: np.ndarray, other: np.ndarray) -> float:
    """How far their correlation lies from chance, by Fisher's transformation."""
    if len(one) < FEWEST_FRAMES:
        return 0
    one, other = one - one.mean(), other - other.mean()
    correlation = min(0.999, one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))
    return float(np.arctanh(correlation) * len(one) ** 0.5) if correlation >= LEAST_CORRELATION else 0


def _is_mix(
    into: Sequence[Leak], leaks: Mapping[tuple[int, int], Leak], channels: Mapping[int, Activity]
) -> bool:
    return any(
        _explains([one, other], channels) and not (_explains([one], channels) or _explains([other], channels))
        for one, other in combinations(into, 2)
        # The mix itself leaks into each of its parts without delay, and they do not into each other.
        if (between := leaks.get((one.source, other.source))) is None or between.gain_db < FAINTEST_COPY_DB
    )


def _is_copy(leak: Leak, channels: Mapping[int, Activity]) -> bool:
    back = Leak(leak.target, leak.source, -leak.lag, -leak.gain_db, leak.frames)
    return (
        abs(leak.gain_db) <= -FAINTEST_COPY_DB and _explains([leak], channels) and _explains([back], channels)
    )


def _explains(leaks: Sequence[Leak], channels: Mapping[int, Activity]) -> bool:
    """Whether the leaks' target has no voice but theirs."""
    target = channels[leaks[0].target]
    echoes_db = [
        np.roll(with_tail(channels[one.source].level_db, FRAME_S), one.lag) + one.gain_db for one in leaks
    ]
    spoken = target.speech >= 0.5
    if not spoken.any():
        return True
    audible = spoken & (target.level_db > np.median(target.level_db[spoken]) - 2 * STRONG_DB)
    own = audible & (target.level_db > np.max(echoes_db, 0) + OWN_ABOVE_DB)
    return own.sum() <= 0.01 * spoken.sum()
