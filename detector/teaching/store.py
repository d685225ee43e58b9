"""The marks on disk. A change counts only once it is there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

from detector.errors import DetectorError
from detector.io.stamps import Stamp, stamp
from detector.teaching.coco import read_marks, write_marks
from detector.teaching.marks import Marks


class StoreError(DetectorError):
    """The file cannot be used just now. The same change may succeed later."""


class Store:
    """Any thread may use it. What another process saves to the same file is taken up."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock, self._marks = RLock(), Marks()
        self._stamp: Stamp = ()

    def read(self) -> Marks:
        """The same object, for as long as nothing changes."""
        with self._lock, _as_store_error():
            if (now := stamp(self.path)) and now != self._stamp:
                self._marks, self._stamp = read_marks(self.path), now
            return self._marks

    def update(self, change: Callable[[Marks], Marks]) -> Marks:
        with self._lock:
            marks = change(self.read())
            with _as_store_error():
                write_marks(marks, self.path)
            self._marks, self._stamp = marks, stamp(self.path)
            return marks


@contextmanager
def _as_store_error() -> Iterator[None]:
    try:
        yield
    except (DetectorError, OSError) as error:
        raise StoreError(str(error)) from error
