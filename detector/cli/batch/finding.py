"""Run a detector over images and videos. Results come in the order of the inputs."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.cli.batch.saving import Pictures
from detector.data.detections import Detections
from detector.data.video import is_video, open_video, writing_video
from detector.detection.detector import Detector, configured
from detector.errors import ImageError
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.runtime.threads import thread_count

log = logging.getLogger(__name__)

_GROUP = 8  # images in one task, at most
_GROUPS_PER_THREAD = 32  # at least, so that the threads finish together


class Result(NamedTuple):
    path: Path
    found: Detections
    frame: int | None = None  # of a video, from 0


@dataclass(frozen=True)
class Finder:
    """Everything that a thread, or a cluster's worker, needs to deal with one image."""

    detector: Detector
    min_size: float | None
    max_size: float | None
    exhaustive: bool
    home: Path  # what relative paths start from

    def __post_init__(self) -> None:
        """Bad settings are refused here, before anything is printed or written."""
        configured(self.detector.model, False, self.min_size, self.max_size)

    def detect(self, image: Path | np.ndarray) -> Detections:
        return self.detector.detect(
            image, None, self.min_size, self.max_size, exhaustive=self.exhaustive
        )

    def in_images(self, tasks: Sequence[tuple[Path, Pictures]]) -> list[Detections | ImageError]:
        return [self._in_image(*task) for task in tasks]

    def _in_image(self, path: Path, pictures: Pictures) -> Detections | ImageError:
        try:
            found = self.detect(self.home / path)
        except ImageError as error:
            return error if str(path) in str(error) else ImageError(f"{path}: {error}")
        pictures.save_image(self.home / path, found)
        return found

    def in_frame(
        self, pictures: Pictures, numbered: tuple[int, np.ndarray]
    ) -> tuple[Detections, np.ndarray | None]:
        number, frame = numbered
        found = self.detect(frame)
        pictures.save_crops(frame, found, f".frame{number}")
        return found, pictures.mark(frame, found) if pictures.marked else None


class Batch:
    """Iterate for the results. A file that cannot be read is named and added to `skipped`."""

    def __init__(self, finder: Finder, pictures: dict[Path, Pictures], strict: bool) -> None:
        self._finder, self._pictures, self._strict = finder, pictures, strict
        self.skipped: list[Path] = []
        self.images: set[Path] = set()  # those read so far
        self.videos: set[Path] = set()
        self.objects = 0

    @property
    def has_read_any(self) -> bool:
        return bool(self.images or self.videos)

    def __iter__(self) -> Iterator[Result]:
        for result in self._results():
            (self.images if result.frame is None else self.videos).add(result.path)
            self.objects += len(result.found)
            yield result

    def _results(self) -> Iterator[Result]:
        for are_videos, paths in groupby(self._pictures, is_video):
            if not are_videos:
                yield from self._images(list(paths))
                continue
            for path in paths:
                try:
                    yield from self._video(path)
                except ImageError as error:
                    self._skip(path, error)

    def _images(self, paths: Sequence[Path]) -> Iterator[Result]:
        finder, tasks = self._finder, [(path, self._pictures[path]) for path in paths]
        # Images differ in cost. Handed out a few at a time, a slow one seldom idles other threads.
        size = min(1 + len(tasks) // (_GROUPS_PER_THREAD * thread_count()), _GROUP)
        groups = [tasks[start : start + size] for start in range(0, len(tasks), size)]
        # A lone image gets every thread; of many, each gets one.
        work = finder.in_images
        done = map(work, groups) if len(tasks) == 1 else map_on_cluster(work, groups)
        outcomes = chain.from_iterable(done)
        for outcome, path in zip(track(outcomes, "Detecting", len(paths)), paths, strict=True):
            if isinstance(outcome, ImageError):
                self._skip(path, outcome)
            else:
                yield Result(path, outcome)

    def _video(self, path: Path) -> Iterator[Result]:
        video, pictures, faults = open_video(path), self._pictures[path], []

        def frames() -> Iterator[tuple[int, np.ndarray]]:
            try:
                yield from enumerate(video.frames())
            except ImageError as error:  # raised later, so that the frames in flight are kept
                faults.append(error)

        outcomes = map_on_cluster(partial(self._finder.in_frame, pictures), frames())
        with ExitStack() as stack:
            if pictures.marked:
                append = stack.enter_context(writing_video(pictures.marked, video.frame_rate))
            for number, (found, marked) in enumerate(track(outcomes, path.name, video.frame_count)):
                if marked is not None:
                    append(marked)
                yield Result(path, found, number)
        if faults:
            raise faults[0]

    def _skip(self, path: Path, error: ImageError) -> None:
        if self._strict:
            raise error
        log.warning("%s", error)
        self.skipped.append(path)
