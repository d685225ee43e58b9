"""Keep OpenCV and BLAS to one thread while ours are at work, and restore them afterwards."""

import threading
from collections.abc import Callable
from contextlib import ContextDecorator
from typing import Any

Restore = Callable[[], Any]


class _OneThread(ContextDecorator):
    """The limit is global, so the first to enter sets it and the last to leave lifts it."""

    def __init__(self, limit: Callable[[], Restore]) -> None:
        self._limit = limit
        self._lock = threading.Lock()
        self._inside = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._restore = self._limit()
            self._inside += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._restore()


def _limit_opencv() -> Restore:
    import cv2

    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    return lambda: cv2.setNumThreads(before)


def _limit_blas() -> Restore:
    import scipy.linalg  # noqa: F401  it brings a BLAS of its own, which must be loaded to be seen
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas").restore_original_limits


quiet_opencv = _OneThread(_limit_opencv)
quiet_blas = _OneThread(_limit_blas)
