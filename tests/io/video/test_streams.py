import io
import socket
import threading
import time
import traceback
from contextlib import closing
from itertools import count, islice, repeat

import av
import cv2
import numpy as np
import pytest

from detector import read_frames
from detector.errors import ImageError
from detector.io.video import streams
from tests.streaming import (
    hls_camera,
    http_camera,
    http_endless,
    http_file,
    rtsp_camera,
    save_video,
    wait_until,
)

RED = np.full((48, 64, 3), (200, 40, 40), np.uint8)
CAMERAS = {"http": http_camera, "rtsp": rtsp_camera}


@pytest.mark.parametrize("scheme", CAMERAS)
def test_a_stream_that_breaks_is_reopened_without_showing_its_password(scheme, caplog):
    colours = iter([RED, RED[..., ::-1].copy()])
    with (
        CAMERAS[scheme](lambda: repeat(next(colours, RED), 40)) as place,
        closing(read_frames(f"{scheme}://me:secret@{place}/live")) as frames,
    ):
        first = next(frames)
        later = next(each for each in frames if each.pixels[0, 0, 2] > 128)
    assert np.abs(first.pixels.astype(int) - RED).max() < 10
    assert later.number > first.number and first.time < later.time <= time.time()
    assert later.timestamp > first.timestamp + 0.25  # the pause counts
    assert f"Lost {scheme}://{place}/live" in caplog.text and "Reopened" in caplog.text
    assert "secret" not in caplog.text


def test_a_stream_keeps_its_size_and_can_be_thinned():
    sizes = iter([RED])
    with (
        http_camera(lambda: repeat(next(sizes, RED[:24, :32]), 30)) as place,
        closing(read_frames(f"http://{place}", every=5)) as frames,
    ):
        taken = list(islice(frames, 9))
    assert {(each.size, each.number % 5) for each in taken} == {((64, 48), 0)}


def test_a_stream_that_stalls_is_reopened(monkeypatch, caplog):
    monkeypatch.setattr(streams, "TIMEOUT_SECONDS", 2.0)
    done = threading.Event()

    def stalling():
        yield from repeat(RED, 30)
        done.wait()

    with http_camera(stalling) as place, closing(read_frames(f"http://{place}")) as frames:
        next(each for each in frames if each.number >= 30)
        done.set()
    assert "Reopened" in caplog.text


def test_a_slow_caller_gets_the_newest_frame_and_is_told(caplog):
    sent = []

    def pictures():
        for number in count():
            sent.append(number)
            yield RED

    with http_camera(pictures) as place, closing(read_frames(f"http://{place}")) as frames:
        for frame in islice(frames, 3):
            wait_until(lambda: len(sent) > frame.number + 40)  # noqa: B023
        assert next(frames).number > frame.number + 20
    assert caplog.text.count("dropping frames") == 1


def test_a_recording_at_an_address_loses_no_frame_and_ends(tmp_path):
    with http_file(save_video(tmp_path / "a.mp4", [RED] * 40).read_bytes()) as place:
        times = [each.time for each in read_frames(f"http://{place}/a.mp4")]
    assert times == pytest.approx(np.arange(40) / 12.5)


@pytest.mark.parametrize("kind", ["mpegts", "mp4"])
def test_h264_over_http_without_a_length_is_live(kind):
    options = {"movflags": "frag_keyframe+empty_moov"} if kind == "mp4" else {}
    with av.open(content := io.BytesIO(), "w", kind, options) as file:
        video = file.add_stream("libx264", 25, {"g": "10"}, width=64, height=48)
        for _ in range(30):
            file.mux(video.encode(av.VideoFrame.from_ndarray(RED, "rgb24")))
        file.mux(video.encode())
    with (
        http_endless(content.getvalue()) as place,
        closing(read_frames(f"http://{place}")) as frames,
    ):
        assert any(each.number >= 30 for each in frames)


def test_a_playlist_is_live_unless_it_has_an_end():
    with hls_camera(RED) as place, closing(read_frames(f"http://{place}/a.m3u8")) as frames:
        live = list(islice(frames, 60))
    assert abs(live[0].time - time.time()) < 600  # Unix time
    assert live[-1].time - live[0].time > 0.5  # played, and not given a segment at once
    with hls_camera(RED, is_live=False) as place:
        assert [each.number for each in read_frames(f"http://{place}/a.m3u8")] == list(range(150))


def test_a_password_is_sent_and_a_wrong_one_is_explained():
    stop, password = threading.Event(), "secret"
    with http_camera(lambda: repeat(RED), login="me:right") as place:
        for _ in read_frames(f"http://me:right@{place}", stop):
            stop.set()
        with pytest.raises(ImageError, match="another user name or password") as failure:
            read_frames(f"http://me:{password}@{place}")
    assert stop.is_set() and password not in "".join(traceback.format_exception(failure.value))


def test_what_cannot_be_opened_is_explained():
    with socket.socket() as bound, pytest.raises(ImageError, match="refused"):
        bound.bind(("127.0.0.1", 0))  # ours, and not listening
        read_frames(f"rtsp://127.0.0.1:{bound.getsockname()[1]}/live")
    with http_file(b"<html>Log in</html>") as place, pytest.raises(ImageError, match="no video"):
        read_frames(f"http://{place}/")
    with pytest.raises(ImageError, match="begins with rtsp"):
        read_frames("rtps://127.0.0.1/live")


def test_a_camera_gives_rgb_and_is_released(monkeypatch):
    released = []

    class Camera:
        def __init__(self, number):
            self.isOpened, self.release = lambda: number == 2, lambda: released.append(number)

        def read(self):
            time.sleep(0.01)
            return True, RED[..., ::-1].copy()

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    with closing(read_frames("camera:2")) as frames:
        assert (next(frames).pixels == RED).all()
    wait_until(lambda: released == [2])
    for name, message in (("camera:0", "plugged in"), ("camera:front", "number")):
        with pytest.raises(ImageError, match=message):
            read_frames(name)
