"""Writing that never leaves half a file."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from detector.errors import DetectorError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, not after the work, if `path` cannot be written. Makes its folder."""
    path = Path(path)
    if path.is_dir():
        raise DetectorError(f"Cannot write {path}: it is a folder. Give a file name.")
    with _naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` only once all of them are on disk."""
    path = Path(path)
    with _naming(path):
        if path.exists() and not path.is_file():  # a device or pipe cannot be swapped
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()  # a link keeps pointing at the file
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DetectorError(f"Cannot write {path}: {error.strerror or error}.") from error
