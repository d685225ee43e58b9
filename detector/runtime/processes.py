"""Forked workers, for many short tasks whose threads would only wait for Python's lock."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import Any

from detector.errors import DetectorError
from detector.runtime.libraries import single_threaded_opencv
from detector.runtime.logs import collect_warnings
from detector.runtime.threads import Item, Result, run_single_threaded, thread_count

_log = logging.getLogger("detector")
_function: Callable[[Any], Any]  # set in each worker
_hears_interrupts: bool  # likewise: a background job does not
_SECONDS_TO_END = 10.0  # for the tasks under way, once their results are not wanted


def can_fork() -> bool:
    """Return whether a fork is safe: on Linux, while no other thread could hold a lock."""
    return sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def in_processes(function: Callable[[Item], Result]) -> Iterator[Callable[[Item], Result]]:
    """Give a stand-in for `function`, for `map_in_order`, that runs each call in a forked worker.

    The workers share what is loaded by now, and end when this process does, however that is.
    """
    logged: set[str] = set()

    def call(item: Item) -> Result:
        task = pool.submit(_run_task, item)
        while not wait([task], 1).done:
            pool.submit(int)  # raises if the pool broke as it took the task, which loses that
        result, warnings = task.result()
        for message in warnings:
            if message not in logged:  # what is said once would come from every worker
                logged.add(message)
                _log.warning(message)
        return result

    fork, others = multiprocessing.get_context("fork"), set(multiprocessing.active_children())
    try:
        with ProcessPoolExecutor(thread_count(), fork, _start_worker, (function,)) as pool:
            with single_threaded_opencv:  # a worker would wait for ever for OpenCV's threads
                pool.submit(int)  # forks them all, before the caller starts a thread
            workers = set(multiprocessing.active_children()) - others
            try:
                yield call
            finally:
                _shut_down(pool, workers)
    except BrokenProcessPool as error:
        raise DetectorError(
            "A worker process was killed, perhaps for lack of memory. Try fewer --jobs."
        ) from error


def _shut_down(pool: ProcessPoolExecutor, workers: set[BaseProcess]) -> None:
    """Wait for the workers, but not for ever: one that is interrupted inside a lock can hang."""

    def kill() -> None:
        for each in workers:
            each.kill()

    timer = threading.Timer(_SECONDS_TO_END, kill)
    timer.start()
    try:
        pool.shutdown()
    finally:
        timer.cancel()
        timer.join()


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _function, _hears_interrupts
    _function = function
    _log.handlers, _log.propagate, sys.stderr = [], False, None  # the parent does the talking
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # Half a reply would hang the pool. A mask would not do, as a library's threads may lack it.
    _hears_interrupts = signal.signal(signal.SIGINT, signal.SIG_IGN) is not signal.SIG_IGN
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _run_task(item: Any) -> tuple[Any, list[str]]:
    try:
        with _unwinding_on_signals(), collect_warnings() as warnings:
            return run_single_threaded(_function, item), warnings
    except KeyboardInterrupt:
        os._exit(1)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let SIGINT and SIGTERM raise, so that a task leaves no partial file.

    Between tasks they must not: the pool would catch that, and the worker would live on.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if _hears_interrupts:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
