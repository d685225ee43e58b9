import random

import pytest

from detector.io.video.sources import is_stream, without_credentials


def test_kinds_of_source():
    assert all(map(is_stream, ["camera:0", "Camera:1", "RTSP://a/b", "https://a/b.mp4"]))
    assert not any(map(is_stream, ["camera.mp4", "C:/clips/a.mp4", "12:30.mp4", "in/http://a"]))


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:secret@cam:554/main", "rtsp://cam:554/main"),
        ("rtsp://me:s@c/r#t@cam/main", "rtsp://cam/main"),
        ("http://cam/a?usr=me&pwd=secret&channel=2", "http://cam/a?usr=***&pwd=***&channel=2"),
        ("rtsp://cam/user=me_password=secret.sdp", "rtsp://cam/user=***"),
        ("http://cam/a?pwd=sec@ret", "http://***"),
        ("camera:0", "camera:0"),
    ],
)
def test_credentials_are_left_out(address, shown):
    assert without_credentials(address) == shown


def test_no_sign_in_a_password_lets_part_of_it_through():
    rng = random.Random(0)
    for _ in range(500):
        password = "".join(rng.choice("QQQ@:/?#=;%") for _ in range(8))
        for form in ("rtsp://me:{}@cam/a?channel=1", "http://cam/a?pwd={}&b=1"):
            assert "Q" not in without_credentials(form.format(password))
