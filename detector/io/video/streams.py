"""Cameras and network streams. A thread keeps reading them, so that no backlog can build up."""

import errno
import logging
import os
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain, count, islice, repeat
from threading import Condition, Event, Thread
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer

from detector.errors import ImageError
from detector.io.video.decoding import USUAL_FRAME_RATE, Decoder, open_container
from detector.io.video.files import Video, open_video
from detector.io.video.sources import CAMERA, Frame, check_every, is_stream, without_credentials
from detector.io.video.tls import UNTRUSTED, PlaylistFetcher, find_roots

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10.0  # of silence, after which a stream counts as broken
MAX_WAIT_SECONDS = 0.25  # of a frame, after which only the newest is worth looking at
_MOST_WAITING = 16
_RETRY_SECONDS = (0.25, 0.5, 1, 2, 4)
_POLL_SECONDS = 0.1
_SECONDS_BETWEEN_WARNINGS = 60

_SCHEMES = ("rtsp://", "rtsps://", "http://", "https://")
_OPTIONS = {
    "protocol_whitelist": "rtsp,rtsps,rtp,srtp,http,https,httpproxy,tcp,udp,tls,crypto",  # no files
    "analyzeduration": "500000",  # microseconds
    "rtsp_flags": "prefer_tcp",  # UDP loses packets, which smears the picture
    "tls_verify": "1",
}
# Every address gets all of the options, since it may redirect to another protocol.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module="detector")


class _Picture(NamedTuple):
    convert: Callable[[], np.ndarray]  # to RGB, which a dropped frame never needs
    time: float  # seconds, by the source's timestamps


_Pictures = Generator[_Picture, None, None]


def read_frames(
    source: str | os.PathLike[str], stop: Event | None = None, *, every: int = 1
) -> Iterator[Frame]:
    """Yield the frames of a video, each with RGB `pixels`, a `number` and a `time` in seconds.

    A live source drops the frames that the caller is too slow for, and is reopened if it breaks.

    Args:
        source: a file, `camera:0`, or an RTSP or HTTP address.
        stop: set it to end a camera or a stream.
        every: take only each Nth frame.
    """
    check_every(every)
    return iter(open_source(source, stop, every))


def open_source(
    source: str | os.PathLike[str], stop: Event | None = None, every: int = 1
) -> "Video | Stream":
    if is_stream(source):
        return Stream(os.fspath(source), stop, every)
    return open_video(source, every)


class Stream:
    """Iterate once for the frames. An address with a stated length is a recording, and not live."""

    def __init__(self, address: str, stop: Event | None = None, every: int = 1) -> None:
        self._address, self._stop, self._every = address, stop or Event(), every
        self.name = without_credentials(address)
        self.frame_rate, self.frame_count = USUAL_FRAME_RATE, 0
        self._recording: Decoder | None = None
        self._pictures = self._connect()
        self._waiting: deque[tuple[_Picture, int, float]] = deque(maxlen=_MOST_WAITING)
        self._arrival, self._left = Condition(), Event()

    @property
    def is_live(self) -> bool:
        return self._recording is None

    def __iter__(self) -> Iterator[Frame]:
        return self._read_recording(self._recording) if self._recording else self._read_live()

    def _read_recording(self, decoder: Decoder) -> Iterator[Frame]:
        with decoder.container:
            for frame in decoder.frames(self._every):
                if self._stop.is_set():
                    return
                yield frame

    def _read_live(self) -> Iterator[Frame]:
        reader = Thread(target=self._fill_queue, name="detector-stream", daemon=True)
        reader.start()
        taken, total, warned, size = 0, 0, -np.inf, None
        try:
            while not self._stop.is_set():
                if not (waiting := self._take(total)):
                    if not reader.is_alive():
                        raise ImageError(f"Cannot read {self.name} any more.")
                    continue
                picture, number, arrived = waiting
                # Those that pile up while the stream is opened say nothing of the caller's speed.
                is_behind = number > total and taken > 1
                if is_behind and time.monotonic() - warned > _SECONDS_BETWEEN_WARNINGS:
                    log.warning("%s is faster than the model: dropping frames.", self.name)
                    warned = time.monotonic()
                taken, total = taken + 1, number + 1
                frame = Frame(picture.convert(), number * self._every, arrived, picture.time)
                if frame.size != (size := size or frame.size):  # it came back at another size
                    frame = frame._replace(pixels=cv2.resize(frame.pixels, size))
                yield frame
        finally:
            self._left.set()
            reader.join(1)  # longer only if the stream has stalled
            if taken < total:
                log.info("Dropped %d of %d frames of %s.", total - taken, total, self.name)

    def _take(self, expected: int) -> tuple[_Picture, int, float] | None:
        """Take the oldest waiting frame, or the newest if the caller has fallen behind."""
        with self._arrival:
            if not self._arrival.wait_for(lambda: self._waiting, _POLL_SECONDS):
                return None
            _, number, arrived = self._waiting[0]
            if number > expected or time.time() - arrived > MAX_WAIT_SECONDS:
                newest = self._waiting.pop()
                self._waiting.clear()
                return newest
            return self._waiting.popleft()

    def _fill_queue(self) -> None:
        with closing(self._read_and_reopen()) as pictures:
            for number, picture in enumerate(islice(pictures, 0, None, self._every)):
                if self._left.is_set():
                    return
                with self._arrival:
                    self._waiting.append((picture, number, time.time()))
                    self._arrival.notify()

    def _read_and_reopen(self) -> _Pictures:
        """Yield the pictures of one connection after another, with times that keep rising."""
        pictures, arrived, latest = self._pictures, time.monotonic(), 0.0
        while True:
            offset = None
            with closing(pictures):
                for picture in pictures:
                    if offset is None:
                        offset = latest + time.monotonic() - arrived - picture.time
                    arrived, latest = time.monotonic(), picture.time + offset
                    yield picture._replace(time=latest)
            if self._left.is_set():
                return
            log.warning("Lost %s. Reopening it.", self.name)
            pictures = self._reopen()

    def _reopen(self) -> _Pictures:
        for seconds in chain(_RETRY_SECONDS, repeat(_RETRY_SECONDS[-1])):
            if self._left.wait(seconds):
                return
            with suppress(ImageError), closing(self._connect()) as pictures:
                if first := next(pictures, None):
                    log.warning("Reopened %s.", self.name)
                    yield first
                    yield from pictures
                    return

    def _connect(self) -> _Pictures:
        if self._address.lower().startswith(CAMERA):
            return _capture(_open_camera(self._address))
        container = _open_address(self._address, self.name)
        try:
            decoder = Decoder(container, self.name)
        except ImageError:
            container.close()
            raise
        self.frame_rate = decoder.frame_rate
        # Over HTTP, FFmpeg may take the first fragment's duration for that of an endless stream.
        length = container.duration if container.format.name in ("rtsp", "hls") else container.size
        if (length or 0) > 0:
            self._recording, self.frame_count = decoder, decoder.frame_count
        return _decode(decoder)


