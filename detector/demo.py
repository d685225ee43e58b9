"""A whole job, from folders to a marked picture, on the images that scikit-image ships."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from skimage import data, img_as_ubyte

from detector.datasets.detections import Detections, draw
from detector.evaluation.folders import FolderEvaluation
from detector.io.destinations import check_model_destination
from detector.io.outputs import save_picture
from detector.reporting.evaluating import evaluate
from detector.training.train import train

_FACES = 100  # `lfw_subset` has these first, then as many crops of background
_HELD_OUT = 4  # every fourth crop, and photograph
_FACE_FREE = (
    *("brick", "clock", "coffee", "grass", "gravel", "immunohistochemistry"),
    *("moon", "page", "rocket", "text"),
)


@dataclass(frozen=True)
class Demo:
    evaluation: FolderEvaluation
    found: Detections
    files: dict[str, Path]


def run_demo(out: Path) -> Demo:
    files = {
        "training images": out / "train",
        "test images": out / "test",
        "model": out / "faces.npz",
        "ROC": out / "roc.png",
        "photograph": out / "astronaut.png",
        "marked photograph": out / "astronaut-marked.png",
    }
    check_model_destination(files["model"])
    write_folders(out)
    model = train(out / "train/pos", out / "train/neg", labels="face")
    model.save(files["model"])
    test = out / "test"
    evaluation = evaluate(model, positives=test / "pos", negatives=test / "neg", plot=files["ROC"])
    assert isinstance(evaluation, FolderEvaluation)
    found = model.detect(files["photograph"])
    save_picture(files["marked photograph"], draw(data.astronaut(), found))
    return Demo(evaluation, found, files)


def write_folders(out: Path) -> None:
    """`pos` and `neg` under `train` and `test`, and the photograph beside them."""
    save_picture(out / "astronaut.png", data.astronaut())
    for index, crop in enumerate(img_as_ubyte(data.lfw_subset())):
        part = "train" if index % _HELD_OUT else "test"
        save_picture(out / part / ("pos" if index < _FACES else "neg") / f"{index:03}.png", crop)
    photographs: dict[str, np.ndarray] = {name: getattr(data, name)() for name in _FACE_FREE}
    photographs["motorcycle"] = data.stereo_motorcycle()[0]
    for index, (name, pixels) in enumerate(photographs.items(), 1):
        save_picture(out / ("train" if index % _HELD_OUT else "test") / f"neg/{name}.png", pixels)
