"""Recorded video, read and written a frame at a time through PyAV."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np

from detector.errors import ImageError
from detector.io.destinations import SIGNATURE
from detector.io.video.decoding import Decoder, open_container
from detector.io.video.sources import Frame
from detector.runtime.files import write_atomically

_TICKS = 90_000  # in a second of written video
_MAX_FRAME_RATE = 1000  # MP4 states its length in milliseconds
_BT_601 = 6  # FFmpeg's number for the matrix by which it converts RGB


@dataclass(frozen=True)
class Video:
    """Iterate for the frames. A file that is damaged yields what it has, and then raises."""

    path: Path
    frame_rate: float
    frame_count: int  # as the file states it: perhaps an estimate, or 0
    every: int = 1  # only each Nth frame is taken

    def __iter__(self) -> Iterator[Frame]:
        with _open_file(self.path) as decoder:
            yield from decoder.frames(self.every)


def open_video(path: str | os.PathLike[str], every: int = 1) -> Video:
    """Check the file and read its header."""
    with _open_file(Path(path)) as decoder:
        return Video(Path(path), decoder.frame_rate, decoder.frame_count, every)


def has_moving_pictures(path: Path) -> bool:
    """Return whether FFmpeg decodes two pictures. A still image or a song's cover has only one."""
    try:
        with _open_file(path) as decoder:
            return len(list(islice(decoder.pictures(), 2))) == 2
    except ImageError:
        return False


@contextmanager
def _open_file(path: Path) -> Iterator[Decoder]:
    # FFmpeg follows playlists, whatever they are called. Given an open file and no protocol, it
    # can reach no other file and no address.
    options = {"protocol_whitelist": "none"}
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
            is_empty = not file.peek(1)  # FFmpeg would seek to before its start
            container = None if is_empty else open_container(file, container_options=options)
        except av.FFmpegError:
            container = None
        except OSError as error:
            raise ImageError(f"Cannot read {path}: {error.strerror}.") from error
        if container is None:
            raise ImageError(f"Cannot read {path}: it is not a video, or is damaged or cut off.")
        yield Decoder(stack.enter_context(container), str(path))


@contextmanager
def writing_video(
    path: str | os.PathLike[str], frame_rate: float, keep_part: bool = False
) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that appends a frame to an MP4 file, in the H.264 that browsers play.

    The file appears on leaving the block. If the block fails, it does so only with `keep_part`.
    """
    encoder = None

    def append(frame: Frame) -> None:
        nonlocal encoder
        if not encoder:
            encoder = _Encoder(stack.enter_context(write_atomically(path)), frame_rate, frame)
            stack.callback(encoder.close)
        encoder.append(frame)

    with ExitStack() as stack:
        try:
            yield append
        finally:
            if keep_part:
                stack.close()


class _Encoder:
    def __init__(self, file: BinaryIO, frame_rate: float, first: Frame) -> None:
        self._container = av.open(f"file:{file.name}", "w", "mp4", {"movflags": "faststart"})
        frame_rate = min(max(frame_rate, 1 / _MAX_FRAME_RATE), _MAX_FRAME_RATE)
        rate = Fraction(frame_rate).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate, {"preset": "veryfast"})
        self._stream.metadata["handler_name"] = SIGNATURE  # other metadata follows the frame index
        codec = self._stream.codec_context
        codec.height, codec.width = (2 * math.ceil(side / 2) for side in first.pixels.shape[:2])
        codec.pix_fmt, codec.colorspace = "yuv420p", _BT_601
        codec.time_base = Fraction(1, _TICKS)
        self._start, self._ticks = first.time, -_TICKS

    def append(self, frame: Frame) -> None:
        height, width = frame.pixels.shape[:2]
        even = cv2.copyMakeBorder(frame.pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        picture = av.VideoFrame.from_ndarray(np.asarray(even, np.uint8), "rgb24")
        earliest = self._ticks + _TICKS // _MAX_FRAME_RATE
        self._ticks = max(round((frame.time - self._start) * _TICKS), earliest)
        picture.pts, picture.time_base = self._ticks, Fraction(1, _TICKS)
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())
