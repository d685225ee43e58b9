"""Watching a folder that fills with images.

A thread notes each version of each file and keeps a copy of its bytes, so that an image is not lost
if a camera replaces it before its turn comes.
"""

import atexit
import os
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Event, Lock, Thread
from typing import NamedTuple

import numpy as np
import watchfiles

from detector.errors import ImageError
from detector.io.folders import is_media, is_video, may_be_media, walk_files
from detector.io.images.files import check_decodes
from detector.io.outputs import is_output
from detector.io.stamps import Stamp, stamp

# How long a file must stay as it is:
QUIET_SECONDS = 0.3  # an image that decodes
PATIENT_SECONDS = 10.0  # any other, and a video, of which half may decode as well as the whole

MAX_COPIED_BYTES = 256 << 20  # of all waiting images together
_TICK_MILLISECONDS = 40
_SEARCH_SHARE = 0.05  # of the time goes to searching the folder, since notifications can be lost
_BATCH = 32


class Arrival(NamedTuple):
    """One version of a file."""

    path: Path
    content: bytes | None = None  # None if it is to be read from `path`
    problem: str | None = None  # why it cannot be examined


def watch_folder(folder: str | os.PathLike[str], stop: Event | None = None) -> Iterator[Path]:
    """Yield each image in a folder, and then each that is added or changed, once it is whole.

    Args:
        folder: its subfolders are watched too.
        stop: set it to end the watch.
    """
    stop = stop or Event()
    with closing(FolderWatch(Path(folder)).batches(stop)) as batches:
        for batch in batches:
            if stop.is_set():
                return
            paths = dict.fromkeys(each.path for each in batch)
            yield from (path for path in paths if path.exists() and not is_video(path))


@dataclass(eq=False)
class _Version:
    path: Path
    stamp: Stamp
    content: bytes | None
    is_video: bool
    noticed: float

    @cached_property
    def decodes(self) -> bool:
        with suppress(ImageError):
            check_decodes(self.content or self.path)
            return True
        return False

    def is_whole(self) -> bool:
        """Whether its writer has finished. A damaged file counts in the end, to be reported."""
        age = time.monotonic() - self.noticed
        is_quiet = age >= QUIET_SECONDS and not self.is_video and self.decodes
        return (is_quiet or age >= PATIENT_SECONDS) and stamp(self.path)[:3] == self.stamp

    def is_start_of(self, later: "_Version") -> bool:
        """Whether `later` is the same picture with more of it written, and not the next one."""
        (inode, size, modified), (new_inode, new_size, new_modified) = self.stamp, later.stamp
        if not size or inode != new_inode or new_size < size:
            return not size
        if self.content is None or later.content is None:
            return new_size > size or self.is_video
        if self.content == later.content:
            return new_modified < modified  # a copy is given the time of its original last of all
        old, new = (np.frombuffer(each.content or b"", np.uint8, size) for each in (self, later))
        return bool(((old == new) | (old == 0)).all())  # writers reserve room with zeros


