from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from detector.teaching.edits import Edit, edit_image
from detector.teaching.marks import Box, Marks, Photo
from detector.teaching.session import Session
from tests import scenes
from tests.browser import wait_until

SIZE = (300, 120)
PINNED = {"features": "hog", "rotation": 0}  # so that no round compares other features


class Photos:
    """A folder of scenes, each with three targets."""

    def __init__(self, folder, count=4):
        self.folder, self.truth, random = folder, {}, np.random.default_rng(0)
        folder.mkdir()
        for name in (f"{number}.png" for number in range(count)):
            image, self.truth[name] = scenes.scene(random, ["target"] * 3, *SIZE, sizes=(42, 48))
            Image.fromarray(image).save(folder / name)

    def edit(self, name, count=3, done=None):
        return Edit.of((Box.of(row, "target") for row in self.truth[name][:count]), done)

    def open(self, **arguments):
        return Session(self.folder, **PINNED | arguments)

    def mark(self, *names, done=True):
        """Mark these images in a session that learns nothing, and return the marks."""
        with closing(self.open()) as session:
            for name in names:
                session.edit(name, self.edit(name, done=done))
            return session.marks()

    def swap(self, first, second):
        for old, new in ((first, "swapped"), (second, first), ("swapped", second)):
            (self.folder / old).rename(self.folder / new)
        self.truth[first], self.truth[second] = self.truth[second], self.truth[first]


@pytest.fixture
def photos(tmp_path):
    return Photos(tmp_path / "photos")


def apply(*edits, name="a.png", marks=None):
    """Return the marks after these edits to a photograph that need not exist."""
    marks = marks or Marks()
    for edit in edits:
        marks = edit_image(marks, name, Photo(SIZE), edit)
    return marks


def wait_until_idle(session):
    wait_until(lambda: session.learner.activity == "idle")
    assert session.learner.status.error is None
    return session.learner.status


def settled(session):
    """The learner's status, once its quick round is over."""
    wait_until(lambda: session.learner.activity in ("idle", "resting", "refining", "measuring"))
    return session.learner.status
