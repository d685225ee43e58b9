"""Standard error: the library's log, and its progress as bars on a terminal or lines in a log."""

import logging
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from detector.runtime.progress import use_display
from detector.wording import printable

SECONDS_BETWEEN_LINES = 10.0


def say(message: str) -> None:
    """Print to standard error, escaping what could move the cursor or recolour the terminal."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


@contextmanager
def reporting(quiet: bool, bars: bool = True) -> Iterator[None]:
    """Show the library's messages inside this block; if `quiet`, only its warnings."""
    logger, handler = logging.getLogger("detector"), _Handler()
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        stack.callback(logger.removeHandler, handler)
        logger.setLevel(logging.WARNING if quiet else logging.INFO)
        logger.addHandler(handler)
        stack.callback(setattr, warnings, "showwarning", warnings.showwarning)
        warnings.showwarning = _show_warning
        if not quiet:
            has_bars = bars and sys.stderr.isatty()
            stack.enter_context(use_display(stack.enter_context(_Bars()) if has_bars else _lines))
        yield


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def _show_warning(message: Warning | str, *source: object, **more: object) -> None:
    say(f"Warning: {message}")


def _lines(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    """Print the progress now and then, and not at all for a loop that ends soon."""
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            say(f"{description}: {done} of {total}" if total else f"{description}: {done}")
            last = time.monotonic()


class _Bars:
    """A bar for each loop that is running. Rich is loaded when the first one starts."""

    def __enter__(self) -> "_Bars":
        self._progress: Any = None
        return self

    def __exit__(self, *failure: object) -> None:
        if self._progress:
            self._progress.stop()

    def __call__(self, items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
        if total == 1:
            yield from items
            return
        progress = self._progress = self._progress or self._start()
        task = progress.add_task(printable(description), total=total or None)
        try:
            for item in items:
                yield item
                progress.advance(task)
        finally:
            progress.remove_task(task)
            progress.refresh()

    @staticmethod
    def _start() -> Any:
        from rich import progress as rich
        from rich.console import Console

        progress = rich.Progress(
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(),
            rich.MofNCompleteColumn(),
            rich.TimeRemainingColumn(),
            console=Console(stderr=True, markup=False, emoji=False, highlight=False),
            transient=True,
            redirect_stdout=False,  # results stay on standard output
        )
        progress.start()
        return progress