class FolderWatch:
    """Reports every version of the images and videos in a folder, except drawings in `outputs`."""

    def __init__(self, folder: Path, outputs: Sequence[Path] = ()) -> None:
        if not folder.is_dir():
            raise ImageError(f"There is no folder {folder} to watch. Check the path.")
        self._folder, self._inode, self._outputs = folder, folder.stat().st_ino, outputs
        self.others: set[Path] = set()  # the files that are neither images nor videos
        self._stamps: dict[Path, Stamp] = {}
        self._waiting: dict[Path, _Version] = {}
        self._replaced: deque[_Version] = deque()  # still waiting, though no longer on disk
        self._copied_bytes = 0
        self._lock, self._closed = Lock(), Event()
        self._observer = Thread(target=self._observe, name="detector-watch", daemon=True)
        self._error: Exception | None = None

    def batches(self, stop: Event) -> Generator[list[Arrival], None, None]:
        """Yield the files as they become whole and, once `stop` is set, all that are left."""
        self._observer.start()
        atexit.register(self._close)  # Python cannot end while the thread is in native code
        try:
            while not stop.is_set():
                if self._error:
                    raise self._error
                if batch := self._take_batch():
                    yield batch
                else:
                    time.sleep(_TICK_MILLISECONDS / 1000)
        finally:
            self._close()
        yield self._take_rest()

    def _close(self) -> None:
        atexit.unregister(self._close)
        self._closed.set()
        self._observer.join()

    def _take_batch(self) -> list[Arrival]:
        with self._lock:
            taken = [self._replaced.popleft() for _ in range(min(_BATCH, len(self._replaced)))]
            waiting = list(self._waiting.values())
        batch = [self._arrival(each, "was replaced or removed") for each in taken]
        for version in waiting:
            if len(batch) == _BATCH:
                break
            if version.is_whole():
                with self._lock:
                    if self._waiting.get(version.path) is version:
                        taken.append(self._waiting.pop(version.path))
                        batch.append(Arrival(version.path, version.content))
        with self._lock:
            self._copied_bytes -= sum(len(each.content or b"") for each in taken)
        return batch

    def _take_rest(self) -> list[Arrival]:
        """Let one more batch be examined, so that stopping is quick, and name the others."""
        self._search()
        rest = [*self._replaced, *self._waiting.values()]
        time.sleep(QUIET_SECONDS if rest else 0)
        for index, version in enumerate(rest):
            later = self._read(version.path) if index < _BATCH else None
            if index >= _BATCH or (later and version.is_start_of(later)):
                version.content = None
        return [self._arrival(each, "was still waiting when the watch stopped") for each in rest]

    @staticmethod
    def _arrival(version: _Version, problem: str) -> Arrival:
        if version.content is None:
            return Arrival(version.path, problem=f"{version.path} {problem}, and is not examined.")
        return Arrival(version.path, version.content)

    def _observe(self) -> None:
        real, next_search, tick = self._folder.resolve(), 0.0, _TICK_MILLISECONDS
        try:
            for changes in watchfiles.watch(
                real,
                watch_filter=None,
                debounce=tick,
                step=tick // 2,
                rust_timeout=tick,
                yield_on_timeout=True,
                stop_event=self._closed,
            ):
                names = {Path(name) for _, name in changes}
                for change, name in changes:  # a folder may have been moved here, full
                    if change is watchfiles.Change.added and Path(name).is_dir():
                        names.update(walk_files(Path(name)))
                if (start := time.monotonic()) >= next_search:
                    self._search()
                    next_search = start + (time.monotonic() - start) / _SEARCH_SHARE
                inner = (name.relative_to(real) for name in sorted(names))
                self._notice(self._folder / name for name in inner if may_be_media(name))
        except Exception as error:
            self._error = error

    def _search(self) -> None:
        if stamp(self._folder)[:1] != (self._inode,):
            raise ImageError(f"The watched folder {self._folder} has been moved or removed.")
        found = (p for p in walk_files(self._folder) if may_be_media(p.relative_to(self._folder)))
        self._notice(dict.fromkeys([*found, *self._stamps]))

    def _notice(self, paths: Iterable[Path]) -> None:
        """Queue the new version of each file that has changed."""
        added, gone = {}, []
        for path in paths:
            if (now := stamp(path)[:3]) == self._stamps.get(path, ()) or path.is_dir():
                continue
            self.others.discard(path)
            if not now:
                del self._stamps[path]
                gone.append(path)
            elif not is_media(path):
                self._stamps[path] = now
                self.others.add(path)
            elif is_output(path, self._outputs):
                self._stamps[path] = now
            elif version := self._read(path):
                self._stamps[path], added[version.stamp[0]] = version.stamp, version
                self._replace(path, version, version)
        for path in gone:  # unless it has only been renamed
            inode = earlier.stamp[0] if (earlier := self._waiting.get(path)) else -1
            self._replace(path, None, added.get(inode))

    def _replace(self, path: Path, version: _Version | None, successor: _Version | None) -> None:
        """Put `version` in the place of the waiting one, which is kept unless it was unfinished."""
        with self._lock:
            if earlier := self._waiting.pop(path, None):
                if successor and (
                    earlier.stamp == successor.stamp or earlier.is_start_of(successor)
                ):
                    self._copied_bytes -= len(earlier.content or b"")
                else:
                    self._replaced.append(earlier)
            if version:
                self._waiting[path] = version
                self._copied_bytes += len(version.content or b"")

    def _read(self, path: Path) -> _Version | None:
        """Return the present version of a file, or None if it changes while it is read."""
        before, content = stamp(path)[:3], None  # a new owner or mode makes no new version
        video = is_video(path)
        if before and not video and self._copied_bytes + before[1] <= MAX_COPIED_BYTES:
            with suppress(OSError):
                content = path.read_bytes() if path.is_file() else None
        is_steady = before and stamp(path)[:3] == before and len(content or b"") in (0, before[1])
        return _Version(path, before, content, video, time.monotonic()) if is_steady else None
