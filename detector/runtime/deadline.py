"""A time by which the work on this thread must end. Long loops check it between their steps."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

from detector.errors import Cancelled

Item = TypeVar("Item")
Result = TypeVar("Result")

_deadline: ContextVar["Deadline | None"] = ContextVar("deadline", default=None)


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._end, self._is_cancelled = seconds, math.inf, False

    def run(self, work: Callable[..., Result], *arguments: object) -> Result:
        """Start the clock and call `work`, which raises `Cancelled` once it cannot end in time."""
        self._end, token = time.monotonic() + self._seconds, _deadline.set(self)
        try:
            return work(*arguments)
        finally:
            _deadline.reset(token)

    def cancel(self) -> None:
        """Stop the work at its next step. Any thread may call this."""
        self._is_cancelled = True

    def check(self, seconds_needed: float = 0) -> None:
        if self._is_cancelled or time.monotonic() + seconds_needed > self._end:
            raise Cancelled("The work cannot end in the time allowed.")


def bind_deadline(function: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """Make `function` check this thread's deadline first, on whichever thread it is called."""
    if not (deadline := _deadline.get()):
        return function

    def call(item: Item) -> Result:
        deadline.check()
        return function(item)

    return call


def keep_pace(steps: Sequence[Item]) -> Iterator[Item]:
    """Yield steps of equal cost, and give up as soon as the rest would miss the deadline."""
    deadline, fastest = _deadline.get() or Deadline(math.inf), math.inf
    for done, step in enumerate(steps):
        # The first step alone is no guide, since it may include a warm-up.
        deadline.check(fastest * (len(steps) - done) if done > 1 else 0)
        start = time.monotonic()
        yield step
        fastest = min(fastest, time.monotonic() - start)
