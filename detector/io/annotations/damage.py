"""A damaged file stops the reading of a set, unless the caller collects such faults."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from detector.errors import AnnotationError

_faults: ContextVar[dict[str, None] | None] = ContextVar("faults", default=None)


@contextmanager
def collect_damage() -> Iterator[dict[str, None]]:
    """Pass over damaged files in this block. The keys say what is wrong with each."""
    faults: dict[str, None] = {}
    token = _faults.set(faults)
    try:
        yield faults
    finally:
        _faults.reset(token)


@contextmanager
def reading_one_file() -> Iterator[None]:
    """Mark the reading of a file without which the rest of the set still makes sense."""
    try:
        yield
    except AnnotationError as error:
        if (faults := _faults.get()) is None:
            raise
        faults[str(error)] = None
