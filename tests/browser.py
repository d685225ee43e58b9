"""Headless Chromium, driven through the WebDriver protocol, which is plain JSON over HTTP."""

import json
import os
import re
import shutil
import subprocess
import time
from base64 import b64decode
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Control": "\ue009"}
KEYS |= {"Escape": "\ue00c", "PageUp": "\ue00e", "PageDown": "\ue00f"}
KEYS |= {"Left": "\ue012", "Up": "\ue013", "Right": "\ue014", "Down": "\ue015"}
PATIENCE = 300  # seconds: enough for a busy machine to compile


def wait_until(condition, what="the condition"):
    """Gives its first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Browser:
    def __init__(self, port, program):
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium has no sandbox for root
        wanted = {
            "goog:chromeOptions": {"binary": program, "args": FLAGS + ["--no-sandbox"] * is_root},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        }
        self._port, self._root = port, "/session"
        self._root += "/" + self._send("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def open(self, page, width=1280, height=900):
        """A file, or a URL."""
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.emulate("setDeviceMetricsOverride", **screen)
        self.requests(), self.complaints()  # reading a log empties it
        self._send("/url", url=page if isinstance(page, str) else page.as_uri())

    def emulate(self, command, **params):
        self._send("/goog/cdp/execute", cmd=f"Emulation.{command}", params=params)

    @contextmanager
    def _emulating(self, command, wanted, usual):
        self.emulate(command, **wanted)
        try:
            yield
        finally:
            self.emulate(command, **usual)

    def without_scripts(self):
        return self._emulating("setScriptExecutionDisabled", {"value": True}, {"value": False})

    def medium(self, name):
        return self._emulating("setEmulatedMedia", {"media": name}, {"media": ""})

    @contextmanager
    def second_tab(self):
        first = self._send("/window", "GET")
        self._send("/window", handle=self._send("/window/new", type="tab")["handle"])
        try:
            yield
        finally:
            self._send("/window", "DELETE")
            self._send("/window", handle=first)

    def wait_for(self, expression):
        return wait_until(lambda: self.value(expression), expression)

    def value(self, expression):
        return self._send("/execute/sync", script=f"return {expression}", args=[])

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.value(f"[...{found}].map((each) => each.textContent.trim())")

    def visible(self, selector):
        """The texts of those that are on show."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        shown = "(each) => each.checkVisibility() && !each.closest('[hidden]')"
        return self.value(f"{found}.filter({shown}).map((each) => each.textContent.trim())")

    def click(self, selector):
        self._send(f"{self._element(selector)}/click")

    def press(self, selector, keys):
        self._send(f"{self._element(selector)}/value", text=keys)

    def type(self, *chords):
        """To whatever has the focus. Each is a key, or several as in "Control+z"."""
        steps = []
        for chord in chords:
            keys = [KEYS.get(name, name) for name in re.split(r"(?<=\w)\+", chord)]
            steps += [{"type": "keyDown", "value": key} for key in keys]
            steps += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self._act("key", steps)

    def mouse(self, *steps, button=0):
        """Each is "down", "up", or a point of the window to move to."""
        self._act("pointer", [
            {"type": f"pointer{step.title()}", "button": button}
            if isinstance(step, str)
            else {"type": "pointerMove", "x": round(step[0]), "y": round(step[1]), "duration": 0}
            for step in steps
        ])  # fmt: skip

    def wheel(self, point, pixels):
        x, y = map(round, point)
        self._act("wheel", [{"type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": pixels}])

    def screenshot(self):
        """PNG bytes."""
        return b64decode(self._send("/screenshot", "GET"))

    def requests(self):
        events = (json.loads(entry["message"])["message"] for entry in self._log("performance"))
        sent = (event for event in events if event["method"] == "Network.requestWillBeSent")
        return [event["params"]["request"]["url"] for event in sent]

    def complaints(self):
        """Script errors, and whatever the page's security policy blocked."""
        return [entry["message"] for entry in self._log("browser")]

    def close(self):
        self._send("", "DELETE")

    def _act(self, kind, steps):
        self._send("/actions", actions=[{"type": kind, "id": kind, "actions": steps}])

    def _log(self, kind):
        return self._send("/se/log", type=kind)

    def _element(self, selector):
        [reference] = self._send("/element", using="css selector", value=selector).values()
        return f"/element/{reference}"

    def _send(self, path, method="POST", **body):
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=120)) as connection:
            connection.request(method, self._root + path, json.dumps(body))
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value


@contextmanager
def launched():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("chromium and chromedriver are not both on the PATH")
    with subprocess.Popen([driver, "--port=0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(r"successfully on port (\d+)", line) for line in process.stdout)
            with closing(Browser(int(next(filter(None, lines))[1]), program)) as opened:
                yield opened
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def browser():
    with launched() as opened:
        yield opened
