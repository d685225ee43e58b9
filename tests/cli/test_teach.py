import json
import re
import signal
import subprocess
import sys
import webbrowser
from contextlib import contextmanager
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from typer.testing import CliRunner

from detector.cli.app import app
from detector.web import hosting
from tests.browser import wait_until
from tests.teaching.helpers import Photos

BOX = {"x": 10, "y": 20, "width": 40, "height": 40, "angle": 0, "label": "nut", "kind": "object"}


def ask(url, path, **body):
    data = json.dumps(body).encode() if body else None
    request = Request(f"{url}/api/{path}", data, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=300) as response:
        return json.load(response)


@contextmanager
def teaching(folder, port=0):
    """Give the process, and the address that it prints."""
    options = ["--no-browser", "--port", str(port), "--features", "hog", "--rotation", "none"]
    command = [sys.executable, "-m", "detector", "teach", folder, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_kill_loses_no_mark_nor_the_address_and_only_one_runs(tmp_path):
    folder, marks = Photos(tmp_path / "photos").folder, "marks?image=0.png"
    with teaching(folder) as (_, url):
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}", url)
        ask(url, "labels/add", id="nut", name="nut")
        ask(url, marks, photo=ask(url, marks)["photo"], edit={"add": {"a": BOX}})
        second = CliRunner().invoke(app, ["teach", str(folder), "--no-browser"])
        assert (second.exit_code, "Another `detector teach`" in second.output) == (1, True)
    with teaching(folder, urlsplit(url).port) as (process, _):
        assert ask(url, marks)["boxes"] == {"a": BOX}
        process.send_signal(signal.SIGINT)
        _, messages = process.communicate()
    assert process.returncode == 0, messages
    assert f"The marks are in {folder / 'detector-marks.json'}" in messages


def test_it_opens_the_browser_by_itself_with_no_secret_on_its_command_line(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.setattr(hosting, "run", lambda app, listener: wait_until(lambda: opened))
    result = CliRunner().invoke(app, ["teach", str(Photos(tmp_path / "photos").folder)])
    printed, given = urlsplit(result.stdout.strip()), urlsplit(*opened)
    assert (result.exit_code, given.netloc) == (0, printed.netloc)
    assert printed.path not in given.path


def test_the_secret_is_of_one_user_and_one_folder(tmp_path, monkeypatch):
    secrets = set()
    for user in ("first", "second", "first"):
        monkeypatch.setenv("DETECTOR_CACHE_DIR", str(tmp_path / user))
        secrets |= {hosting.derive_secret(folder) for folder in ("photos", "others")}
    assert len(secrets) == 4
    assert sys.platform == "win32" or (tmp_path / "first/keys").stat().st_mode & 0o077 == 0


def test_a_folder_without_images_is_an_error(tmp_path):
    result = CliRunner().invoke(app, ["teach", str(tmp_path)])
    assert (result.exit_code, "There are no images" in result.output) == (1, True)
