"""Let shards grow when workers finish them faster than the driver can cheaply handle them."""

from ray_ser.batch.workload import LARGEST_SHARD_S

SHARDS_A_SECOND = 4
"""Ray Data costs the driver some 15 ms of CPU for each, whatever its size."""
MOST_GROWTH = 8
WINDOW_S = 5.0


class Pace:
    def __init__(self) -> None:
        self.growth = 1.0
        """How many times their usual size shards should have, at the rate of the last few seconds."""
        self._since: float | None = None
        self._audio_s = 0.0

    def add(self, audio_s: float, now: float) -> None:
        """This much has come back."""
        if self._since is None:
            self._since = now
            return
        self._audio_s += audio_s
        if now - self._since >= WINDOW_S:
            wanted_s = self._audio_s / (now - self._since) / SHARDS_A_SECOND
            self.growth = min(max(wanted_s / LARGEST_SHARD_S, 1), MOST_GROWTH)
            self._since, self._audio_s = now, 0.0
