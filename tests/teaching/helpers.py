import numpy as np
import pytest
from PIL import Image

from detector.teaching.marks import Box, Edit
from tests import scenes
from tests.browser import wait_until

SIZE = (300, 120)


class Photos:
    """A folder of scenes, each with three targets."""

    def __init__(self, folder, count=4):
        self.folder, self.truth, random = folder, {}, np.random.default_rng(0)
        folder.mkdir()
        for name in (f"{number}.png" for number in range(count)):
            image, self.truth[name] = scenes.scene(random, ["target"] * 3, *SIZE, sizes=(42, 48))
            Image.fromarray(image).save(folder / name)

    def edit(self, name, count=3, done=None):
        return Edit(tuple(Box.of(row, "target") for row in self.truth[name][:count]), done=done)


@pytest.fixture
def photos(tmp_path):
    return Photos(tmp_path / "photos")


def settled(session):
    """The learner's status, once its quick round is over."""
    wait_until(lambda: session.learner.activity in ("idle", "resting", "refining"))
    return session.learner.status
