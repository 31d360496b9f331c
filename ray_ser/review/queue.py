"""The turns whose labels would teach a model the most. Choosing them reads every segment."""

import threading
from collections.abc import Collection
from concurrent.futures import Future, wait

from ray_ser.reporting.candidates import choose_segments
from ray_ser.reporting.sheet_format import clip_path
from ray_ser.reporting.turns import Row

CHOSEN = 2000
WAIT_S = 2.0


class Queue:
    def __init__(self, output: str) -> None:
        self._output = output
        self._choice: Future[list[Row]] | None = None
        self._count = 0

    def forget(self) -> None:
        """The tables have changed."""
        if self._choice and self._choice.done():
            self._choice = None

    def unlabelled(self, labelled: Collection[str]) -> list[Row] | None:
        """The most useful first, or None while they are still being chosen."""
        if self._choice is None or self._count < len(labelled) + CHOSEN // 2:
            self._choice, self._count = Future(), len(labelled) + CHOSEN
            threading.Thread(target=self._choose, args=[self._choice], daemon=True).start()
        choice = self._choice
        if not wait([choice], WAIT_S).done:
            return None
        if choice.exception():
            self._choice = None
        return [turn for turn in choice.result() if clip_path(turn) not in labelled]

    def _choose(self, choice: Future[list[Row]]) -> None:
        try:
            choice.set_result(choose_segments(self._output, self._count).to_dict("records"))
        except Exception as error:
            choice.set_exception(error)
