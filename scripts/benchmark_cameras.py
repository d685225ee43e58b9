"""Recall on cars, when the test scenes come as cameras and drawing programs save them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import public_sets as public
from measuring import heading, row, run_parts
from PIL import Image

import detector


def _with_hot_pixel(grey: np.ndarray) -> np.ndarray:
    deep = grey.astype(np.uint16)
    deep[5, 5] = 65_535
    return deep


CONDITIONS = {
    "8 bits": lambda grey: grey,
    "16 bits, from 29,000 to 29,510": lambda grey: grey * np.uint16(2) + 29_000,
    "16 bits up to 255, and one hot pixel": _with_hot_pixel,
    "black, with the picture in alpha": lambda grey: np.dstack([0 * grey] * 3 + [255 - grey]),
}


def cameras(data: Path, work: Path) -> None:
    model = detector.train(**public.training_arguments(data, "cars"))
    heading("Test scenes", "Recall at equal error")
    truth = data / "cars" / "test.json"
    for name, saved in CONDITIONS.items():
        with TemporaryDirectory() as folder:
            copy = Path(folder, truth.name)
            copy.write_bytes(truth.read_bytes())
            for (scene, _), (new, _) in zip(*map(public.coco_scenes, (truth, copy)), strict=True):
                new.parent.mkdir(exist_ok=True)
                Image.fromarray(saved(np.asarray(Image.open(scene)))).save(new, "PNG")
            row(name, public.recall_on_cars(model, copy, 38, 42))


if __name__ == "__main__":
    run_parts([cameras], __doc__)
