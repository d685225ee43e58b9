"""Write files whole or not at all, and make private folders."""

import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from detector.errors import DetectorError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, not after the work, if `path` cannot be written. Makes its folder."""
    path = Path(path)
    if path.is_dir():
        raise DetectorError(f"Cannot write {path}: it is a folder. Give a file name.")
    with _name_failures(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a stream whose bytes replace `path` only once all of them are on disk."""
    path = Path(path)
    with _name_failures(path):
        if path.exists() and not path.is_file():  # a device or pipe cannot be swapped
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()  # a link keeps pointing at the file
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")  # tempfile ignores the umask
        try:
            with partial.open("xb") as stream:
                _copy_access(target, partial)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def make_private_folder(folder: Path) -> Path:
    """Make a folder that only this user can enter. Raises OSError if it is another user's."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if sys.platform != "win32" and folder.lstat().st_uid != os.geteuid():
        raise PermissionError(f"{folder} belongs to another user")
    folder.chmod(0o700)
    return folder


def _copy_access(earlier: Path, later: Path) -> None:
    """Copy the mode, and the group and owner where that is allowed."""
    with suppress(OSError):
        shutil.copymode(earlier, later)
        if sys.platform != "win32":
            os.chown(later, -1, earlier.stat().st_gid)
            os.chown(later, earlier.stat().st_uid, -1)


@contextmanager
def _name_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DetectorError(f"Cannot write {path}: {error.strerror or error}.") from error
