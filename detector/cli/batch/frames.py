"""One video, stream or TIFF of several pages: detect, track and mark each frame."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from detector.cli.batch.finder import Finder
from detector.cli.batch.saving import Pictures
from detector.datasets.detections import Detections
from detector.errors import ImageError
from detector.io.images.files import read_image, read_pages
from detector.io.video.sources import Frame
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.runtime.threads import map_in_order

Done = tuple[Frame, Detections]


def in_pages(
    finder: Finder, path: Path, pictures: Pictures, is_tracking: bool
) -> Generator[Done, None, None]:
    pages = (read_image(each, True, pictures.pixel_range) for each in read_pages(path))
    frames = (Frame(pixels, number, 0.0) for number, pixels in enumerate(pages))
    with closing(_in_frames(finder, frames, pictures, pictures.save_page, is_tracking)) as done:
        yield from track(done, path.name, 0)


def in_video(
    finder: Finder, source: Path | str, pictures: Pictures, is_tracking: bool, stop: Event
) -> Generator[Done, None, None]:
    from detector.io.video.files import writing_video
    from detector.io.video.streams import Stream, open_source

    video = open_source(source, stop)
    name, is_live = (video.name, video.is_live) if isinstance(video, Stream) else (source, False)
    with ExitStack() as stack:
        path, rate = pictures.marked, video.frame_rate
        save = stack.enter_context(writing_video(path, rate)) if path else None
        done = _in_frames(finder, video, pictures, save, is_tracking, is_live)
        yield from track(stack.enter_context(closing(done)), Path(name).name, video.frame_count)


def _in_frames(
    finder: Finder,
    frames: Iterable[Frame],
    pictures: Pictures,
    save: Callable[[Frame], None] | None,
    is_tracking: bool,
    is_live: bool = False,
) -> Generator[Done, None, None]:
    faults: list[ImageError] = []

    def readable() -> Generator[Frame, None, None]:
        try:
            yield from frames
        except ImageError as error:  # raised later, so that the frames in flight are kept
            faults.append(error)

    # Live frames must not queue, so each in turn gets every thread.
    detecting: Any = map if is_live else map_on_cluster
    marking: Any = map if is_live else map_in_order
    with closing(readable()) as whole:
        done = detecting(partial(finder.in_frame, pictures), whole)
        done = _tracked(done) if is_tracking else done
        if save and pictures.marked:
            for frame, found in marking(partial(_marked, pictures), done):
                save(frame)
                yield frame, found
        else:
            yield from done
    if faults:
        raise faults[0]


def _tracked(done: Iterable[Done]) -> Iterator[Done]:
    from detector.tracking.tracker import Tracker

    tracker = Tracker()
    return ((frame, tracker.update(found, frame.number)) for frame, found in done)


def _marked(pictures: Pictures, done: Done) -> Done:
    frame, found = done
    return frame._replace(pixels=pictures.mark(frame.pixels, found)), found
