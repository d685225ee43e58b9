"""Decorators that compile hot loops with numba."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from detector.runtime.code_cache import enable_cache
from detector.runtime.forks import hold_during_forks

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, and so vectorised. Infinities and NaN keep their meaning.
_RELAXED = {"reassoc", "contract", "nsz", "arcp"}
# Without numba's runtime, a view of an array costs no atomic count of references.
_njit = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


def compiled(function: Function, **options: Any) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL.

    It can neither allocate an array nor return one: the caller passes them in.
    """
    dispatcher = _njit(function, **{"nogil": True} | options)
    try:
        enable_cache(dispatcher)
    except (OSError, RuntimeError):
        _log_once(logging.WARNING, "No folder can keep compiled code. Set NUMBA_CACHE_DIR.")
    return cast(Function, dispatcher)


def compiled_sums(function: Function) -> Function:
    """Like `compiled`, for loops over float sums whose order does not matter."""
    return compiled(function, fastmath=_RELAXED)


def compiled_brief(function: Function) -> Function:
    """Like `compiled`, for a few microseconds of work. To hand the GIL over would take longer."""
    return compiled(function, nogil=False)


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls. It is inlined, and compiles sooner."""
    return cast(Function, _njit(function, no_cpython_wrapper=True, forceinline=True))


@cache
def _log_once(level: int, message: str) -> None:
    log.log(level, message)


class _CompileListener(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("detector."):
            _log_once(logging.INFO, "Compiling for this processor; later runs will start at once.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())
hold_during_forks(global_compiler_lock)
