"""Run a detector over images, videos and live input. Results come in the order of the inputs."""

import logging
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from detector.cli.batch.finder import Finder
from detector.cli.batch.inputs import Inputs, has_pages
from detector.cli.batch.saving import PictureFolders, Pictures
from detector.data.detections import Detections
from detector.data.images import read_image, read_pages
from detector.data.sources import Frame, is_video
from detector.detection.detector import warm_up
from detector.errors import ImageError
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.runtime.threads import map_in_order, thread_count

log = logging.getLogger(__name__)

_GROUP = 8  # images in one task, at most
_GROUPS_PER_THREAD = 32  # at least, so that the threads finish together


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
        yield from self._sequence(self._inputs.names[0], "stream", address, pictures)

    def _watch(self, folder: Path, folders: PictureFolders) -> Outcomes:
        from detector.data.watching import arrivals

        warm_up(self._finder.detector)
        log.info("Watching %s. Stop with Ctrl-C.", folder)
        for paths in arrivals(folder, self._stop, videos=True, left_out=folders.given):
            yield from self._files(
                folders.plan(paths, root=folder), frozenset(filter(has_pages, paths))
            )

    def _files(self, pictures: dict[Path, Pictures], paged: frozenset[Path]) -> Outcomes:
        for have_frames, paths in groupby(pictures, lambda path: is_video(path) or path in paged):
            if not have_frames:
                yield from self._images([(path, pictures[path]) for path in paths])
                continue
            for path in paths:
                kind = "image" if path in paged else "video"
                yield from self._sequence(str(path), kind, path, pictures[path])

    def _images(self, tasks: Sequence[tuple[Path, Pictures]]) -> Outcomes:
        # Images differ in cost. Handed out a few at a time, a slow one seldom idles other threads.
        size = min(1 + len(tasks) // (_GROUPS_PER_THREAD * thread_count()), _GROUP)
        groups = [tasks[start : start + size] for start in range(0, len(tasks), size)]
        # A lone image gets every thread; of many, each gets one.
        work = self._finder.in_images
        done = map(work, groups) if len(tasks) == 1 else map_on_cluster(work, groups)
        outcomes = track(chain.from_iterable(done), "Detecting", len(tasks))
        for outcome, (path, _) in zip(outcomes, tasks, strict=True):
            self.tried += 1
            if isinstance(outcome, ImageError):
                yield self._failure(str(path), outcome)
            else:
                self.read["image"] += 1
                self.objects += len(outcome)
                yield Result(str(path), outcome)

    def _sequence(self, name: str, kind: str, source: Path | str, pictures: Pictures) -> Outcomes:
        """A video, a stream, or the pages of an image."""
        self.tried += 1
        faults: list[ImageError] = []
        try:
            with ExitStack() as stack:
                frames, total, save = self._opened(kind, source, pictures, stack)
                whole = stack.enter_context(closing(_until_fault(frames, faults)))
                # Live frames must not queue, so each in turn gets every thread.
                done = self._in_frames(whole, pictures, is_live=kind == "stream" and not total)
                for index, (frame, found) in enumerate(track(done, Path(name).name, total)):
                    if pictures.marked:
                        save(frame)
                    self.read[kind] += index == 0
                    yield Result(name, found, frame.number, None if kind == "image" else frame.time)
        except ImageError as error:
            faults.append(error)
        if faults:
            yield self._failure(name, faults[0])

    def _opened(
        self, kind: str, source: Path | str, pictures: Pictures, stack: ExitStack
    ) -> tuple[Iterable[Frame], int, Callable[[Frame], None]]:
        """The frames, how many to expect, and what saves each once it is marked."""
        if kind == "image":
            pages = (read_image(each, True, pictures.pixel_range) for each in read_pages(source))
            return (Frame(each, n, 0.0) for n, each in enumerate(pages)), 0, pictures.save_page
        from detector.data.streams import open_source
        from detector.data.video import writing_video

        video = open_source(source, self._stop)
        append = stack.enter_context(writing_video(pictures.marked or "", video.frame_rate))
        return video, video.frame_count, append

    def _in_frames(
        self, frames: Iterable[Frame], pictures: Pictures, is_live: bool
    ) -> Iterator[tuple[Frame, Detections]]:
        detecting: Any = map if is_live else map_on_cluster
        marking: Any = map if is_live or not pictures.marked else map_in_order
        done = self._counted(detecting(partial(self._finder.in_frame, pictures), frames))
        return marking(partial(_marked, pictures), done)

    def _counted(
        self, done: Iterable[tuple[Frame, Detections]]
    ) -> Iterator[tuple[Frame, Detections]]:
        """With identities, if they are wanted. An object that has one counts once."""
        if not self._is_tracking:
            for frame, found in done:
                self.objects += len(found)
                yield frame, found
            return
        from detector.tracking.tracker import Tracker

        tracker, before = Tracker(), self.objects
        for frame, found in done:
            tracked = tracker.update(found, frame.number)
            self.objects = before + tracker.count
            yield frame, tracked

    def _failure(self, name: str, error: ImageError) -> Failure:
        reason = str(error) if name in str(error) else f"{name}: {error}"
        if self._strict or (self._inputs.stream and not self.read):
            raise ImageError(reason) from error
        log.warning("%s", reason)
        self.failed += 1
        return Failure(name, reason)


def _until_fault(frames: Iterable[Frame], faults: list[ImageError]) -> Generator[Frame, None, None]:
    """The error is put aside, so that the frames in flight are kept."""
    try:
        yield from frames
    except ImageError as error:
        faults.append(error)


def _marked(pictures: Pictures, done: tuple[Frame, Detections]) -> tuple[Frame, Detections]:
    frame, found = done
    return (
        (frame._replace(pixels=pictures.mark(frame.pixels, found)), found)
        if pictures.marked
        else done
    )
