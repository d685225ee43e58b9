"""Run a detector over images, videos and live input. Results come in the order of the inputs."""

import logging
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from threading import Event
from typing import NamedTuple

from detector.cli.batch.finder import Finder
from detector.cli.batch.frames import Done, in_pages, in_video
from detector.cli.batch.images import in_images
from detector.cli.batch.inputs import Inputs, has_pages
from detector.cli.batch.saving import PictureFolders, Pictures
from detector.datasets.detections import Detections
from detector.detection.detector import warm_up
from detector.errors import ImageError
from detector.io.video.sources import is_video
from detector.runtime.progress import track

log = logging.getLogger(__name__)


class Result(NamedTuple):
    name: str
    found: Detections
    frame: int | None = None  # of a video, or a TIFF's page, from 0
    time: float | None = None


class Failure(NamedTuple):
    """An input that could not be read, or not to its end."""

    name: str
    reason: str


Outcomes = Generator[Result | Failure, None, None]


class Batch:
    """Iterate for the results, or over `outcomes` for the failures too. Close it afterwards."""

    def __init__(
        self,
        finder: Finder,
        inputs: Inputs,
        folders: PictureFolders,
        strict: bool,
        is_tracking: bool,
        stop: Event,
    ) -> None:
        self._finder, self._inputs, self._strict = finder, inputs, strict
        self._is_tracking, self._stop = is_tracking, stop
        self.read: Counter[str] = Counter()  # how many of each kind of input, so far
        self.objects, self.tried, self.failed = 0, len(inputs.missing), len(inputs.missing)
        if inputs.stream:
            self.outcomes = self._stream(inputs.stream, folders.for_stream(inputs.names[0]))
        elif inputs.watched:
            folders.plan([], root=inputs.watched)
            self.outcomes = self._watch(inputs.watched, folders)
        else:
            self.outcomes = self._files(folders.plan(inputs.paths, inputs.present), inputs.paged)

    def __iter__(self) -> Iterator[Result]:
        return (each for each in self.outcomes if isinstance(each, Result))

    def close(self) -> None:
        """Finishes a marked video, if the run was cut short."""
        self.outcomes.close()

    def _stream(self, address: str, pictures: Pictures) -> Outcomes:
        warm_up(self._finder.detector)
        done = in_video(self._finder, address, pictures, self._is_tracking, self._stop)
        yield from self._frames(self._inputs.names[0], "stream", done)

    def _watch(self, folder: Path, folders: PictureFolders) -> Outcomes:
        from detector.io.watching import arrivals

        warm_up(self._finder.detector)
        log.info("Watching %s. Stop with Ctrl-C.", folder)
        for paths in arrivals(folder, self._stop, videos=True, left_out=folders.given):
            paged = frozenset(filter(has_pages, paths))
            yield from self._files(folders.plan(paths, root=folder), paged)

    def _files(self, pictures: dict[Path, Pictures], paged: frozenset[Path]) -> Outcomes:
        for have_frames, paths in groupby(pictures, lambda path: is_video(path) or path in paged):
            if not have_frames:
                yield from self._images([(path, pictures[path]) for path in paths])
                continue
            for path in paths:
                task = self._finder, path, pictures[path], self._is_tracking
                if path in paged:
                    yield from self._frames(str(path), "image", in_pages(*task))
                else:
                    yield from self._frames(str(path), "video", in_video(*task, self._stop))

    def _images(self, tasks: Sequence[tuple[Path, Pictures]]) -> Outcomes:
        with in_images(self._finder, tasks) as done:
            for outcome, (path, _) in zip(track(done, "Detecting", len(tasks)), tasks, strict=True):
                self.tried += 1
                if isinstance(outcome, ImageError):
                    yield self._failure(str(path), outcome)
                else:
                    self.read["image"] += 1
                    self.objects += len(outcome)
                    yield Result(str(path), outcome)

    def _frames(self, name: str, kind: str, done: Generator[Done, None, None]) -> Outcomes:
        self.tried += 1
        before = self.objects
        try:
            with closing(done):
                for index, (frame, found) in enumerate(done):
                    self.read[kind] += index == 0
                    if found.track_ids is None:
                        self.objects += len(found)
                    else:  # each counts once
                        self.objects = max(self.objects, before + found.track_ids.max(initial=0))
                    time = None if kind == "image" else round(frame.time, 3)
                    yield Result(name, found, frame.number, time)
        except ImageError as error:
            yield self._failure(name, error)

    def _failure(self, name: str, error: ImageError) -> Failure:
        reason = str(error) if name in str(error) else f"{name}: {error}"
        if self._strict or (self._inputs.stream and not self.read):
            raise ImageError(reason) from error
        log.warning("%s", reason)
        self.failed += 1
        return Failure(name, reason)
