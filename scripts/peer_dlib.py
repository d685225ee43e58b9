"""dlib's HOG detector, given its best: images resized to suit it, and refused boxes ignored."""

import contextlib
import io
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import cv2
import dlib
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detector.datasets.sample import Sample
from detector.geometry.boxes import sizes
from detector.io.images.files import read_image, write_image

WINDOW = 80  # pixels along the side of dlib's default window
_MOST_ENLARGED = 2.0
_ASPECT_REACH = 1.6


def boxes_of(sample: Sample, label: str) -> np.ndarray:
    return sample.boxes[[name == label for name in sample.labels]]


def resized(sample: Sample, scale: float) -> np.ndarray:
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(read_image(sample.image, True), None, fx=scale, fy=scale, interpolation=how)


def train(
    samples: Sequence[Sample], label: str, folder: Path, area: int | None = None
) -> tuple[dlib.fhog_object_detector, float]:
    """The detector, and the scale at which it reads images. A given window `area` keeps it at 1."""
    extents = sizes(np.concatenate([boxes_of(sample, label) for sample in samples]))
    small = np.percentile(np.sqrt(extents.prod(axis=1)), 5)
    scale = 1.0 if area else min(WINDOW / small, _MOST_ENLARGED)
    options = dlib.simple_object_detector_training_options()
    options.detection_window_size = area or int(min(WINDOW, small * scale) ** 2)
    options.C, options.add_left_right_image_flips = 5, True  # as in dlib's own example
    options.num_threads, options.upsample_limit = 2, 0
    options.max_runtime_seconds = 120  # on red cells it had not ended after eight minutes
    for index, sample in enumerate(samples):
        write_image(folder / f"{index}.bmp", resized(sample, scale))
    shape = extents[:, 0].mean() / extents[:, 1].mean(), options.detection_window_size
    kept = dict(enumerate(samples))
    while kept:
        _write_listing(kept, label, scale, *shape, folder / "boxes.xml")
        try:
            dlib.train_simple_object_detector(f"{folder}/boxes.xml", f"{folder}/dlib.svm", options)
            return dlib.fhog_object_detector(f"{folder}/dlib.svm"), scale
        except RuntimeError as error:  # it names the images, but not the boxes, that it refuses
            refused = re.findall(r"(\d+)\.bmp", str(error))
            if place := re.search(r"image index +(\d+)", str(error)):  # mirror images follow
                refused = [str(list(kept)[int(place[1]) % len(kept)])]
            if not refused:
                raise
            kept = {index: each for index, each in kept.items() if str(index) not in refused}
    raise RuntimeError(f"dlib refuses the boxes of {label}")


def _write_listing(
    samples: dict[int, Sample], label: str, scale: float, aspect: float, area: int, path: Path
) -> None:
    root = ElementTree.Element("dataset")
    images = ElementTree.SubElement(root, "images")
    for index, sample in samples.items():
        image = ElementTree.SubElement(images, "image", file=f"{index}.bmp")
        for x1, y1, x2, y2 in (boxes_of(sample, label) * scale).round().astype(int):
            width, height = max(x2 - x1, 1), max(y2 - y1, 1)
            fits = 1 / _ASPECT_REACH < width / height / aspect < _ASPECT_REACH
            ignore = int(not fits or width * height < 0.7 * area)
            values = {"left": x1, "top": y1, "width": width, "height": height, "ignore": ignore}
            ElementTree.SubElement(image, "box", {name: str(v) for name, v in values.items()})
    ElementTree.ElementTree(root).write(path)


def find(model: dlib.fhog_object_detector, pixels: np.ndarray) -> list[list[float]]:
    """Rows of x1, y1, x2, y2 and score, deep enough for a whole curve."""
    places, scores, _ = model.run(pixels, 0, -1.5)
    pairs = zip(places, scores, strict=True)
    return [[at.left(), at.top(), at.right() + 1, at.bottom() + 1, score] for at, score in pairs]


def train_and_score(
    training: Sequence[Sample], test: Sequence[Sample], label: str, folder: Path
) -> tuple[float, float]:
    """AP50 and AP75, by pycocotools."""
    model, scale = train(training, label, folder)
    truth, found = [], []
    for index, sample in enumerate(test):
        truth += [_record(index, box) for box in boxes_of(sample, label)]
        for *corners, score in find(model, resized(sample, scale)):
            box = np.array(corners) / scale
            found.append(_record(index, box.clip(0, sample.size * 2)) | {"score": score})
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = {
            "info": {},
            "images": [{"id": index} for index in range(len(test))],
            "categories": [{"id": 1}],
            "annotations": [record | {"id": index} for index, record in enumerate(truth, 1)],
        }
        coco.createIndex()
        evaluation = COCOeval(coco, coco.loadRes(found), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return float(evaluation.stats[1]), float(evaluation.stats[2])


def _record(image: int, box: np.ndarray) -> dict:
    extent = sizes(box)
    place = {"bbox": [*box[:2], *extent], "area": extent.prod()}
    return {"image_id": image, "category_id": 1, "iscrowd": 0} | place
