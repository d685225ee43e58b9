"""Models that released versions saved. Never make these files again: add new ones.

version-1.npz was trained on the demo's data, and has two templates: a Gaussian one on HOG, and a
linear one with colour, pixels, a box fit and a size prior. The JSON beside it lists each label's
two best detections in scikit-image's `astronaut`.

version-2.npz has an upright, a turning and a deep template, trained on the tests' drawn scenes.
The network of the last, version-2.onnx, has random weights. Its detections are in version-2.png.

version-3.npz has the same three kinds, of which the deep one holds its network. It also has a box
refiner and the statistics of its training images. Its detections are in version-2.png too.
"""

import json
from pathlib import Path

import cv2
import pytest
from skimage import data

import detector

FOLDER = Path(__file__).with_name("released")


@pytest.mark.parametrize(
    ("name", "image"),
    [("version-1", data.astronaut()), *((f"version-{n}", FOLDER / "version-2.png") for n in "23")],
    ids=["version-1", "version-2", "version-3"],
)
def test_it_opens_whole_and_finds_what_it_found(name, image, monkeypatch):
    monkeypatch.setenv("DETECTOR_BACKBONE", str(FOLDER / "version-2.onnx"))
    model = detector.load(FOLDER / f"{name}.npz")
    assert [each.label for each in model.model.held_out] == list(model.labels)
    everything = model.detect(image, threshold=0)
    found = [everything[everything.labels == label][k] for label in model.labels for k in range(2)]
    # OpenCV builds round apart, and the later detections were recorded under OpenCV 5.
    slack = 0.03 if name != "version-1" and cv2.__version__.startswith("4.") else 0.01
    for one, row in zip(found, json.loads((FOLDER / f"{name}.json").read_text()), strict=True):
        assert one.labels[0] == row["label"]
        assert one.scores[0] == pytest.approx(row["score"], abs=slack)
        assert one.boxes[0] == pytest.approx(row["box"], abs=0.5)
        if "angle" in row:
            assert one.angles[0] == pytest.approx(row["angle"], abs=1)
