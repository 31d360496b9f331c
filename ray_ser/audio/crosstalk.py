"""Tells copies and mixes of other channels from those that have a speaker of their own, and an echo."""

from collections.abc import Mapping, Sequence
from itertools import combinations, permutations

import numpy as np

from ray_ser.audio.leaks import STRONG_DB, Leak, Route, with_tail
from ray_ser.audio.voice import FRAME_S, Activity

OWN_ABOVE_DB = 6
FAINTEST_COPY_DB = -9
"""A channel that holds nothing but a fainter copy is a silent party's, with the other's echo on it."""


def find_crosstalk(channels: Mapping[int, Activity]) -> tuple[tuple[int, ...], list[Leak]]:
    """The channels that are neither a copy nor a mix of others, and the echoes among those."""
    routes = {pair: Route(*pair, channels) for pair in permutations(channels, 2)}
    leaks = {pair: route.usual for pair, route in routes.items() if route.usual}
    kept = list(channels)
    for target in kept[::-1]:
        into = [leaks[source, target] for source in kept if (source, target) in leaks]
        if _is_mix(into, leaks, channels):
            kept.remove(target)
    for leak in leaks.values():
        if leak.source in kept and leak.target in kept and _is_copy(leak, channels):
            kept.remove(max(leak.source, leak.target))
    return tuple(kept), [leak for pair in permutations(kept, 2) for leak in routes[pair].echoes()]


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
    back = Leak(leak.target, leak.source, -leak.lag, -leak.gain_db, leak.frames, leak.during)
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
