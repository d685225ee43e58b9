import asyncio
import importlib
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection

import pytest
from starlette.responses import PlainTextResponse

import detector.web
from detector.errors import SettingsError
from detector.web import hosting
from detector.web.hosting import LocalOnly, is_loopback, listen
from tests.streaming import wait_until
from tests.web.helpers import running

SERVER = """
from fastapi import FastAPI
from detector.web.hosting import listen, run, url_of
listener = listen()
print(url_of(listener), flush=True)
run(FastAPI(), listener)
print("stopped")
"""


def status(url, **headers):
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        connection.request("GET", "/", headers=headers)
        return connection.getresponse().status


def connect(url):
    return socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=60)


@pytest.fixture(scope="module")
def guarded():
    with running(LocalOnly(PlainTextResponse("hello"))) as url:
        yield url


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, 200),
        ({"Host": "LOCALHOST"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9001"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_this_machine_and_its_own_page_are_answered(guarded, headers, expected):
    assert status(guarded, **headers) == expected


def test_loopback_is_known_without_a_look_up():
    assert all(map(is_loopback, ["localhost", "127.0.0.1", "127.1.2.3", "::1"]))
    assert not any(map(is_loopback, ["", "0.0.0.0", "::", "192.0.2.1", "site.example"]))


def test_a_port_that_cannot_be_had_is_named():
    with listen() as taken, pytest.raises(SettingsError, match=r"Port \d+ is in use"):
        listen(port=taken.getsockname()[1])
    with pytest.raises(SettingsError, match="65535"):
        listen(port=70000)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_server_quietly(stop):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVER], **pipes) as process:
        try:
            assert status(process.stdout.readline().strip()) == 404
        finally:
            process.send_signal(stop)
        assert (process.stdout.read(), process.wait()) == ("stopped\n", 0)


REQUEST = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.mark.parametrize("sent", [b"", REQUEST[:20], REQUEST + REQUEST[:20]])
def test_an_idle_connection_is_closed(guarded, monkeypatch, sent):
    monkeypatch.setattr(hosting, "IDLE_SECONDS", 0.5)
    with connect(guarded) as client:
        client.sendall(sent)
        assert client.makefile("rb").read().count(b"hello") == sent.count(REQUEST)


def test_a_slow_answer_is_awaited_but_a_client_that_does_not_read_is_not(monkeypatch):
    monkeypatch.setattr(hosting, "IDLE_SECONDS", 0.5)
    answered = []

    async def app(scope, receive, send):
        if scope["type"] == "http":
            await asyncio.sleep(1.2)
            await PlainTextResponse(bytes(30_000_000))(scope, receive, send)
            answered.append(True)

    def is_closed():
        with suppress(ConnectionError):
            return not client.send(b"\n")
        return True

    with running(app) as url, connect(url) as client:
        client.sendall(REQUEST)
        wait_until(lambda: answered)
        wait_until(is_closed)
        assert status(url) == 200


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
def test_more_connections_than_descriptors_give_one_warning():
    limit = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-c", limit + SERVER], **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            with ExitStack() as stack:
                first, *_, last = (stack.enter_context(connect(url)) for _ in range(100))
                assert last.recv(1) == b""
                first.sendall(REQUEST)
                assert first.recv(12) == b"HTTP/1.1 404"
        finally:
            process.terminate()
        [warning, stopped] = process.stdout.read().splitlines()
    assert "Too many connections" in warning and stopped == "stopped"


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(SettingsError, match="`web` extra"):
        importlib.reload(detector.web)
