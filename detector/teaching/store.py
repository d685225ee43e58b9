"""The marks on disk. A change counts only once it is there."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from detector.errors import DetectorError
from detector.io.stamps import Stamp, stamp
from detector.teaching.coco import read_marks, write_marks
from detector.teaching.marks import Marks


class StoreError(DetectorError):
    """The file cannot be used just now. The same change may succeed later."""


class Store:
    """A marks file, which no other store can open until this one is closed."""

    def __init__(self, path: Path) -> None:
        self.path, self._folder = path, path.resolve().parent
        self._marks = Marks(id=uuid.uuid4().hex)
        self._stamp: Stamp = ()
        self._device = self._folder.stat().st_dev
        self._lock = FileLock(self._folder / f".{path.resolve().name}.lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout as error:
            raise DetectorError(
                f"Another `detector teach` is using {path}. Go on in its page, or stop it first."
            ) from error
        except OSError as error:
            raise DetectorError(f"Cannot lock {self._lock.lock_file}: {error.strerror}.") from error

    def close(self) -> None:
        self._lock.release()

    @property
    def is_deleted(self) -> bool:
        """Whether the file has gone since it was last read or written."""
        return bool(self._stamp) and not self.path.exists()

    def read(self) -> Marks:
        """Return the same object for as long as the file stays the same."""
        with _as_store_error():
            if not (now := stamp(self.path)):
                self._check_reachable()
            elif now != self._stamp:
                self._marks, self._stamp = read_marks(self.path), now
                self._device = self._folder.stat().st_dev
            return self._marks

    def write(self, marks: Marks) -> None:
        with _as_store_error():
            if not self.path.exists():
                self._check_reachable()
            write_marks(marks, self.path)
        self._marks, self._stamp = marks, stamp(self.path)

    def _check_reachable(self) -> None:
        """A folder made anew, or a bare mount point, would hide what is written to it."""
        if not self._folder.is_dir() or self._folder.stat().st_dev != self._device:
            raise out_of_reach(self._folder)


def out_of_reach(folder: Path) -> StoreError:
    return StoreError(f"{folder} is out of reach. Keep this tab open, and bring the folder back.")


@contextmanager
def _as_store_error() -> Iterator[None]:
    try:
        yield
    except (DetectorError, OSError) as error:
        raise StoreError(str(error)) from error
