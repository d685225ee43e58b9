"""Video files, and the two kinds of network camera, served on loopback."""

import base64
import io
import re
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler

import av
import numpy as np
from PIL import Image

from detector.io.video.files import writing_video
from detector.io.video.sources import Frame
from tests import scenes

RATE = 50


def save_video(path, pictures, rate=12.5):
    with writing_video(path, rate) as append:
        for number, pixels in enumerate(pictures):
            append(Frame(pixels, number, number / rate))
    return path


def belt(places, width=240):
    """A target on an upper lane at each of `places`, and a flag that goes the other way below."""
    for x in places:
        frame = scenes.clutter(np.random.default_rng(0), width)
        scenes.paint(frame, "target", (x, 8, x + 42, 50))
        scenes.paint(frame, "flag", (width - x - 42, 66, width - x, 108))
        yield frame


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


class _Quiet(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def _serving(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def http_camera(pictures, login=None, rate=RATE, tls=None):
    """Motion JPEG. Each connection gets what `pictures()` yields, and is then closed."""

    class Handler(_Quiet):
        def do_GET(self):
            wanted = login and f"Basic {base64.b64encode(login.encode()).decode()}"
            is_welcome = self.headers["Authorization"] == wanted
            self.send_response(200 if is_welcome else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for pixels in pictures() if is_welcome else ():
                    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=90)
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}"
                    self.wfile.write(f"{head}\r\n\r\n".encode() + jpeg.getvalue() + b"\r\n")
                    time.sleep(1 / rate)

    return _serving(Handler, tls)


def http_endless(content):
    """With no stated length, as a camera sends MPEG-TS or fragments of MP4."""

    class Handler(_Quiet):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(content)

    return _serving(Handler)


def http_file(content):
    class Handler(_Quiet):
        def do_GET(self):
            start = int(re.search(r"\d+", self.headers["Range"])[0])
            self.send_response(206)
            self.send_header("Content-Length", len(content) - start)
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
            self.end_headers()
            self.wfile.write(content[start:])

    return _serving(Handler)


def hls_camera(pixels, is_live=True, elsewhere="", tls=None):
    """`/a.m3u8` redirects to a playlist of segments, each 50 frames long. A recording has three."""
    start = time.monotonic()

    def segment(number):
        options = {"mpegts_flags": "initial_discontinuity"}  # each counts its packets from 0
        with av.open(content := io.BytesIO(), "w", "mpegts", options) as file:
            video = file.add_stream("libx264", RATE, {"tune": "zerolatency"}, width=64, height=48)
            for index in range(RATE):
                picture = av.VideoFrame.from_ndarray(pixels, "rgb24")
                picture.pts, picture.time_base = number * RATE + index, Fraction(1, RATE)
                file.mux(video.encode(picture))
        return content.getvalue()

    def playlist():
        first = int(time.monotonic() - start) * is_live
        rows = "".join(f"#EXTINF:1,\n{elsewhere}{first + n}.ts\n" for n in range(3))
        head = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:{first}\n"
        return (head + rows + "#EXT-X-ENDLIST\n" * (not is_live)).encode()

    class Handler(_Quiet):
        def do_GET(self):
            number = re.fullmatch(r"/moved/(\d+)\.ts", self.path)
            body = segment(int(number[1])) if number else playlist()
            self.send_response(200 if self.path.startswith("/moved/") else 302)
            self.send_header("Location", "/moved/a.m3u8")
            self.send_header("Content-Length", len(body))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(body)

    return _serving(Handler, tls)


def rtsp_camera(pictures, tls=None):
    """H.264 in RTP, interleaved in the TCP connection. The frames must be small."""
    description = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
    extras = {
        "DESCRIBE": f"Content-Length: {len(description)}\r\n\r\n{description}",
        "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
    }

    class Handler(StreamRequestHandler):
        def handle(self):
            method = None
            with suppress(OSError, IndexError):  # the client has left
                while method != "PLAY":
                    request = self.rfile.readline().decode()
                    while (line := self.rfile.readline()).strip():
                        request += line.decode()
                    method, number = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
                    rest = extras.get(method, "\r\n")
                    self.wfile.write(f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\n{rest}".encode())
                for sequence, (ticks, unit) in enumerate(_h264_units(pictures())):
                    packet = struct.pack(">BBHII", 0x80, 96, sequence % 65536, ticks, 1) + unit
                    self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

    return _serving(Handler, tls)


def _h264_units(pictures):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.options, encoder.pix_fmt, encoder.framerate = {"tune": "zerolatency"}, "yuv420p", RATE
    for number, pixels in enumerate(pictures):
        if not number:
            encoder.height, encoder.width = pixels.shape[:2]
        for packet in encoder.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")):
            for unit in re.split(b"\0?\0\0\1", bytes(packet))[1:]:
                yield number * 90_000 // RATE, unit
        time.sleep(1 / RATE)
