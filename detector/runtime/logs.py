"""Collect the library's warnings in a list, for output that has a place for them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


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
