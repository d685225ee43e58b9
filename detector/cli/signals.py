"""Ctrl-C, SIGTERM and SIGHUP. This is loaded first of all, so it imports next to nothing."""

import _thread
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Event, Timer
from typing import Any

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]

_received: list[int] = []


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which unwinds as Ctrl-C does. Its argument is the signal's number."""


@contextmanager
def unwind_on_signals() -> Iterator[None]:
    """Wrap the whole program, so that a signal cleans up and exits without a traceback."""
    sys.unraisablehook = _interrupt_again
    handled = _heard_signals()
    for each in handled:
        signal.signal(each, _interrupt)
    try:
        yield
    except (KeyboardInterrupt, Exception):  # an import that is interrupted may raise anything
        if not _received:
            raise
        sys.exit(128 + _received[0])
    finally:
        for each in handled:
            signal.signal(each, signal.SIG_IGN if each.name == "SIGHUP" else signal.SIG_DFL)


@contextmanager
def stop_on_signal(stop: Event) -> Iterator[None]:
    """Let the first signal only set `stop`, since live input has no other normal end."""

    def handle(number: int, frame: object) -> None:
        if stop.is_set() and signal.Signals(number).name != "SIGHUP":
            _interrupt(number, frame)
        stop.set()

    with ExitStack() as stack:
        for each in {signal.SIGINT, *_heard_signals()}:
            stack.callback(signal.signal, each, signal.signal(each, handle))
        yield


def _heard_signals() -> list[signal.Signals]:
    """Leave out those that are ignored, as in a background job or under nohup."""
    return [each for each in _ENDINGS if signal.getsignal(each) is not signal.SIG_IGN]


def _interrupt(number: int, frame: object) -> None:
    # A closing terminal sends SIGHUP twice, and the second must not break into the clean-up.
    if _received and signal.Signals(number).name == "SIGHUP":
        return
    _received.append(number)
    raise KeyboardInterrupt if number == signal.SIGINT else Terminated(number)


def _interrupt_again(unraisable: Any) -> None:
    """An exception cannot leave a callback or a finaliser, of which imports and numba have many."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt) and _received:
        Timer(0.01, _thread.interrupt_main, [_received.pop()]).start()
    else:
        sys.__unraisablehook__(unraisable)
