"""Detecting, tracking and marking in each frame of a video, a stream or a file of pages."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from detector.datasets.detections import Detections
from detector.errors import ImageError
from detector.io.images.files import read_image, read_pages
from detector.io.video.sources import Frame
from detector.pipeline.finder import Finder, Finding
from detector.pipeline.inputs import InputFile
from detector.pipeline.pictures import Pictures
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.runtime.threads import map_in_order

Findings = Generator[Finding, None, None]  # the last has an error if the input broke off


def examine_pages(
    finder: Finder, file: InputFile, pictures: Pictures, is_tracking: bool
) -> Findings:
    pages = read_pages(file.content or file.path)
    pixels = (read_image(page, True, pictures.pixel_range) for page in pages)
    frames = (Frame(each, number, 0.0) for number, each in enumerate(pixels))
    with closing(_examine(finder, frames, pictures, pictures.save_page, is_tracking)) as findings:
        yield from track(findings, file.path.name, 0)


def examine_video(
    finder: Finder, source: Path | str, pictures: Pictures, is_tracking: bool, stop: Event
) -> Findings:
    from detector.io.video.files import writing_video
    from detector.io.video.streams import Stream, open_source

    video = open_source(source, stop)
    name, is_live = (video.name, video.is_live) if isinstance(video, Stream) else (source, False)
    is_stream, count = isinstance(video, Stream), 0
    with ExitStack() as stack:
        save = None
        if pictures.marked:  # a stream cannot be marked again, so even a part is worth keeping
            save = stack.enter_context(writing_video(pictures.marked, video.frame_rate, is_stream))
        findings = _examine(finder, video, pictures, save, is_tracking, is_live)
        for finding in track(
            stack.enter_context(closing(findings)), Path(name).name, video.frame_count
        ):
            count += 1
            yield finding
    has_ended = count > 0 and (is_live or count == video.frame_count)
    if is_stream and stop.is_set() and not has_ended:
        of = f" of about {video.frame_count}" if video.frame_count else ""
        yield Finding(Detections.empty(), f"{name} was stopped after {count}{of} frames.")


def _examine(
    finder: Finder,
    frames: Iterable[Frame],
    pictures: Pictures,
    save: Callable[[Frame], None] | None,
    is_tracking: bool,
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
    map_marking: Any = map if is_live else map_in_order
    with closing(read()) as readable:
        findings = map_detection(partial(finder.examine_frame, pictures), readable)
        findings = _track(findings) if is_tracking else findings
        if save and pictures.marked:
            for finding, marked in map_marking(partial(_mark, pictures), findings):
                save(marked)
                yield finding
        else:
            yield from findings
    yield from faults


def _track(findings: Iterable[Finding]) -> Iterator[Finding]:
    from detector.tracking.tracker import Tracker

    tracker = Tracker()
    for each in findings:
        assert each.frame
        yield each._replace(found=tracker.update(each.found, each.frame.number))


def _mark(pictures: Pictures, finding: Finding) -> tuple[Finding, Frame]:
    frame = finding.frame
    assert frame
    return finding, frame._replace(pixels=pictures.mark(frame.pixels, finding.found))
