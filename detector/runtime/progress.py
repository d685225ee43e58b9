"""Progress through long loops. The library only reports it; the command line draws it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Display = Callable[[Iterable[Any], str, int], Iterable[Any]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    """The same items, counted by the display in force, if any."""
    display = _display.get()
    return items if display is None else display(items, description, total)


@contextmanager
def displayed_by(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
