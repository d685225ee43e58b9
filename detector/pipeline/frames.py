"""Detecting, tracking and marking in each frame of a video, a stream or a file of pages."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from detector.datasets.detections import Detections
from detector.detection.views import Settled, Settling
from detector.errors import ImageError
from detector.io.images.files import read_image, read_pages
from detector.io.video.sources import Frame
from detector.pipeline.counts import Count
from detector.pipeline.finder import Finder, Finding
from detector.pipeline.inputs import InputFile
from detector.pipeline.inspection import Inspection
from detector.pipeline.pictures import Pictures
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.runtime.threads import map_in_order

Findings = Generator[Finding, None, None]  # the last has an error if the input broke off


class FrameExaminer(NamedTuple):
    """Examines the inputs that have frames."""

    finder: Finder
    is_tracking: bool
    every: int
    stop: Event

    def examine_pages(self, file: InputFile, pictures: Pictures) -> Findings:
        pages = islice(enumerate(read_pages(file.content or file.path)), 0, None, self.every)
        frames = (Frame(read_image(page, True, pictures.pixel_range), n, n) for n, page in pages)
        with closing(self._examine(frames, pictures, pictures.save_page)) as findings:
            yield from track(findings, file.path.name, 0)

    def examine_video(self, source: Path | str, pictures: Pictures) -> Findings:
        from detector.io.video.files import writing_video
        from detector.io.video.streams import Stream, open_source

        video = open_source(source, self.stop, self.every)
        is_stream, expected = isinstance(video, Stream), -(-video.frame_count // self.every)
        name, is_live = (
            (video.name, video.is_live) if isinstance(video, Stream) else (source, False)
        )

        def read() -> Iterator[Frame]:
            count = 0
            for count, frame in enumerate(video, 1):  # noqa: B007
                yield frame
            if is_stream and self.stop.is_set() and not (count and (is_live or count == expected)):
                of = f" of about {expected}" if expected else ""
                raise ImageError(f"{name} was stopped after {count}{of} frames.")

        with ExitStack() as stack:
            save = None
            if pictures.marked:  # a stream cannot be marked again, so even a part is worth keeping
                rate = video.frame_rate / self.every
                save = stack.enter_context(writing_video(pictures.marked, rate, is_stream))
            findings = stack.enter_context(closing(self._examine(read(), pictures, save, is_live)))
            yield from track(findings, Path(name).name, expected)

    def _examine(
        self,
        frames: Iterable[Frame],
        pictures: Pictures,
        save: Callable[[Frame], None] | None,
        is_live: bool = False,
    ) -> Findings:
        faults: list[Finding] = []

        def read() -> Generator[Frame, None, None]:
            try:
                yield from frames
            except ImageError as error:  # reported last, so that the frames in flight are kept
                faults.append(Finding(Detections.empty(), str(error)))

        # Live frames must not queue, so each in turn gets every thread.
        map_detection: Any = map if is_live else map_on_cluster
        settling = Settling()
        with closing(read()) as readable:
            tasks = ((frame, settling.settled) for frame in readable)
            findings = map_detection(partial(_examine_frame, self.finder, pictures), tasks)
            findings = map(partial(_settle, self.finder, pictures, settling), findings)
            findings = chain(_track(findings) if self.is_tracking else findings, faults)
            if save and pictures.marked:
                findings = _mark_frames(findings, pictures.inspection, save, is_live)
            yield from findings


def _examine_frame(finder: Finder, pictures: Pictures, task: tuple[Frame, Settled]) -> Finding:
    """Examine a frame and save its crops. If it tried several views, `_settle` saves them."""
    frame, settled = task
    finding = replace(finder, settled=settled).examine(frame.pixels)._replace(frame=frame)
    return finding if len(finding.evidence) > 1 else _save_crops(pictures, finding)


def _settle(finder: Finder, pictures: Pictures, settling: Settling, finding: Finding) -> Finding:
    """Hold a frame to what the earlier ones settled, however many were in flight beside them."""
    if len(finding.evidence) < 2:
        return finding
    assert finding.frame
    if settling.settled.get(tuple(finding.evidence), finding.view) != finding.view:
        return _examine_frame(finder, pictures, (finding.frame, settling.settled))
    settling.update(finding.evidence)
    return _save_crops(pictures, finding)


def _save_crops(pictures: Pictures, finding: Finding) -> Finding:
    """The frame then keeps its pixels only if they are yet to be marked."""
    frame = finding.frame
    assert frame
    pictures.save_crops(frame.pixels, finding.found, f".frame{frame.number}")
    return finding._replace(frame=frame if pictures.marked else frame._replace(pixels=np.empty(0)))


def _track(findings: Iterable[Finding]) -> Iterator[Finding]:
    from detector.tracking.tracker import Tracker

    tracker = Tracker()
    for each in findings:
        assert each.frame
        yield each._replace(found=tracker.update(each.found, time=each.frame.timestamp))


def _mark_frames(
    findings: Iterable[Finding],
    inspection: Inspection,
    save: Callable[[Frame], None],
    is_live: bool,
) -> Iterator[Finding]:
    """Save a marked copy of each frame. The last shows the verdict on a whole video."""
    counter = None
    if inspection.counts_videos:
        from detector.pipeline.video_counter import VideoCounter

        counter = VideoCounter(inspection)

    def count(finding: Finding) -> tuple[Finding, Count]:
        if finding.error:
            return finding, inspection.judge(Count(error=finding.error))
        if counter:
            return finding, counter.update(finding.found, finding.size)
        return finding, inspection.count(finding.found, finding.size, finding.warning)

    def mark(counted: tuple[Finding, Count]) -> tuple[Finding, Frame | None]:
        finding, shown = counted
        if not (frame := finding.frame):
            return finding, None
        shown = shown._replace(frame=frame.number)
        return finding, frame._replace(pixels=inspection.draw(frame.pixels, finding.found, shown))

    map_marking: Any = map if is_live else map_in_order
    error = warning = last = unsaved = None
    for finding, marked in map_marking(mark, map(count, findings)):
        error, warning = error or finding.error, warning or finding.warning
        if marked:
            if unsaved:
                save(unsaved)
            last, unsaved = finding, marked
        yield finding
    if counter and last:
        _, unsaved = mark((last, counter.finish(error, warning)))
    if unsaved:
        save(unsaved)
