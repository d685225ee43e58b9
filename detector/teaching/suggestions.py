"""Which image to mark next: the one that the model is least sure of, among those it has tried."""

from collections.abc import Callable, Sequence
from threading import Event

import numpy as np

from detector.errors import ImageError
from detector.teaching.marks import Marks

_TRIED, _TRIED_AT_LEAST = 8, 2  # images, after each round; the latter even if marks keep coming
_KEPT = 3  # of the most uncertain, that are tried again with the next model


class Suggestions:
    def __init__(self, names: Sequence[str]) -> None:
        # Neighbours in a folder are often alike, so images take their turns in no such order.
        self._queue = [names[at] for at in np.random.default_rng(0).permutation(len(names))]
        self._best: list[str] = []
        self.unreadable: set[str] = set()

    def look_ahead(self, marks: Marks, uncertainty: Callable[[str], float], stop: Event) -> None:
        """Rank a few open images, however large the folder is."""
        kept = [name for name in self._best if self._is_open(name, marks)][:_KEPT]
        fresh = [name for name in self._queue if self._is_open(name, marks) and name not in kept]
        scores: dict[str, float] = {}
        for name in (kept + fresh)[:_TRIED]:
            if stop.is_set() and len(scores) >= _TRIED_AT_LEAST:
                break
            try:
                scores[name] = uncertainty(name)
            except ImageError:
                self.unreadable.add(name)
        self._best = sorted(scores, key=scores.__getitem__, reverse=True)
        self._queue = sorted(self._queue, key=scores.__contains__)

    def after(self, current: str | None, marks: Marks) -> str | None:
        """Return the image to mark next, or None if every other one is done."""
        names = (name for part in (self._best, self._queue) for name in part)
        return next(
            (name for name in names if name != current and self._is_open(name, marks)), None
        )

    def _is_open(self, name: str, marks: Marks) -> bool:
        return name not in self.unreadable and marks.state(name) != "done"
