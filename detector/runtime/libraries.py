"""Limit the threads of OpenCV and BLAS while ours are at work, and restore them afterwards."""

import threading
from collections.abc import Callable
from contextlib import ContextDecorator
from functools import cache, partial
from typing import Any

from detector.runtime.forks import hold_during_forks

Restore = Callable[[], Any]


class _Limit(ContextDecorator):
    """A process-wide thread limit: the first to enter sets it, and the last to leave lifts it."""

    def __init__(self, impose: Callable[[], Restore], holders: "_Holders") -> None:
        self._impose, self._holders = impose, holders

    def __enter__(self) -> None:
        with self._holders.lock:
            if not self._holders.threads:
                self._holders.lift()  # one that a fork left behind
                self._holders.restore = self._impose()
            self._holders.threads.append(threading.get_ident())

    def __exit__(self, *failure: object) -> None:
        with self._holders.lock:
            threads, own = self._holders.threads, threading.get_ident()
            if threads:  # a generator may be closed by another thread than the one that began it
                threads.remove(own if own in threads else threads[0])
            if not threads:
                self._holders.lift()


class _Holders:
    """The threads that are inside one library's limit, once for each time that they entered."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.threads: list[int] = []
        self.restore: Restore | None = None
        hold_during_forks(self.lock, self._forget_other_threads)

    def lift(self) -> None:
        if self.restore:
            self.restore()
            self.restore = None

    def _forget_other_threads(self) -> None:
        self.threads = [each for each in self.threads if each == threading.get_ident()]
        self.lock.release()


def _limit_opencv() -> Restore:
    import cv2

    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    return lambda: cv2.setNumThreads(before)


@cache
def _blas_libraries() -> Any:
    """Find the loaded BLAS libraries, which takes milliseconds."""
    import scipy.linalg  # noqa: F401  it brings a BLAS of its own, which must be loaded to be seen
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _limit_blas(threads: int) -> Restore:
    limit = _blas_libraries().limit(limits=threads)
    _release_blas()

    def restore() -> None:
        limit.restore_original_limits()
        _release_blas()

    return restore


def _release_blas() -> None:
    """Let other threads set a limit, which threadpoolctl ignores until this one leaves a block."""
    with _blas_libraries().limit():
        pass


_blas_holders = _Holders()


def limit_blas_threads(count: int) -> _Limit:
    """Hold BLAS to `count` threads. Inside another such limit, the outer one stands."""
    return _Limit(partial(_limit_blas, count), _blas_holders)


single_threaded_opencv = _Limit(_limit_opencv, _Holders())
single_threaded_blas = limit_blas_threads(1)
