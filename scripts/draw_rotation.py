"""Train on drawn parts, and mark a tray of them: docs/images/rotation.jpg. Run it as a module."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import detector
from detector.datasets.detections import draw
from detector.io.images.files import write_image
from tests import parts, scenes

if __name__ == "__main__":
    labels, random = tuple(parts.SIZES), np.random.default_rng(3)
    with TemporaryDirectory() as folder:
        boxes = parts.write_csv(Path(folder), parts.scenes(0, 40, labels))
        model = detector.train(boxes=boxes, rotation="any")
    tray = scenes.clutter(random, 520, 200)
    for place in range(10):
        centre = np.array([place % 5 * 100 + 60, place // 5 * 92 + 58]) + random.uniform(-6, 6, 2)
        parts.paint(tray, labels[place % 3], centre, random.uniform(-180, 180))
    found = model.detect(tray)
    twice = detector.Detections(
        found.boxes * 2, found.scores, found.labels, found.turned_boxes * (2, 2, 2, 2, 1)
    )
    picture = draw(cv2.resize(tray, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), twice, labels)
    write_image(Path(__file__).parents[1] / "docs/images/rotation.jpg", picture)
