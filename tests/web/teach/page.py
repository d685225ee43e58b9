"""The teaching page as a user works it. Places are in the image's pixels."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from detector import Detections
from detector.teaching.coco import read_marks
from detector.teaching.marks import rows
from detector.teaching.model_file import Signature, TaughtModel
from detector.web.teach.app import make_app
from tests.web.helpers import running

SECRET = "secret"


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
        element = f"document.querySelector({selector!r})"
        return self.browser.value(f"{element}.checkVisibility() ? {element}.innerText : ''")

    def wait_for_text(self, selector, part):
        self.browser.wait_for(
            f"document.querySelector({selector!r})?.textContent.includes({part!r})"
        )

    def wait_until_saved(self):
        self.wait_for_text("#saving", "All saved")

    def wait_until_ready(self):
        """Wait for as long as the page gives a user to look at what is new."""
        self.browser.wait_for("document.querySelector('[data-ready=true]:enabled') !== null")

    def finish(self):
        self.wait_until_ready()
        self.browser.type("Enter")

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

    def draw_rotated(self, corners):
        """Along the box, and then out to its side."""
        self.drag((corners[0] + corners[3]) / 2, (corners[1] + corners[2]) / 2)
        self.click(corners[2])


@contextmanager
def served(session, browser, port=0):
    with running(make_app(session, SECRET), port) as url:
        yield Page(browser, f"{url}/{SECRET}")


def offer(session, detector, boxes, label="target"):
    """Put in a model that finds these boxes in every image, as if a round had just ended."""
    marks, status = session.marks(), session.learner.status
    ids = {label: marks.id_of[label] for label in detector.labels}
    model = TaughtModel(detector, Signature(marks.id, "", "", ids, False))
    boxes = np.reshape(boxes, (-1, 4)).astype(float)
    found = Detections(boxes, np.full(len(boxes), 0.9), np.full(len(boxes), label))
    session._detect = lambda *arguments: found
    session.learner.status = replace(status, model=model, number=status.number + 1)


def on_disk(page, session, name="0.png", kind="object"):
    page.wait_until_saved()
    image = read_marks(session.store.path).images.get(name)
    return image.of_kind(kind) if image else []


def assert_at(boxes, expected):
    np.testing.assert_allclose(rows(boxes), np.reshape(expected, (-1, 5)), atol=1.5)
