"""Other people's talk behind a speaker, which voice detection takes for speech."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_dilation, uniform_filter1d

from ray_ser.audio.voice import FRAME_S, Activity

WINDOW, BLOCK = round(1.5 / FRAME_S), round(60 / FRAME_S)
FEWEST_FRAMES = round(3 / FRAME_S)
FEWEST_PAUSE_FRAMES = round(0.3 / FRAME_S)
STEADY_DB = 15
"""Between a window's faint and loud frames. Many voices fill each other's gaps, and one voice does not."""
SAME_LEVEL_DB = 3
DEAD_LINE_DB = -85
LISTENING_SPEECH = 0.5
"""The share of the other side's turns that must be heard as speech on this one."""
DEEPEST_DIP_DB = 13
"""Babble never falls silent. A caller who talks through the other's every "mm-hm" does."""
STEADY_SPEECH = 0.05
"""The share of steady frames that must be heard as speech."""
SPEAKER_ABOVE_DB = 11
"""The least by which a speaker's peaks must stand over babble for the two to be told apart."""
SURE_ABOVE_DB, AUDIBLE_ABOVE_DB = (7.0, 12.0), 4.0
"""A speaker's own stretch reaches the first somewhere, and lasts while it is over the second."""


def without_babble(channels: Mapping[int, Activity], channel: int) -> Activity:
    """The channel, with no speech where there is only a murmur well below its speaker."""
    own = channels[channel]
    if len(own.speech) < FEWEST_FRAMES:
        return own
    listening = np.zeros(len(own.speech), bool)
    for other in (activity for number, activity in channels.items() if number != channel):
        listening |= (other.speech >= 0.5) & (other.level_db > np.percentile(other.level_db, 99) - 15)
    smooth_db = 10 * np.log10(uniform_filter1d(10 ** (own.level_db / 10), 5).clip(1e-10))
    peak_db = np.percentile(smooth_db, 99.5)
    babble_db, sure_db = np.full((2, len(smooth_db)), -np.inf)
    for frames in np.array_split(np.arange(len(smooth_db)), max(1, round(len(smooth_db) / BLOCK))):
        background = _background(own.speech[frames], own.level_db[frames], listening[frames])
        if background is None:
            continue
        level_db = np.median(smooth_db[frames][background])
        room_db, dip_db = peak_db - level_db, level_db - np.percentile(smooth_db[frames], 5)
        if room_db >= SPEAKER_ABOVE_DB and dip_db <= DEEPEST_DIP_DB:
            babble_db[frames], sure_db[frames] = level_db, level_db + np.clip(0.55 * room_db, *SURE_ABOVE_DB)
    if not np.isfinite(babble_db).any():
        return own
    audible = binary_dilation(smooth_db > babble_db + AUDIBLE_ABOVE_DB, iterations=3)
    kept = binary_dilation(smooth_db > sure_db, iterations=round(0.8 / FRAME_S), mask=audible)
    # Flattened too, or its peaks would pass for bursts.
    return Activity(own.speech * kept, np.where(kept, own.level_db, babble_db))


def _background(speech: np.ndarray, level_db: np.ndarray, listening: np.ndarray) -> np.ndarray | None:
    """The frames that hold babble alone, or None on a line that has none."""
    spoken, steady = speech >= 0.5, _steady(level_db)
    if listening.sum() >= FEWEST_FRAMES and spoken[listening].mean() >= LISTENING_SPEECH:
        return listening
    if steady.sum() < FEWEST_FRAMES or spoken[steady].mean() < STEADY_SPEECH:
        return None
    # A faint voice on a noisy line is steady too, but the line is quieter where that voice pauses.
    pauses = steady & (speech < 0.3)
    if pauses.sum() >= FEWEST_PAUSE_FRAMES:
        voice_db, pause_db = (np.percentile(level_db[frames], 75) for frames in (steady & spoken, pauses))
        return steady if voice_db - pause_db <= SAME_LEVEL_DB else None
    return steady


def _steady(level_db: np.ndarray) -> np.ndarray:
    """The frames of the quietest windows, if their level is steady."""
    windows = sliding_window_view(level_db, WINDOW)[::WINDOW]
    faint, loud = np.percentile(windows, [10, 90], axis=1)
    means_db = 10 * np.log10((10 ** (windows / 10)).mean(1))
    quietest = faint > DEAD_LINE_DB
    if quietest.any():
        quietest &= np.abs(means_db - np.percentile(means_db[quietest], 15)) < SAME_LEVEL_DB
    if quietest.any() and np.median((loud - faint)[quietest]) > STEADY_DB:
        quietest[:] = False
    return np.pad(quietest.repeat(WINDOW), (0, len(level_db) % WINDOW))
