"""Time and memory on many images, many labels and a huge image. `pixels` needs `faces.npz`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import derived_sets as derived
import numpy as np
from benchmark_accuracy import detection_milliseconds, name_methods
from measuring import heading, in_new_process, row, run_parts, trained
from public_sets import UPRIGHT_HOG

import detector
from detector.features import bands
from detector.io.images.files import read_image, write_image


def images(data: Path, work: Path) -> None:
    """Copies differ in scale and noise, so that none is dropped as a duplicate."""
    scenes, random = (
        list(derived.scenes_of(data, "cells", "train", "WBC")),
        np.random.default_rng(0),
    )

    def varied(pixels: np.ndarray, boxes: np.ndarray) -> derived.Scene:
        scale = random.uniform(0.85, 1.15)
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale)
        return cv2.add(pixels, random.integers(0, 6, pixels.shape, np.uint8)), boxes * scale

    heading("Images", "Training, CPU s", "Peak, MB")
    for copies in (1, 10, 30):
        with TemporaryDirectory() as folder:
            boxes = derived.write_coco(Path(folder), (varied(*each) for each in scenes * copies))
            _, cost = trained(work / "scale.npz", boxes=boxes, **UPRIGHT_HOG)
        row(copies * len(scenes), round(cost.cpu_seconds), round(cost.megabytes))


def labels(data: Path, work: Path) -> None:
    """Plain training on the same 354 drawn images of playing cards, by suit and by card."""
    heading("Labels", "Method", "AP50", "Training, CPU s", "Peak, MB", "ms an image")
    for name_of in (lambda card: card[0], "".join):
        training, test = (derived.playing_cards(*each, name_of) for each in ((0, 354), (1, 100)))
        model, cost = trained(work / "cards.npz", boxes=training)
        ap50, costs = detector.evaluate(model, boxes=test).ap50, (cost.cpu_seconds, cost.megabytes)
        costs += (detection_milliseconds(model, test),)
        row(len(model.labels), name_methods(model), ap50, *map(round, costs))


def pixels(data: Path, work: Path) -> None:
    photographs = sorted((data / "faces/test").iterdir())
    tiles = [cv2.resize(read_image(path, False), (1000, 1000)) for path in photographs[:50]]
    huge = np.block([tiles[start : start + 10] for start in range(0, 50, 10)])
    write_image(work / "huge.jpg", np.dstack([huge] * 3))
    heading("50 megapixels", "Faces", "Seconds", "Peak, MB")
    results = []
    for name, band_pixels in (("in tiles", bands.BAND_PIXELS), ("whole", 10**12)):
        found, cost = in_new_process(_detect, work, band_pixels)
        results.append(np.column_stack([found.boxes, found.scores]))
        row(name, len(found), f"{cost.seconds:.1f}", round(cost.megabytes))
    print(f"\nThe same detections: {np.array_equal(*results)}.")


def _detect(work: Path, band_pixels: int) -> detector.Detections:
    bands.BAND_PIXELS = band_pixels
    return detector.load(work / "faces.npz").detect(work / "huge.jpg")


if __name__ == "__main__":
    run_parts([images, labels, pixels], __doc__)
