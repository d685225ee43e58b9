"""The one way in which hot loops are compiled."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, and so vectorised. Infinities and NaN keep their meaning.
_RELAXED = {"reassoc", "contract", "nsz", "arcp"}


def compiled(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def compiled_sums(function: Function) -> Function:
    """Like `compiled`, for loops over float sums whose order does not matter."""
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_RELAXED)
    return cast(Function, jit(function))


@cache
def _announce_once() -> None:
    log.info("Compiling for this processor; later runs will start at once.")


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("detector."):
            _announce_once()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
