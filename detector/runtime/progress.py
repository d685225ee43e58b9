"""Report progress through long loops. The command line draws it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import Any

from detector.errors import Cancelled, SettingsError
from detector.runtime.threads import Item

Display = Callable[[Iterable[Any], str, int], Iterable[Any]]
Progress = Callable[[str, int, int], object]  # a stage, how many items are done, and of how many

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    """Pass the items through the current progress display, if there is one."""
    display = _display.get()
    return items if display is None else display(items, description, total)


@contextmanager
def use_display(display: Display) -> Iterator[None]:
    """Show the loops that `track` wraps inside the block on `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def report_progress(progress: Progress | None, cancel: Event | None) -> Iterator[None]:
    """Call `progress` for each tracked item in the block, and stop once `cancel` is set."""
    can_cancel = cancel is None or hasattr(cancel, "is_set")
    if not (progress is None or callable(progress)) or not can_cancel:
        raise SettingsError("`progress` must be a function, and `cancel` a threading.Event.")
    outer = _display.get()

    def display(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
        for done, item in enumerate(outer(items, description, total) if outer else items, 1):
            if progress:
                progress(description, done, total)
            if cancel and cancel.is_set():
                raise Cancelled("The work was cancelled.")
            yield item

    with use_display(display):
        yield
