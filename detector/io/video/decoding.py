"""Decoding an open file or stream into the pictures that a player shows."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from detector.errors import ImageError
from detector.io.images.exif import UPRIGHT, Turn
from detector.io.images.pixels import check_size
from detector.io.video.sources import Frame

USUAL_FRAME_RATE = 25.0
_TEXT_CODECS = ("ansi", "bintext", "idf", "xbin")  # FFmpeg can play a text file


def open_container(source: Any, **options: Any) -> InputContainer:
    """Open a file or a stream for reading, even if its title or other tags are not UTF-8."""
    if int(av.__version__.partition(".")[0]) < 19:  # 19 always does so, and drops the option
        options["metadata_errors"] = "replace"
    return av.open(source, "r", **options)


class Decoder:
    """The video in an open file or stream: deinterlaced, upright, and in square pixels."""

    def __init__(self, container: InputContainer, name: str) -> None:
        stream = container.streams.best("video")
        if (
            not isinstance(stream, av.VideoStream)
            or stream.codec_context is None
            or stream.codec_context.name in _TEXT_CODECS
        ):
            raise ImageError(f"Cannot read {name}: it has no video, or one in an unknown codec.")
        codec = stream.codec_context
        check_size(codec.width or 1, codec.height or 1, name)  # 0 until the first key frame
        self.container, self._stream, self._name = container, stream, name
        self._turn: Turn | None = None
        self._size = (0, 0)  # of the first picture as it is shown, before it is turned
        self._reached, self._is_damaged = 0.0, False
        self.frame_rate = float(stream.guessed_rate or stream.average_rate or USUAL_FRAME_RATE)
        # FFmpeg shortens the duration of an AVI file that is cut off.
        ticks = stream.frames if container.format.name == "avi" else stream.duration
        own = float((ticks or 0) * (stream.time_base or 0))
        self._seconds = own or (container.duration or 0) / av.time_base
        self.frame_count = round(self._seconds * (stream.average_rate or self.frame_rate))

    def frames(self, every: int = 1) -> Iterator[Frame]:
        """Yield a recording's frames, and then raise if it should have had more."""
        self._stream.codec_context.thread_type = "AUTO"
        count = 0
        for count, (picture, time) in enumerate(self.pictures(), 1):
            if (count - 1) % every == 0:
                yield Frame(self.pixels(picture), count - 1, time)
        slack = 1 / self.frame_rate + min(1, self._seconds / 10)
        if not count or self._is_damaged or self._reached < self._seconds - slack:
            of = f" of about {self.frame_count}" if count < self.frame_count else ""
            raise ImageError(
                f"Cannot read all of {self._name}: it is damaged or cut off, "
                f"and gave {count}{of} frames."
            )

    def pictures(self) -> Iterator[tuple[av.VideoFrame, float]]:
        """Yield all that can be decoded, each with its time in seconds from the first."""
        start, time = None, -1 / self.frame_rate
        for picture in _deinterlace(self._decode_packets()):
            earlier, time = time, time + 1 / self.frame_rate
            if picture.pts is not None:
                if start is None or picture.time - start <= earlier:  # recordings were joined
                    start = picture.time - time
                time = picture.time - start
            yield picture, time

    def pixels(self, picture: av.VideoFrame) -> np.ndarray:
        """Convert to RGB at the first picture's size, so that regions and lines stay in place."""
        width, height = self._size
        check_size(max(width, picture.width), max(height, picture.height), self._name)
        rgb = picture.to_ndarray(width=width, height=height, format="rgb24")
        return (self._turn or UPRIGHT).pixels(rgb)

    def _decode_packets(self) -> Iterator[av.VideoFrame]:
        start = (self.container.start_time or 0) / av.time_base
        if self.container.format.name.startswith(("matroska", "asf", "flv")):  # they state the end
            start = 0
        try:
            for packet in self.container.demux():
                if packet.stream.type != "data":  # sound may outlast the pictures
                    self._reached = max(self._reached, _end_time(packet) - start)
                if packet.stream is self._stream and packet.size:
                    self._is_damaged |= packet.is_corrupt
                    yield from self._decode(packet)
        except av.FFmpegError:
            self._is_damaged = True
        yield from self._decode(None)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            pictures = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            # Before the first picture, it has only begun between two key frames.
            self._is_damaged |= self._turn is not None
            return []
        for picture in pictures:
            picture.time_base = self._stream.time_base
            if self.container.format.name == "avi":  # it does not store when a frame is shown
                picture.pts = picture.dts
        if pictures and not self._turn:
            self._turn, self._size = _read_turn(pictures[0]), self._display_size(pictures[0])
        return pictures

    def _display_size(self, picture: av.VideoFrame) -> tuple[int, int]:
        """Make the pixels square by enlarging one side, so that no detail is lost."""
        stream = self._stream
        ratio = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1
        return round(picture.width * max(ratio, 1)), round(picture.height / min(ratio, 1))


def _deinterlace(pictures: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Give one whole picture for each pair of fields, and pass other pictures through."""
    for layout, group in groupby(pictures, _field_layout):
        if not layout:
            yield from group
            continue
        first, graph = next(group), av.filter.Graph()
        source = graph.add_buffer(
            width=first.width, height=first.height, format=first.format, time_base=first.time_base
        )
        graph.link_nodes(source, graph.add("yadif", "send_frame"), graph.add("buffersink"))
        graph.configure()
        for picture in chain([first], group, [None]):
            graph.vpush(picture)
            try:
                while True:
                    yield graph.vpull()
            except (BlockingIOError, EOFError):  # it needs the next picture, or there is none
                pass


def _field_layout(picture: av.VideoFrame) -> tuple[int, int, str] | None:
    """Return what a filter is set up for, if the picture is interlaced."""
    is_interlaced = picture.interlaced_frame and min(picture.width, picture.height) > 8
    return (picture.width, picture.height, picture.format.name) if is_interlaced else None


def _end_time(packet: av.Packet) -> float:
    ticks = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
    return float(ticks * (packet.time_base or 0))


def _read_turn(picture: av.VideoFrame) -> Turn:
    """Read the display matrix, which takes a stored (x, y) to (ax + cy, bx + dy)."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return UPRIGHT
    a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist()
    return Turn(True, c < 0, b < 0) if abs(b) > abs(a) else Turn(False, a < 0, d < 0)
