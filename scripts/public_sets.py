"""The public data sets: how each is trained and scored. See docs/benchmarks.md for the makers."""

import json
from pathlib import Path

import numpy as np

import detector

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data"
CROP_SETS = ("cars", "faces", "people", "patches")
ANNOTATED_SETS = (
    *("cells", "chess", "signs", "screws", "washers", "medicine", "solar", "pcb"),
    *("raccoon", "aquarium", "potholes"),
)
UPRIGHT_HOG = {"features": "hog,colour", "rotation": "none"}  # for benchmarks of that method


def training_arguments(data: Path, name: str) -> dict:
    """What `detector.train` is given. Everything else stays at its default."""
    if name in ANNOTATED_SETS:
        return {"boxes": annotations(data, name, "train")}
    extras = {"people": {"margin": (28, 32)}, "patches": {"features": "pixels"}}
    return folders(data / name / "train") | extras.get(name, {})


def folders(parent: Path) -> dict:
    return {"positives": parent / "pos", "negatives": parent / "neg"}


def annotations(data: Path, name: str, part: str) -> Path:
    return {
        "cells": data / f"cells/ImageSets/Main/{'train' if part == 'train' else 'val'}.txt",
        "chess": data / f"chess/{part}/_annotations.coco.json",
        "signs": data / f"signs/{part}",
        "pcb": data / f"pcb/{part}.json",
        "potholes": data / f"potholes/{part}.json",
        "raccoon": data / f"raccoon/{part}.json",
    }.get(name, data / name / ("train" if part == "train" else "valid"))


def score_crop_model(model: detector.Detector, data: Path, name: str) -> dict[str, float]:
    """Return the metrics that are usual for one of `CROP_SETS`, on its test part."""
    if name == "cars":
        return {
            "recall at equal error, one scale": recall_on_cars(
                model, data / "cars/test.json", 38, 42
            ),
            "recall at equal error, many": recall_on_cars(
                model, data / "cars/test-scale.json", 34, None
            ),
        }
    if name == "faces":
        figures = detector.evaluate(model, boxes=data / "faces/test.json", iou=0.3, min_size=27)
        return {"AP at IoU 0.3": figures.ap_at_iou}
    if name == "people":
        figures = detector.evaluate(model, **folders(data / "people/test"), margin=(15, 19))
        return {"miss rate at 1e-4": 1 - figures.detection_rate_at["1e-4"]}
    return {"AUC": detector.evaluate(model, **folders(data / "patches/test")).auc}


def coco_scenes(path: Path) -> list[tuple[Path, np.ndarray]]:
    """Each image with its (x, y, width, height) boxes, not cut to the image."""
    content = json.loads(path.read_text())
    return [
        (
            path.parent / image["file_name"],
            np.array([a["bbox"] for a in content["annotations"] if a["image_id"] == image["id"]]),
        )
        for image in content["images"]
    ]


def recall_on_cars(
    model: detector.Detector, truth: Path, smallest: float, largest: float | None
) -> float:
    """UIUC's rule. Recall equals precision once there are as many detections as cars."""
    judged, total = [], 0
    for image, cars in coco_scenes(truth):
        found, free = model.detect(image, 0, smallest, largest), np.ones(len(cars), bool)
        total += len(cars)
        width, centres = cars[:, 2], cars[:, :2] + cars[:, 2:] / 2
        for box, strength in zip(found.boxes, found.scores, strict=True):
            dx, dy = ((box[:2] + box[2:]) / 2 - centres).T
            dw = box[2] - box[0] - width
            distance = ((dy / 0.1) ** 2 + (dx / 0.25) ** 2 + (dw / 0.25) ** 2) / width**2
            near = np.flatnonzero(free & (distance <= 1))
            if len(near):
                free[near[distance[near].argmin()]] = False
            judged.append((-strength, len(near) > 0))
    return sum(is_right for _, is_right in sorted(judged)[:total]) / total
