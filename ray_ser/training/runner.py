"""Where the work of training runs. This runner uses the calling process; ray_ser.distributed has another."""

from collections.abc import Callable, Sequence

from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.training.feature_plan import ShardPlan
from ray_ser.training.team import Team


class Runner:
    def __init__(self, cache: str, tell: Callable[[str], None] = lambda _: None) -> None:
        self.cache = cache
        self.tell = tell

    def extract(self, plans: Sequence[ShardPlan], settings: FeatureSettings) -> None:
        from ray_ser.training.extraction import ShardExtractor

        extractor = ShardExtractor(settings)
        for plan in plans:
            extractor(plan)

    def train(self, task: Callable[[Team], None]) -> None:
        """Runs one task on a team of workers."""
        task(Team())

    def map[T](self, tasks: Sequence[Callable[[Team], T]]) -> list[T]:
        """Runs independent tasks, each on a worker of its own."""
        return [task(Team()) for task in tasks]
