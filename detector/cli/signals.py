"""Ctrl-C and SIGTERM. This is loaded first of all, so it imports next to nothing."""

import _thread
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Event, Timer
from typing import Any


class Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds as Ctrl-C does."""


_received: list[int] = []


@contextmanager
def quiet_interrupts() -> Iterator[None]:
    """Around the whole program: Ctrl-C ends it without a traceback, whatever it was doing."""
    sys.unraisablehook = _interrupt_again
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is in a background job
        signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    except (KeyboardInterrupt, Exception):  # an import that is interrupted may raise anything
        if not _received:
            raise
        sys.exit(128 + _received[0])
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def stopping(is_live: bool) -> Iterator[Event]:
    """Let SIGTERM close the outputs, as Ctrl-C does.

    Live input has no other end, so there the first signal only sets the event.
    """
    stop = Event()

    def handle(number: int, frame: object) -> None:
        if stop.is_set() or not is_live:
            _interrupt(number, frame)
        stop.set()

    with ExitStack() as stack:
        for each in (signal.SIGTERM, signal.SIGINT) if is_live else (signal.SIGTERM,):
            stack.callback(signal.signal, each, signal.signal(each, handle))
        yield stop


def _interrupt(number: int, frame: object) -> None:
    _received.append(number)
    raise Terminated if number == signal.SIGTERM else KeyboardInterrupt


def _interrupt_again(unraisable: Any) -> None:
    """An exception cannot leave a callback or a finaliser, of which imports and numba have many."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt) and _received:
        Timer(0.01, _thread.interrupt_main, _received[-1:]).start()
    else:
        sys.__unraisablehook__(unraisable)
