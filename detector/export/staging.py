"""Writing a folder all at once, so that an interrupted run leaves nothing that looks whole."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from detector.errors import DetectorError
from detector.runtime.files import check_writable

_PREFIX = ".partial-"


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder, whose files move into `folder` only if the block ends normally.

    If `folder` exists, it keeps its other files, and those of the same names are replaced.
    """
    target = folder.resolve()
    home = target if target.is_dir() else target.parent  # on the same disk, so that moves are quick
    check_writable(home / _PREFIX)
    with TemporaryDirectory(prefix=_PREFIX, dir=home) as scratch:
        stage = Path(scratch, "files")  # unlike `scratch`, it has the usual permissions
        stage.mkdir()
        yield stage
        try:
            with ExitStack() as undo:
                _move(stage, target, undo)
                undo.pop_all()
        except OSError as error:
            raise DetectorError(f"Cannot write {folder}: {error.strerror}.") from error


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    if source.is_dir() and target.is_dir():
        for child in sorted(source.iterdir()):
            _move(child, target / child.name, undo)
    elif os.path.lexists(target):
        source.replace(target)
    else:
        undo.callback(os.rename, source.rename(target), source)


def check_unused(path: Path) -> None:
    """Refuse a path that holds anything but the hidden remains of a killed run."""
    is_empty = path.is_dir() and all(each.name.startswith(_PREFIX) for each in path.iterdir())
    if os.path.lexists(path) and not is_empty:
        raise DetectorError(f"{path} exists, and may hold corrections. Give a new name.")
    check_writable(path / "a" if path.is_dir() else path)
