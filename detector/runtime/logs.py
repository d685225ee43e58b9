"""Collect the library's warnings, or mute its messages, for a while."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def collect_warnings(thread: int | None = None) -> Iterator[list[str]]:
    """Give a list of the warnings logged in the block, by any thread or only by `thread`."""
    messages: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if thread in (None, record.thread):
                messages.append(record.getMessage())

    logger, collector = logging.getLogger("detector"), Collector(logging.WARNING)
    logger.addHandler(collector)
    try:
        yield messages
    finally:
        logger.removeHandler(collector)


@contextmanager
def mute_loggers(*packages: str) -> Iterator[None]:
    """Drop what this thread logs from these packages in the block."""
    thread, names = threading.get_ident(), list(logging.root.manager.loggerDict)
    loggers = [logging.getLogger(name) for name in names if name.startswith(packages)]

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    with ExitStack() as stack:
        for logger in loggers:
            logger.addFilter(is_from_elsewhere)
            stack.callback(logger.removeFilter, is_from_elsewhere)
        yield
