import ssl
from contextlib import closing
from itertools import repeat

import numpy as np
import pytest
import trustme

from detector import read_frames
from detector.errors import ImageError
from tests.streaming import hls_camera, http_camera, rtsp_camera

RED = np.full((48, 64, 3), (200, 40, 40), np.uint8)
CAMERAS = {
    "https://{}/live": lambda tls: http_camera(lambda: repeat(RED), tls=tls),
    "rtsps://{}/live": lambda tls: rtsp_camera(lambda: repeat(RED), tls=tls),
    "https://{}/a.m3u8": lambda tls: hls_camera(RED, tls=tls),
}


def certify(issuer, host="127.0.0.1"):
    issuer.issue_cert(host).configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    return context


@pytest.fixture
def trusted(tmp_path, monkeypatch):
    (issuer := trustme.CA()).cert_pem.write_to_path(tmp_path / "roots.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    return issuer


@pytest.mark.parametrize("address", CAMERAS)
def test_only_a_trusted_certificate_for_the_host_is_accepted(address, trusted):
    with (
        CAMERAS[address](certify(trusted)) as place,
        closing(read_frames(address.format(place))) as frames,
    ):
        assert np.abs(next(frames).pixels.astype(int) - RED).max() < 10
    for tls in (certify(trustme.CA()), certify(trusted, "camera.invalid")):
        with CAMERAS[address](tls) as place, pytest.raises(ImageError, match="SSL_CERT_FILE"):
            read_frames(address.format(place))


def test_the_segments_of_a_playlist_are_verified_too(trusted, capfd):
    with (
        hls_camera(RED, tls=certify(trustme.CA())) as other,
        hls_camera(RED, elsewhere=f"https://{other}/moved/", tls=certify(trusted)) as place,
        pytest.raises(ImageError, match="SSL_CERT_FILE"),
    ):
        read_frames(f"https://{place}/a.m3u8")
    assert "Traceback" not in capfd.readouterr().err


def test_a_secure_playlist_with_an_end_loses_no_frame(trusted):
    with hls_camera(RED, is_live=False, tls=certify(trusted)) as place:
        assert len(list(read_frames(f"https://me:secret@{place}/a.m3u8"))) == 150


def test_a_playlist_cannot_name_a_local_file(trusted, tmp_path):
    (tmp_path / "0.ts").touch()
    with (
        hls_camera(RED, False, f"file://{tmp_path}/", certify(trusted)) as place,
        pytest.raises(ImageError, match="not at https"),
    ):
        read_frames(f"https://{place}/a.m3u8")
