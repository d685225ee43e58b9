"""Headless browsers for the tests of pages, with one interface.

The fixture `browser` is Chromium. A test that takes `each_browser` runs in Firefox as well.
"""

import json
import os
import re
import shutil
import subprocess
import time
from base64 import b64decode
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from websockets.sync.client import connect

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,  # so that it calls nobody; pages are files, or on 127.0.0.1
    "network.proxy.type": 0,
    "network.manage-offline-status": False,
    "general.smoothScroll": False,
}
KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Control": "\ue009"}
KEYS |= {"Escape": "\ue00c", "PageUp": "\ue00e", "PageDown": "\ue00f"}
KEYS |= {"Left": "\ue012", "Up": "\ue013", "Right": "\ue014", "Down": "\ue015"}
# Events pile up unread between commands, and a screenshot is one large message.
SOCKET_OPTIONS = {"max_size": None, "max_queue": None, "ping_interval": None, "open_timeout": 120}
PATIENCE = 300  # seconds: enough for a busy machine to compile


def wait_until(condition, what="the condition"):
    """Gives its first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Browser:
    """What both browsers do alike. `Firefox` has the further methods of `Chromium` too."""

    def open(self, page, width=1280, height=900):
        """Open a file or a URL, in a window of this size."""
        self.resize(width, height)
        self.requests(), self.complaints()  # reading a log empties it
        self._navigate(page if isinstance(page, str) else page.as_uri())

    def wait_for(self, expression):
        return wait_until(lambda: self.value(expression), expression)

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.value(f"[...{found}].map((each) => each.textContent.trim())")

    def visible(self, selector):
        """The texts of those that are on show."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        shown = "(each) => each.checkVisibility() && !each.closest('[hidden]')"
        return self.value(f"{found}.filter({shown}).map((each) => each.textContent.trim())")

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


class Chromium(Browser):
    """Driven through chromedriver, by the WebDriver protocol, which is plain JSON over HTTP."""

    def __init__(self, port, program):
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium has no sandbox for root
        flags = CHROMIUM_FLAGS + ["--no-sandbox"] * is_root
        wanted = {
            "goog:chromeOptions": {"binary": program, "args": flags},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        }
        self._port, self._root = port, "/session"
        self._root += "/" + self._send("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def resize(self, width, height):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.emulate("setDeviceMetricsOverride", **screen)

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

    def value(self, expression):
        return self._send("/execute/sync", script=f"return {expression}", args=[])

    def click(self, selector):
        self._send(f"{self._element(selector)}/click")

    def press(self, selector, keys):
        self._send(f"{self._element(selector)}/value", text=keys)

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

    def _navigate(self, url):
        self._send("/url", url=url)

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


class Firefox(Browser):
    """Driven by WebDriver BiDi, which Firefox speaks itself over a WebSocket."""

    def __init__(self, socket):
        self._socket, self._ids, self._events = socket, count(), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"])
        self._tab = self._send("browsingContext.create", type="tab")["context"]

    def resize(self, width, height):
        self._send_to_tab("setViewport", viewport={"width": width, "height": height})

    def without_scripts(self):
        pytest.skip("only Chromium can be told to switch scripts off")

    def medium(self, name):
        pytest.skip("only Chromium can be told to emulate a medium")

    @contextmanager
    def second_tab(self):
        first, self._tab = self._tab, self._send("browsingContext.create", type="tab")["context"]
        try:
            yield
        finally:
            self._send_to_tab("close")
            self._tab = first
            self._send_to_tab("activate")

    def value(self, expression):
        script = f"(async () => JSON.stringify([await (() => {{ return {expression} }})()]))()"
        target = {"context": self._tab}
        answer = self._send("script.evaluate", expression=script, target=target, awaitPromise=True)
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])[0]

    def click(self, selector):
        # An option lies in a menu of the system, which the pointer cannot reach.
        point = self.value(f"""((element) => {{
            if (element.matches("option")) {{
                element.selected = true;
                for (const name of ["input", "change"]) {{
                    element.closest("select").dispatchEvent(new Event(name, {{bubbles: true}}));
                }}
                return null;
            }}
            element.scrollIntoView({{block: "nearest", inline: "nearest"}});
            const {{x, y, width, height}} = element.getClientRects()[0];
            return [x + width / 2, y + height / 2];
        }})(document.querySelector({json.dumps(selector)}))""")
        if point:
            self.mouse(point, "down", "up")

    def press(self, selector, keys):
        self.value(f"document.querySelector({json.dumps(selector)}).focus()")
        self.type(*keys.replace("\n", KEYS["Enter"]))

    def screenshot(self):
        return b64decode(self._send_to_tab("captureScreenshot")["data"])

    def requests(self):
        """Firefox leaves out those for files."""
        return [each["request"]["url"] for each in self._take_events("network.beforeRequestSent")]

    def complaints(self):
        return [each["text"] for each in self._take_events("log.entryAdded")]

    def _navigate(self, url):
        self._send_to_tab("navigate", url=url, wait="complete")

    def _act(self, kind, steps):
        actions = [{"type": kind, "id": kind, "actions": steps}]
        self._send("input.performActions", context=self._tab, actions=actions)

    def _take_events(self, name):
        self.value("null")  # events are read on the way to an answer
        taken = [each["params"] for each in self._events if each["method"] == name]
        self._events = [each for each in self._events if each["method"] != name]
        return taken

    def _send_to_tab(self, command, **params):
        return self._send(f"browsingContext.{command}", context=self._tab, **params)

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120)))["type"] == "event":
            self._events.append(message)
        assert message["type"] == "success", message
        return message["result"]


def find_program(*names):
    """Return the first of these that is on the PATH. Without one, skip the test; in CI, fail."""
    if program := next(filter(None, map(shutil.which, names)), None):
        return program
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    give_up(f"{' or '.join(names)} is not on the PATH")


@contextmanager
def start_server(command, announcement):
    """Run a program for the length of the block. Gives the port that it announces."""
    with (
        TemporaryDirectory() as folder,
        (log := Path(folder, "log")).open("w") as stream,
        subprocess.Popen(command, stdout=stream, stderr=stream) as process,
    ):

        def find_port():
            assert process.poll() is None, log.read_text()
            return re.search(announcement, log.read_text())

        try:
            yield int(wait_until(find_port, command[0])[1])
        finally:
            process.terminate()


@contextmanager
def launch_chromium():
    program, driver = find_program("chromium"), find_program("chromedriver")
    with (
        start_server([driver, "--port=0"], r"successfully on port (\d+)") as port,
        closing(Chromium(port, program)) as opened,
    ):
        yield opened


@contextmanager
def launch_firefox():
    program = find_program("firefox-esr", "firefox")
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        settings = (json.dumps(each)[1:-1] for each in FIREFOX_PREFERENCES.items())
        Path(profile, "user.js").write_text("".join(f"user_pref({each});\n" for each in settings))
        command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
        with (
            start_server(command, r"BiDi listening on ws://127.0.0.1:(\d+)") as port,
            connect(f"ws://127.0.0.1:{port}/session", proxy=None, **SOCKET_OPTIONS) as socket,
        ):
            yield Firefox(socket)


@pytest.fixture(scope="session")
def browser():
    with launch_chromium() as opened:
        yield opened


@pytest.fixture(scope="session")
def firefox():
    with launch_firefox() as opened:
        yield opened


@pytest.fixture(params=["browser", "firefox"], ids=["chromium", "firefox"])
def each_browser(request):
    return request.getfixturevalue(request.param)
