"""Other people's talk behind a speaker, which voice detection takes for speech."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_dilation, binary_opening, label, maximum_filter1d, uniform_filter1d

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
PHRASE = round(0.7 / FRAME_S)
"""Longer than a "mm-hm"."""
HEARD_BEHIND = 0.4
"""The share of the other side's phrases behind which a few voices must be heard."""
OVER_PEAKS_DB = 10
"""The least by which a speaker's peaks must stand over those of a few clear voices."""
FEWEST_TURNS, OWN_TIME = 3, 0.6
"""The speaker over such voices takes turns with the other side: so many, and this share of them alone."""

Limits = tuple[float, float, float]
"""The background's level, the one over which a speaker goes on, and the one that only a speaker reaches."""
NO_LIMITS = (-np.inf,) * 3


def without_babble(channels: Mapping[int, Activity], channel: int) -> Activity:
    """The channel, with no speech where there is only a murmur well below its speaker."""
    own = channels[channel]
    if len(own.speech) < FEWEST_FRAMES:
        return own
    listening, phrases = np.zeros((2, len(own.speech)), bool)
    for other in (activity for number, activity in channels.items() if number != channel):
        loud = other.level_db > np.percentile(other.level_db, 99) - 15
        listening |= (other.speech >= 0.5) & loud
        near_loud = binary_dilation(loud, iterations=PHRASE // 4)
        phrases |= binary_opening((other.speech >= 0.5) & near_loud, np.ones(PHRASE))
    smooth_db = 10 * np.log10(uniform_filter1d(10 ** (own.level_db / 10), 5).clip(1e-10))
    peak_db = np.percentile(smooth_db, 99.5)
    limits_db, few_db = np.full((2, len(smooth_db), 3), -np.inf)
    for frames in np.array_split(np.arange(len(smooth_db)), max(1, round(len(smooth_db) / BLOCK))):
        speech, levels_db = own.speech[frames], smooth_db[frames]
        background = _background(speech, own.level_db[frames], listening[frames])
        limits_db[frames] = _murmur(levels_db, background, peak_db)
        few_db[frames] = _few_voices(speech, levels_db, phrases[frames], peak_db)
    if _takes_turns(np.isfinite(few_db[:, 2]) & (smooth_db > few_db[:, 2]), phrases):
        limits_db = np.maximum(limits_db, few_db)
    if not np.isfinite(limits_db).any():
        return own
    babble_db, audible_db, sure_db = limits_db.T
    audible = binary_dilation(smooth_db > audible_db, iterations=3)
    kept = binary_dilation(smooth_db > sure_db, iterations=round(0.8 / FRAME_S), mask=audible)
    # Flattened too, or its peaks would pass for bursts.
    return Activity(own.speech * kept, np.where(kept, own.level_db, babble_db))


def _murmur(smooth_db: np.ndarray, background: np.ndarray | None, peak_db: float) -> Limits:
    if background is None:
        return NO_LIMITS
    level_db = np.median(smooth_db[background])
    room_db, dip_db = peak_db - level_db, level_db - np.percentile(smooth_db, 5)
    if room_db < SPEAKER_ABOVE_DB or dip_db > DEEPEST_DIP_DB:
        return NO_LIMITS
    return level_db, level_db + AUDIBLE_ABOVE_DB, level_db + np.clip(0.55 * room_db, *SURE_ABOVE_DB)


def _few_voices(speech: np.ndarray, smooth_db: np.ndarray, phrases: np.ndarray, peak_db: float) -> Limits:
    """A television, or the next desk. They pause as the speaker does, but not for the other side."""
    if phrases.sum() < FEWEST_FRAMES or (speech[phrases] >= 0.5).mean() < HEARD_BEHIND:
        return NO_LIMITS
    behind_db = smooth_db[phrases]
    # A low share of the peaks, since the speaker's own replies reach into those phrases.
    peaks_db = np.percentile(maximum_filter1d(behind_db, PHRASE), 40)
    if (room_db := peak_db - peaks_db) < OVER_PEAKS_DB:
        return NO_LIMITS
    return np.median(behind_db), peaks_db + 2, peaks_db + np.clip(room_db / 2, *SURE_ABOVE_DB)


def _takes_turns(loud: np.ndarray, phrases: np.ndarray) -> bool:
    """Whether the loud frames are a speaker's turns, and not the shouts of one who never stops talking."""
    turns = label(maximum_filter1d(loud, 2 * PHRASE))[1]
    return turns >= FEWEST_TURNS and (~phrases[loud]).mean() >= OWN_TIME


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
