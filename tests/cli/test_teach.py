import json
import signal
import subprocess
import sys
import webbrowser
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import pytest
from typer.testing import CliRunner

from detector.cli.app import app
from detector.web import hosting
from tests.browser import wait_until
from tests.teaching.helpers import Photos

BOX = {"x": 10, "y": 20, "width": 40, "height": 40, "angle": 0, "label": "nut", "kind": "object"}


@contextmanager
def teaching(folder):
    """The process, and a function that gets or changes the first image's marks."""

    def ask(path, body=None):
        with build_opener(ProxyHandler({})).open(f"{url}/api/{path}", body, 300) as response:
            return json.load(response)

    def marks(**edit):
        path = f"marks?image=0.png&folder={ask('folder')['id']}"
        return ask(path, json.dumps(edit).encode() if edit else None)

    command = [sys.executable, "-m", "detector", "teach", folder, "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            yield process, marks
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_kill_loses_no_mark_and_ctrl_c_says_where_they_are(tmp_path):
    folder = Photos(tmp_path / "photos").folder
    with teaching(folder) as (_, marks):
        marks(add=[BOX])
    with teaching(folder) as (process, marks):
        assert marks()["boxes"] == [BOX]
        process.send_signal(signal.SIGINT)
        _, messages = process.communicate()
    assert process.returncode == 0, messages
    assert f"The marks are in {folder / 'detector-marks.json'}" in messages


def test_it_opens_the_browser_by_itself(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.setattr(hosting, "run", lambda app, listener: wait_until(lambda: opened))
    result = CliRunner().invoke(app, ["teach", str(Photos(tmp_path / "photos").folder)])
    assert (result.exit_code, [result.stdout.strip()]) == (0, opened)


def test_a_folder_without_images_is_an_error(tmp_path):
    result = CliRunner().invoke(app, ["teach", str(tmp_path)])
    assert (result.exit_code, "There are no images" in result.output) == (1, True)
