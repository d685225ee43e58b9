"""Teach drawn parts in a real browser: docs/images/teaching.jpg. Run it as a module."""

import io
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from detector.geometry.rotated import enclosing_boxes
from detector.io.images.files import write_image
from detector.teaching.edits import Edit
from detector.teaching.marks import Box
from detector.teaching.session import Session
from scripts.draw_parts import blank_tray
from tests import parts
from tests.browser import launch_chromium, wait_until
from tests.web.teach.page import served

SIZE, COLUMNS, ROWS = (960, 720), 5, 4


def tray(random: np.random.Generator) -> tuple[np.ndarray, list[tuple[str, np.ndarray]]]:
    image, marks = blank_tray(random, SIZE), []
    for place in random.permutation(COLUMNS * ROWS)[:15]:
        centre = (np.array([place % COLUMNS, place // COLUMNS]) + 0.5) * SIZE / (COLUMNS, ROWS)
        label = tuple(parts.SIZES)[len(marks) % 3]
        pose = centre + random.uniform(-28, 28, 2), random.uniform(-12, 12), random.uniform(1.7, 2)
        marks.append((label, enclosing_boxes(parts.paint(image, label, *pose)[None])[0]))
    return image, marks


def write_trays(folder: Path, count: int = 24) -> dict[str, list[tuple[str, np.ndarray]]]:
    random, truth = np.random.default_rng(0), {}
    for name in (f"tray-{number:02}.jpg" for number in range(1, count + 1)):
        image, truth[name] = tray(random)
        write_image(folder / name, image)
    return truth


def mark(session: Session, truth: dict) -> None:
    """Mark the start of the first image, and the next five in full."""
    for (name, marks), count in zip(truth.items(), (4, *[15] * 5), strict=False):
        boxes = tuple(Box.of(box, label) for label, box in marks[:count])
        session.edit(name, Edit.of(boxes, done=count == len(marks)))


if __name__ == "__main__":
    picture = Path(__file__).resolve().parents[1] / "docs/images/teaching.jpg"
    with TemporaryDirectory() as work, launch_chromium() as browser:
        os.chdir(work)
        truth = write_trays(folder := Path("trays"))
        mark(session := Session(folder, features="hog", rotation=0, effort="quick"), truth)
        with session, served(session, browser) as page:
            wait_until(lambda: session.learner.activity == "idle")
            page.open(width=1360, height=820)
            page.wait_for("proposal")
            page.wait_for_text("#figures", "AP50")
            browser.wait_for("document.querySelector('#rows > :last-child > span').style[0]")
            browser.type("n")
            Image.open(io.BytesIO(browser.screenshot())).convert("RGB").save(picture, quality=88)
