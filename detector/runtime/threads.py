"""Threads on this machine. Results come back in order, so they never depend on `jobs`."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from detector.errors import SettingsError

Item = TypeVar("Item")
Result = TypeVar("Result")

_state = threading.local()


@cache
def _cores() -> int:
    from joblib import cpu_count  # it knows container quotas, but is slow to import

    return cpu_count()


def thread_count(jobs: int | None) -> int:
    """How many threads `jobs` stands for. None and -1 are every core; nested work gets one."""
    if jobs is not None and (jobs < 1 or jobs % 1) and jobs != -1:
        raise SettingsError(f"jobs is {jobs}; give 1, 2 or more, or leave it out for every core.")
    if jobs == 1 or getattr(_state, "nested", False):
        return 1
    return _cores() if jobs is None or jobs == -1 else min(int(jobs), _cores())


def alone(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` as one task among many: whatever it calls starts no further threads."""
    outer = getattr(_state, "nested", False)
    _state.nested = True
    try:
        return function(*arguments)
    finally:
        _state.nested = outer


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Kept between calls, since a frame takes only milliseconds. A forked process needs its own.
    return ThreadPoolExecutor(threads, thread_name_prefix="detector")


def stream(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Iterator[Result]:
    """`map` on threads, lazily: only a few items are in flight, so memory stays flat."""
    threads = thread_count(jobs)
    if threads == 1:
        yield from (alone(function, item) for item in items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(threads, os.getpid()).submit(alone, function, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def share(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None
) -> list[Result]:
    """`map` on threads for short tasks: the caller works too, and nobody waits between items."""
    threads = min(thread_count(jobs), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    queue = deque(enumerate(items))

    def work() -> None:
        try:
            while True:
                try:
                    index, item = queue.popleft()
                except IndexError:
                    return
                results[index] = function(item)
        finally:
            queue.clear()  # after a failure or Ctrl-C the others stop too

    pool = _pool(thread_count(jobs), os.getpid())
    helpers = [pool.submit(alone, work) for _ in range(threads - 1)]
    alone(work)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(items))]
