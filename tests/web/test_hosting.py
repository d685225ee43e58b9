import importlib
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest
from starlette.responses import PlainTextResponse

import detector.web
from detector.errors import SettingsError
from detector.web.hosting import LocalOnly, is_loopback, listen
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


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(SettingsError, match="`web` extra"):
        importlib.reload(detector.web)
