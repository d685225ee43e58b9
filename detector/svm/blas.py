"""BLAS's own threads, held to a number so that they and ours never outnumber the cores."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@cache
def _controller(with_scipy: bool) -> ThreadpoolController:
    # Finding the libraries takes milliseconds. SciPy brings a second BLAS when it is imported.
    return ThreadpoolController()


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """The limit is the whole process's: the first thread in sets it, and the last out lifts it."""
    global _holders
    with _lock:
        if not _holders:
            controller = _controller("scipy.linalg" in sys.modules)
            _limit.enter_context(controller.limit(limits=count, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
