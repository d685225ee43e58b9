"""Spread work over threads. Results come back in order, so they never depend on `jobs`."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Real
from typing import Any, TypeVar

from detector.errors import SettingsError
from detector.runtime.deadline import bind_deadline

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def _cores() -> int:
    from joblib import cpu_count  # it knows container quotas, but is slow to import

    return cpu_count()


def thread_count(jobs: int | None = None) -> int:
    """Return how many threads `jobs` stands for. None and -1 mean as many as the limit allows."""
    if jobs not in (None, -1) and not (isinstance(jobs, Real) and jobs >= 1 and not jobs % 1):
        raise SettingsError(f"jobs is {jobs}; give 1, 2 or more, or leave it out for every core.")
    if jobs == 1:
        return 1
    most = _limit.get() or _cores()
    return most if jobs is None or jobs == -1 else min(int(jobs), most)


@contextmanager
def limit_threads(jobs: int | None) -> Iterator[None]:
    """Limit the threads used in the block. Public calls set this; inner limits only narrow it."""
    token = _limit.set(thread_count(jobs))
    try:
        yield
    finally:
        _limit.reset(token)


def run_single_threaded(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` as one task among many: whatever it calls starts no further threads."""
    with limit_threads(1):
        return function(*arguments)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Kept between calls, since a frame takes only milliseconds. A forked process needs its own.
    return ThreadPoolExecutor(threads, thread_name_prefix="detector")


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> Generator[Result, None, None]:
    """Map lazily on threads. Only a few items are in flight, so memory stays flat."""
    threads = thread_count(jobs)
    if threads == 1:
        yield from (run_single_threaded(function, item) for item in items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(threads, os.getpid()).submit(run_single_threaded, function, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def map_on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None
) -> list[Result]:
    """Map short tasks on threads. The caller works too, which saves a hand-over for each item."""
    function = bind_deadline(function)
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
    helpers = [pool.submit(run_single_threaded, work) for _ in range(threads - 1)]
    run_single_threaded(work)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(items))]
