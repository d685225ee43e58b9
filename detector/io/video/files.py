"""Recorded video, read and written a frame at a time through PyAV."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av
import cv2
import numpy as np
from av.container import InputContainer

from detector.errors import ImageError
from detector.io.destinations import SIGNATURE
from detector.io.images.exif import UPRIGHT, Turn
from detector.io.images.pixels import check_size
from detector.io.video.sources import Frame
from detector.runtime.files import write_atomically

USUAL_FRAME_RATE = 25.0
_TICKS = 90_000  # in a second of written video
_MAX_FRAME_RATE = 1000  # MP4 states its length in milliseconds
_BT_601 = 6  # FFmpeg's number for the matrix by which it converts RGB

# FFmpeg also follows playlists, whatever they are called, so it is shown only these containers:
# AVI, Matroska, ASF and MPEG from the first byte; MP4, QuickTime and AVCHD from the fifth.
_MARKS = (b"RIFF", b"\x1aE\xdf\xa3", b"0&\xb2u", b"\0\0\1", b"G@")
_LATER_MARKS = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"G@")


@dataclass(frozen=True)
class Video:
    """Iterate for the frames. A file that is damaged yields what it has, and then raises."""

    path: Path
    frame_rate: float
    frame_count: int  # as the file states it: perhaps an estimate, or 0

    def __iter__(self) -> Iterator[Frame]:
        with _opened(self.path) as container:
            yield from Decoder(container, str(self.path)).frames()


def open_video(path: str | os.PathLike[str]) -> Video:
    """Check the file and read its header."""
    with _opened(Path(path)) as container:
        decoder = Decoder(container, str(path))
        return Video(Path(path), decoder.frame_rate, decoder.frame_count)


def open_container(address: str, **options: Any) -> InputContainer:
    """Open a file or a stream for reading, even if its title or other tags are not UTF-8."""
    if int(av.__version__.partition(".")[0]) < 19:  # 19 always does so, and drops the option
        options["metadata_errors"] = "replace"
    return av.open(address, "r", **options)


class Decoder:
    """The video in an open file or stream."""

    def __init__(self, container: InputContainer, name: str) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise ImageError(f"Cannot read {name}: it has no video, or one in an unknown codec.")
        codec = stream.codec_context
        check_size(codec.width or 1, codec.height or 1, name)  # 0 until the first key frame
        self.container, self._stream, self._name = container, stream, name
        self._turn: Turn | None = None
        self._reached, self._is_damaged = 0.0, False
        self.frame_rate = float(stream.guessed_rate or stream.average_rate or USUAL_FRAME_RATE)
        # FFmpeg shortens the duration of an AVI file that is cut off.
        ticks = stream.frames if container.format.name == "avi" else stream.duration
        own = float((ticks or 0) * (stream.time_base or 0))
        self._seconds = own or (container.duration or 0) / av.time_base
        self.frame_count = round(self._seconds * (stream.average_rate or self.frame_rate))

    def frames(self) -> Iterator[Frame]:
        """Every frame of a recording, and then an error if it should have had more."""
        self._stream.codec_context.thread_type = "AUTO"
        count, start, time = 0, None, -1 / self.frame_rate
        for count, picture in enumerate(self.pictures(), 1):
            # AVI does not store when a frame is shown, and some frames have no time at all.
            ticks = picture.dts if self.container.format.name == "avi" else picture.pts
            earlier, time = time, time + 1 / self.frame_rate
            if ticks is not None:
                stamp = float(ticks * (self._stream.time_base or 0))
                if start is None or stamp - start <= earlier:  # recordings may have been joined
                    start = stamp - time
                time = stamp - start
            yield Frame(self.pixels(picture), count - 1, time)
        slack = 1 / self.frame_rate + min(1, self._seconds / 10)
        if not count or self._is_damaged or self._reached < self._seconds - slack:
            of = f" of about {self.frame_count}" if count < self.frame_count else ""
            raise ImageError(
                f"Cannot read all of {self._name}: it is damaged or cut off, "
                f"and gave {count}{of} frames."
            )

    def pictures(self) -> Iterator[av.VideoFrame]:
        """All that can be decoded, until the data ends or breaks off."""
        start = (self.container.start_time or 0) / av.time_base
        if self.container.format.name.startswith(("matroska", "asf")):  # they state their ends
            start = 0
        try:
            for packet in self.container.demux():
                if packet.stream.type != "data":  # sound may outlast the pictures
                    self._reached = max(self._reached, _end_of(packet) - start)
                if packet.stream is self._stream and packet.size:
                    self._is_damaged |= packet.is_corrupt
                    yield from self._decode(packet)
        except av.FFmpegError:
            self._is_damaged = True
        yield from self._decode(None)

    def pixels(self, picture: av.VideoFrame) -> np.ndarray:
        check_size(picture.width, picture.height, self._name)
        return (self._turn or UPRIGHT).pixels(picture.to_ndarray(format="rgb24"))

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            pictures = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            # Before the first picture, it has only begun between two key frames.
            self._is_damaged |= self._turn is not None
            return []
        if pictures and not self._turn:
            self._turn = _turn_of(pictures[0])
        return pictures


def _end_of(packet: av.Packet) -> float:
    ticks = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
    return float(ticks * (packet.time_base or 0))


def _turn_of(picture: av.VideoFrame) -> Turn:
    """The display matrix takes a stored (x, y) to (ax + cy, bx + dy)."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return UPRIGHT
    a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist()
    return Turn(True, c < 0, b < 0) if abs(b) > abs(a) else Turn(False, a < 0, d < 0)


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    try:
        with path.open("rb") as stream:
            start = stream.read(8)
    except OSError as error:
        raise ImageError(f"Cannot read {path}: {error.strerror}.") from error
    if not (start.startswith(_MARKS) or start.startswith(_LATER_MARKS, 4)):
        raise ImageError(
            f"Cannot read {path}: it is not an MP4, MOV, AVI, MKV, WebM or MPEG video."
        )
    try:
        # Absolute, so that FFmpeg cannot take it for an address.
        container = open_container(str(path.absolute()))
    except av.FFmpegError as error:
        raise ImageError(f"Cannot read {path}: it is damaged or cut off.") from error
    with container:
        yield container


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
        rate = Fraction(min(frame_rate, _MAX_FRAME_RATE)).limit_denominator(1001)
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
