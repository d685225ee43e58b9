"""Headless Chromium, driven through the WebDriver protocol, which is plain JSON over HTTP."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing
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


class Browser:
    def __init__(self, port, program):
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium has no sandbox for root
        wanted = {
            "goog:chromeOptions": {"binary": program, "args": FLAGS + ["--no-sandbox"] * is_root},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        }
        self._port, self._root = port, "/session"
        self._root += "/" + self._send("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def open(self, page, width=1280):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self._send("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=screen)
        self.requests(), self.complaints()  # reading a log empties it
        self._send("/url", url=page.as_uri())

    def value(self, expression):
        return self._send("/execute/sync", script=f"return {expression}", args=[])

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.value(f"[...{found}].map((each) => each.textContent.trim())")

    def click(self, selector):
        self._send(f"{self._element(selector)}/click")

    def press(self, selector, keys):
        self._send(f"{self._element(selector)}/value", text=keys)

    def requests(self):
        events = (json.loads(entry["message"])["message"] for entry in self._log("performance"))
        sent = (event for event in events if event["method"] == "Network.requestWillBeSent")
        return [event["params"]["request"]["url"] for event in sent]

    def complaints(self):
        """Script errors, and whatever the page's security policy blocked."""
        return [entry["message"] for entry in self._log("browser")]

    def close(self):
        self._send("", "DELETE")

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


@pytest.fixture(scope="session")
def browser():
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