def _open_address(address: str, name: str) -> InputContainer:
    if not address.lower().startswith(_SCHEMES):
        raise ImageError(
            f"Cannot open {name}: an address begins with rtsp://, http:// or https://."
        )
    scheme, rest = address.split(":", 1)
    try:
        return _open_verified(f"{scheme.lower()}:{rest}")
    except av.FFmpegError as error:
        reason = {
            av.error.ExitError: f"no answer in {TIMEOUT_SECONDS:g} seconds",
            av.error.InvalidDataError: "it sends no video",
            av.error.HTTPUnauthorizedError: "it wants another user name or password",
        }.get(type(error), error.strerror)
        if error.errno == errno.EIO and scheme.lower().endswith("s"):  # FFmpeg tells no more
            reason = UNTRUSTED
    # Out here, so that no traceback shows FFmpeg's error, which has the whole address.
    raise ImageError(f"Cannot open {name}: {reason}.")


def _open_verified(address: str) -> InputContainer:
    """Open an address, and check the certificate of every secure connection that it takes."""
    is_https = address.startswith("https:")
    if not (is_https and ".m3u8" in address.lower()):
        options = _OPTIONS | {"ca_file": find_roots()}
        container = open_container(address, container_options=options, timeout=TIMEOUT_SECONDS)
        if not (is_https and container.format.name == "hls"):
            return container
        container.close()
    fetcher = PlaylistFetcher(address, TIMEOUT_SECONDS)
    return open_container(
        fetcher.address,
        format="hls",
        container_options=_OPTIONS | {"http_persistent": "0", "http_multiple": "0"},
        timeout=TIMEOUT_SECONDS,
        io_open=fetcher,
    )


def _decode(decoder: Decoder) -> _Pictures:
    with decoder.container:
        pictures = (_Picture(partial(decoder.pixels, p), at) for p, at in decoder.pictures())
        yield from _play(pictures) if decoder.container.format.name == "hls" else pictures


def _play(pictures: Iterator[_Picture]) -> Iterator[_Picture]:
    """Yield each picture at its own time. HLS sends seconds at once, too many for the queue."""
    due, last = time.monotonic(), None
    for picture in pictures:
        if last is not None and picture.time - last <= 1:
            due += picture.time - last
            time.sleep(max(due - time.monotonic(), 0))
        last = picture.time
        yield picture


def _open_camera(name: str) -> cv2.VideoCapture:
    """OpenCV numbers the cameras on every system, where FFmpeg wants each system's own names."""
    number = name[len(CAMERA) :]
    if not (number.isdecimal() and int(number) < 100):
        raise ImageError(f"Cannot open {name}: give the camera's number, as in camera:0.")
    camera = cv2.VideoCapture(int(number))
    if not camera.isOpened():
        raise ImageError(f"Cannot open {name}. Check that it is plugged in, and not in use.")
    return camera


def _capture(camera: cv2.VideoCapture) -> _Pictures:
    """Yield a camera's pictures. Its timestamps differ by system, so they are taken to be even."""
    try:
        for number in count():
            if (pixels := camera.read()[1]) is None:
                return
            convert = partial(cv2.cvtColor, pixels, cv2.COLOR_BGR2RGB)
            yield _Picture(convert, number / USUAL_FRAME_RATE)
    finally:
        camera.release()
