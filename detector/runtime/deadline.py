"""A time by which the work on this thread must end. Long loops check it between their steps."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

from detector.errors import Cancelled

Item = TypeVar("Item")

_deadline: ContextVar["Deadline | None"] = ContextVar("deadline", default=None)


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.end = time.monotonic() + seconds

    def run(self, work: Callable[[], Item]) -> Item:
        """Call `work`, which raises `Cancelled` once it cannot end in time."""
        token = _deadline.set(self)
        try:
            return work()
        finally:
            _deadline.reset(token)

    def expire(self) -> None:
        """Stop the work at its next step. Any thread may call this."""
        self.end = -math.inf


def check_deadline(seconds_needed: float = 0) -> None:
    if (deadline := _deadline.get()) and time.monotonic() + seconds_needed > deadline.end:
        raise Cancelled("The work cannot end in the time allowed.")


def keep_pace(steps: Sequence[Item]) -> Iterator[Item]:
    """Yield steps of equal cost, and give up as soon as the rest would miss the deadline."""
    fastest = math.inf
    for done, step in enumerate(steps):
        # The first step alone is no guide, since it may include a warm-up.
        check_deadline(fastest * (len(steps) - done) if done > 1 else 0)
        start = time.monotonic()
        yield step
        fastest = min(fastest, time.monotonic() - start)
