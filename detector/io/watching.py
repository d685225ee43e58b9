"""A folder that fills with images."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event

import watchfiles

from detector.errors import ImageError
from detector.io.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, files_under
from detector.io.images.files import check_decodes
from detector.io.stamps import Stamp, stamp
from detector.io.video.sources import is_video

# How long a file must stay as it is:
QUIET_SECONDS = 0.3  # an image that decodes
PATIENT_SECONDS = 10.0  # any other, and a video, of which half may decode as well as the whole
_POLL_MILLISECONDS = 100
_MOST_AT_ONCE = 32


def watch_folder(folder: str | os.PathLike[str], stop: Event | None = None) -> Iterator[Path]:
    """Each image in a folder, and then each that is added or changed, once it is whole.

    Args:
        folder: its subfolders are watched too.
        stop: set it to end the watch.
    """
    for paths in arrivals(Path(folder), stop or Event(), videos=False):
        yield from paths


def arrivals(
    folder: Path, stop: Event, videos: bool, left_out: Sequence[Path] = ()
) -> Iterator[list[Path]]:
    """The files that have become ready, a few at a time, but none from the folders `left_out`."""
    if not folder.is_dir():
        raise ImageError(f"There is no folder {folder} to watch. Check the path.")
    real, files = folder.resolve(), _Files(folder, videos, left_out)
    changes = watchfiles.watch(
        real,
        watch_filter=None,
        debounce=_POLL_MILLISECONDS,
        rust_timeout=_POLL_MILLISECONDS,
        yield_on_timeout=True,
        stop_event=stop,
    )
    identity = folder.stat().st_ino
    for number, changed in enumerate(changes):
        if not folder.is_dir() or folder.stat().st_ino != identity:
            raise ImageError(f"The watched folder {folder} has been moved or removed.")
        # The first search comes only now that the watch has begun, so no file slips between them.
        if not number:
            files.search(folder)
        for change, name in sorted(changed):
            path = folder / Path(name).relative_to(real)
            if not path.is_dir():
                files.notice(path)
            elif change is watchfiles.Change.added:  # it may have been moved here, full
                files.search(path)
        while not stop.is_set() and (ready := files.ready()):
            yield ready


class _Files:
    """Those that are still being written, and those that have been handed on."""

    def __init__(self, folder: Path, videos: bool, left_out: Sequence[Path]) -> None:
        self._folder, self._left_out = folder, [each.resolve() for each in left_out]
        self._suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES if videos else IMAGE_SUFFIXES
        self._pending: dict[Path, tuple[Stamp, float]] = {}  # and since when
        self._done: dict[Path, Stamp] = {}

    def search(self, folder: Path) -> None:
        try:
            for path in files_under(folder, self._suffixes):
                self.notice(path)
        except ImageError:
            if folder.exists():  # and has not just gone again
                raise

    def notice(self, path: Path) -> None:
        if self._is_wanted(path):
            self._pending.setdefault(path, (_version(path), time.monotonic()))

    def ready(self) -> list[Path]:
        paths: list[Path] = []
        for path, (before, since) in list(self._pending.items()):
            if not (version := _version(path)):
                del self._pending[path]
                self._done.pop(path, None)
            elif version == self._done.get(path):
                del self._pending[path]
            elif version != before:
                self._pending[path] = version, time.monotonic()
            elif _is_whole(path, time.monotonic() - since) and _version(path) == version:
                del self._pending[path]
                self._done[path] = version
                paths.append(path)
                if len(paths) == _MOST_AT_ONCE:
                    break
        return paths

    def _is_wanted(self, path: Path) -> bool:
        return (
            path.suffix.lower() in self._suffixes
            and not any(part.startswith(".") for part in path.relative_to(self._folder).parts)
            and not any(map(path.parent.resolve().is_relative_to, self._left_out))
        )


def _version(path: Path) -> Stamp:
    return stamp(path)[:3]  # a new owner or mode makes no new image


def _is_whole(path: Path, unchanged_seconds: float) -> bool:
    """One that never decodes is handed on in the end, so that it is reported."""
    if unchanged_seconds >= QUIET_SECONDS and not is_video(path):
        with suppress(ImageError):
            check_decodes(path)
            return True
    return unchanged_seconds >= PATIENT_SECONDS
