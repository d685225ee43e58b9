"""Local video files, read and written a frame at a time through OpenCV's FFmpeg."""

import math
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from detector.data.folders import VIDEO_SUFFIXES
from detector.data.pixels import check_size
from detector.errors import ImageError
from detector.runtime.files import check_writable

_USUAL_FRAME_RATE = 25.0
_MAX_FRAME_RATE = 600  # MPEG-4 states a rate as a ratio of 16-bit numbers, here in hundredths

# FFmpeg also follows playlists, whatever they are called, so it is shown only these containers:
# AVI, Matroska, ASF and MPEG from the first byte; MP4, QuickTime and AVCHD from the fifth.
_MARKS = (b"RIFF", b"\x1aE\xdf\xa3", b"0&\xb2u", b"\0\0\1", b"G@")
_LATER_MARKS = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"G@")

# Faults are reported here, by file name, rather than in FFmpeg's own words.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


def is_video(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


@dataclass(frozen=True)
class Video:
    path: Path
    frame_rate: float
    frame_count: int  # as the file states it: perhaps an estimate, or 0

    def frames(self) -> Iterator[np.ndarray]:
        """Upright RGB frames. A file that is cut off yields what it has, and then raises."""
        count, reached = 0, 0.0
        with _capture(self.path) as capture:
            while (frame := capture.read()[1]) is not None:
                count += 1
                reached = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 * self.frame_rate + 1
                yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        # A count estimated from the duration runs over if the rate varies or the sound goes on.
        slack = 1 + min(self.frame_rate, self.frame_count / 10)
        if not count or max(count, reached) < self.frame_count - slack:
            raise ImageError(
                f"Cannot read all of {self.path}: it is damaged or cut off "
                f"after {count} of {self.frame_count} frames."
            )


def open_video(path: str | os.PathLike[str]) -> Video:
    """Check the file and read its header."""
    with _capture(Path(path)) as capture:
        rate, count = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
    return Video(
        Path(path),
        frame_rate=rate if 0 < rate < math.inf else _USUAL_FRAME_RATE,
        frame_count=int(count) if 0 < count < 2**31 else 0,
    )


@contextmanager
def writing_video(
    path: str | os.PathLike[str], frame_rate: float
) -> Iterator[Callable[[np.ndarray], None]]:
    """A function that appends an RGB frame to an .mp4 or .avi file.

    The file appears on leaving the block, with the frames so far even if the block failed.
    """
    path = Path(path)
    check_writable(path)
    partial = path.absolute().with_name(f".{uuid.uuid4().hex}{path.suffix.lower()}")
    writer = cv2.VideoWriter()
    count = 0

    def append(frame: np.ndarray) -> None:
        nonlocal count
        height, width = frame.shape[:2]
        # The codec needs even sides.
        frame = cv2.copyMakeBorder(frame, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if not count:
            codec, size = cv2.VideoWriter.fourcc(*"mp4v"), (frame.shape[1], frame.shape[0])
            rate = round(min(frame_rate, _MAX_FRAME_RATE), 2)
            if not writer.open(_for_opencv(partial), cv2.CAP_FFMPEG, codec, rate, size):
                raise ImageError(f"Cannot write {path} as MPEG-4 video of {width}×{height}.")
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        count += 1

    try:
        yield append
    finally:
        writer.release()
        if count:
            _publish(partial, path, count)


def _publish(partial: Path, path: Path, count: int) -> None:
    """Only once it reads back whole, since OpenCV's writer says nothing when the disk fills."""
    with suppress(ImageError):
        if open_video(partial).frame_count >= count:
            partial.replace(path)
            return
    partial.unlink(missing_ok=True)
    raise ImageError(f"Cannot write all of {path}. Check that the disk has room.")


@contextmanager
def _capture(path: Path) -> Iterator[cv2.VideoCapture]:
    try:
        with path.open("rb") as stream:
            start = stream.read(8)
    except OSError as error:
        raise ImageError(f"Cannot read {path}: {error.strerror}.") from error
    if not (start.startswith(_MARKS) or start.startswith(_LATER_MARKS, 4)):
        raise ImageError(
            f"Cannot read {path}: it is not an MP4, MOV, AVI, MKV, WebM or MPEG video."
        )
    capture = cv2.VideoCapture(_for_opencv(path), cv2.CAP_FFMPEG)
    try:
        if not capture.isOpened():
            raise ImageError(f"Cannot read {path}: it is damaged, cut off or in an unknown codec.")
        width, height = map(capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        check_size(int(width), int(height), str(path))
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        yield capture
    finally:
        capture.release()


def _for_opencv(path: Path) -> str:
    """Absolute, so that FFmpeg cannot take it for an address, and in UTF-8, as OpenCV needs."""
    try:
        return str(path.absolute()).encode().decode()
    except UnicodeEncodeError as error:
        raise ImageError(f"Cannot use {path}: the path is not valid UTF-8. Rename it.") from error
