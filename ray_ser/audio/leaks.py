"""Finds one channel's voice in another, from how their levels rise and fall together.

Levels survive a room and a codec, which the waveform does not, and voice detection has measured them already.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ray_ser.audio.voice import FRAME_S, Activity

LATEST = round(0.55 / FRAME_S)
"""In frames. A read-back comes later, and never keeps time with what it repeats."""
FEWEST_FRAMES, MOST_FRAMES = round(0.8 / FRAME_S), round(300 / FRAME_S)
LEAST_CORRELATION, LEAST_DEVIATIONS = 0.2, 6.0
"""Of the levels' quick changes; and how far that must lie from what two different voices give."""
QUICK_FRAMES = 9
STRONG_DB = 12
"""A source's frames count only this near its usual level, since a faint one's echo is lost in noise."""
SAME_GAIN_DB = 3.0
DECAY_DB_PER_S = 100
"""A live room's: 60 dB in 0.6 s."""
INAUDIBLE_DB = -50
STRETCH_FRAMES, ALONE_SHARE = round(4 / FRAME_S), 0.5
"""So much of a source's talk can have an echo of its own, if this share of it comes back at one gain."""


@dataclass(frozen=True)
class Leak:
    source: int
    target: int
    lag: int
    """In frames."""
    gain_db: float
    frames: np.ndarray = field(repr=False)
    """The source's frames in whose echo the target holds nothing else."""
    during: range
    """The source's frames that leak."""


def with_tail(level_db: np.ndarray, frame_s: float) -> np.ndarray:
    """The most that a room could make of a sound at each frame, along the first axis."""
    slope = (DECAY_DB_PER_S * frame_s * np.arange(len(level_db), dtype=level_db.dtype)).reshape(
        -1, *[1] * (level_db.ndim - 1)
    )
    widened = maximum_filter1d(level_db, 2 * round(FRAME_S / frame_s) + 1, axis=0)
    return np.maximum.accumulate(widened + slope) - slope


class Route:
    """From one channel into another."""

    def __init__(self, source: int, target: int, channels: Mapping[int, Activity]) -> None:
        self._ends = source, target
        said, heard = channels[source], channels[target]
        spoken = (said.speech >= 0.5) & _talking(said)
        self._frames = np.flatnonzero(spoken[: max(0, len(spoken) - LATEST)])
        self._said, self._heard, self._quiet = said.level_db, heard.level_db, ~_talking(heard)
        self._said_changes, self._heard_changes = _changes(self._said), _changes(self._heard)
        self.usual = self._leak(self._frames)

    def echoes(self) -> list[Leak]:
        """The whole call's, and any that come later, sooner or louder for a while, as after a transfer."""
        stretches = np.array_split(self._frames, max(1, round(len(self._frames) / STRETCH_FRAMES)))
        usual = self.usual if self.usual and _is_echo(self.usual) else None
        passing: list[Leak] = []
        for number, frames in enumerate(stretches if len(stretches) > 1 else ()):
            leak = self._leak(frames, ALONE_SHARE)
            if not leak or not _is_echo(leak) or (usual and _covers(usual, leak)):
                continue
            # It began and ended somewhere in the stretches on either side.
            start = stretches[number - 1][0] if number else 0
            stop = stretches[number + 2][0] if number + 2 < len(stretches) else len(self._said)
            if passing and passing[-1].during.stop > frames[0] and _covers(passing[-1], leak):
                leak = passing.pop()
                start = leak.during.start
            passing.append(replace(leak, during=range(start, stop)))
        return [usual, *passing] if usual else passing

    def _leak(self, frames: np.ndarray, alone_share: float = 0.0) -> Leak | None:
        if len(frames) < FEWEST_FRAMES:
            return None
        sample = frames[:: -(-len(frames) // MOST_FRAMES)]
        later = sample + np.arange(LATEST + 1)[:, None]
        said, heard = self._said_changes[sample], self._heard_changes[later]
        # Double talk hides an echo, so the frames without any are tried too. A copy has no such frames.
        everywhere = np.ones(later.shape, bool)
        deviations = np.maximum(
            *(_deviations(said, heard, some) for some in (everywhere, self._quiet[later]))
        )
        if deviations[lag := int(deviations.argmax())] < LEAST_DEVIATIONS:
            return None
        frames = frames[self._said[frames] > np.percentile(self._said[frames], 75) - STRONG_DB]
        gains_db = _smoothed(self._heard, frames + lag) - _smoothed(self._said, frames)
        # Double talk scatters the gains, and the echo alone gathers them at one value.
        ordered = np.sort(gains_db)
        lowest = ordered[
            (np.searchsorted(ordered, ordered + 2 * SAME_GAIN_DB) - np.arange(len(ordered))).argmax()
        ]
        alone = (gains_db >= lowest) & (gains_db < lowest + 2 * SAME_GAIN_DB)
        gain_db = float(np.median(gains_db[alone]))
        if gain_db <= INAUDIBLE_DB or alone.mean() < alone_share:
            return None
        return Leak(*self._ends, lag, gain_db, frames[alone], range(len(self._said)))


def _is_echo(leak: Leak) -> bool:
    """Without a delay to tell which channel came first, the fainter is the echo."""
    return leak.lag > 1 or leak.gain_db < -SAME_GAIN_DB


def _covers(leak: Leak, other: Leak) -> bool:
    return abs(other.lag - leak.lag) <= 1 and other.gain_db < leak.gain_db + SAME_GAIN_DB


def _changes(level_db: np.ndarray) -> np.ndarray:
    return (level_db - uniform_filter1d(level_db, QUICK_FRAMES)).clip(-10, 10)


def _smoothed(level_db: np.ndarray, frames: np.ndarray) -> np.ndarray:
    return 10 * np.log10((10 ** (level_db.take(frames + [[-1], [0], [1]], mode="clip") / 10)).sum(0))


def _talking(channel: Activity) -> np.ndarray:
    """The frames in or beside the channel's loud speech, which an echo in it is not."""
    usual_db = (
        np.percentile(channel.level_db[channel.speech >= 0.5], 90)
        if channel.speech.max(initial=0) >= 0.5
        else np.inf
    )
    return maximum_filter1d(channel.level_db, QUICK_FRAMES) > usual_db - STRONG_DB


def _deviations(one: np.ndarray, others: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """How far its correlation with each row lies from chance, by Fisher's transformation."""
    counts = counted.sum(1)
    x, y = (
        (own - (own * counted).sum(1, keepdims=True) / counts.clip(1)[:, None]) * counted
        for own in (one, others)
    )
    correlations = ((x * y).sum(1) / (np.sqrt((x * x).sum(1) * (y * y).sum(1)) + 1e-9)).clip(0, 0.999)
    enough = (counts >= FEWEST_FRAMES) & (correlations >= LEAST_CORRELATION)
    return enough * np.arctanh(correlations) * counts**0.5
