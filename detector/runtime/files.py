"""Writing that never leaves half a file."""

import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from detector.errors import DetectorError

if sys.platform != "win32":
    import fcntl

_PARTIAL = re.compile(r"\.[0-9a-f]{32}\.partial")
_MANY_FILES = 200
_large_folders: set[Path] = set()  # cleared once, or saving many files would take quadratic time


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, not after the work, if `path` cannot be written. Makes its folder."""
    path = Path(path)
    if path.is_dir():
        raise DetectorError(f"Cannot write {path}: it is a folder. Give a file name.")
    with _naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` only once all of them are on disk."""
    path = Path(path)
    with _naming(path):
        if path.exists() and not path.is_file():  # a device or pipe cannot be swapped
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()  # a link keeps pointing at the file
        target.parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(target.parent)
        with _partial_file(target.parent) as partial:
            with partial.open("wb") as stream:
                _copy_access(target, partial)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(target)


@contextmanager
def _partial_file(folder: Path) -> Iterator[Path]:
    """A new file, locked for as long as its writer lives, and gone afterwards."""
    with ExitStack() as stack:
        while True:
            partial = folder / f".{uuid.uuid4().hex}.partial"
            stack.callback(partial.unlink, missing_ok=True)
            if sys.platform == "win32":
                break
            lock = stack.enter_context(partial.open("xb"))
            with suppress(OSError):  # where there are no locks, nothing is cleared either
                fcntl.flock(lock, fcntl.LOCK_EX)
            if partial.exists():  # else it was cleared just before it was locked
                break
        yield partial


def _clear_abandoned(folder: Path) -> None:
    """Remove what killed writers have left."""
    if sys.platform == "win32" or folder in _large_folders:
        return
    with suppress(OSError):
        names = os.listdir(folder)  # noqa: PTH208
        if len(names) > _MANY_FILES:
            _large_folders.add(folder)
        for name in filter(_PARTIAL.fullmatch, names):
            with suppress(OSError), (folder / name).open("rb") as stream:
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
                (folder / name).unlink()


def _copy_access(earlier: Path, later: Path) -> None:
    """The mode, and the group and owner where that is allowed."""
    with suppress(OSError):
        shutil.copymode(earlier, later)
        if sys.platform != "win32":
            os.chown(later, -1, earlier.stat().st_gid)
            os.chown(later, earlier.stat().st_uid, -1)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DetectorError(f"Cannot write {path}: {error.strerror or error}.") from error
