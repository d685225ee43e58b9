"""The teaching page as a user works it. Places are in the image's pixels."""

from contextlib import contextmanager

import numpy as np

from detector.web.teach.app import make_app
from tests.web.helpers import running


class Page:
    def __init__(self, browser, url):
        self.browser, self.url = browser, url

    def open(self, **size):
        self.browser.open("about:blank")
        self.browser.open(self.url, **size)
        self.browser.wait_for("document.querySelector('#hint').textContent")
        self.wait_for_image()

    def wait_for_image(self, name=""):
        self.wait_for_text("#image-name", name)
        self.browser.wait_for("document.querySelector('#hint').textContent !== 'Opening…'")

    def text(self, selector):
        """What can be seen of it."""
        element = f"document.querySelector('{selector}')"
        return self.browser.value(f"{element}.checkVisibility() ? {element}.innerText : ''")

    def wait_for_text(self, selector, part):
        self.browser.wait_for(
            f"document.querySelector('{selector}').textContent.includes({part!r})"
        )

    def wait_until_saved(self):
        self.wait_for_text("#saving", "All saved")

    def count(self, kind):
        return self.browser.value(f"document.querySelectorAll('.box.{kind}').length")

    def wait_for(self, kind, least=1):
        self.browser.wait_for(f"document.querySelectorAll('.box.{kind}').length >= {least}")

    def on_screen(self, point):
        x, y, scale = self.browser.value(
            "(({a, e, f}) => [e, f, a])(document.querySelector('#boxes').getScreenCTM())"
        )
        return np.array(point) * scale + (x, y)

    def drag(self, start, end, button=0):
        start, end = self.on_screen(start), self.on_screen(end)
        self.browser.mouse(start, "down", (start + end) / 2, end, "up", button=button)

    def click(self, point, button=0, times=1):
        self.browser.mouse(self.on_screen(point), *["down", "up"] * times, button=button)

    def draw(self, box):
        self.drag(box[:2], box[2:4])

    def draw_turned(self, corners):
        """Along the box, and then out to its side."""
        self.drag((corners[0] + corners[3]) / 2, (corners[1] + corners[2]) / 2)
        self.click(corners[2])


@contextmanager
def served(session, browser, port=0):
    with running(make_app(session), port) as url:
        yield Page(browser, url)
