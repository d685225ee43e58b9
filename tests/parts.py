"""Drawn parts at any angle: a key has a head, a plate has two ends alike, and a nut four sides."""

import cv2
import numpy as np
from PIL import Image

from detector.geometry.boxes import around
from detector.geometry.rotated import as_rotated, enclosing_boxes, rotate_boxes, rotation_matrices
from tests.scenes import clutter

SIZES = {"key": (60, 24), "plate": (56, 24), "nut": (36, 36)}
_DARK = (40, 45, 55)


def _drawing(label):
    """RGBA, at four times its size."""
    width, height = (4 * side for side in SIZES[label])
    image, middle = np.zeros((height, width, 4), np.uint8), height // 2
    if label == "key":
        brass = (240, 200, 70, 255)
        cv2.rectangle(image, (0, middle - 14), (width - middle, middle + 14), brass, -1)
        cv2.circle(image, (width - middle, middle), middle, brass, -1)
        holes = [width - middle]
    else:
        image[:] = (225, 230, 240, 255) if label == "plate" else (90, 200, 230, 255)
        holes = [middle, width - middle]
    for x in holes:
        cv2.circle(image, (x, middle), middle // 2, (*_DARK, 255), -1)
    return image


def paint(image, label, centre, angle, scale=1.0):
    """Gives its turned box."""
    drawing = cv2.resize(_drawing(label), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    axes, size = rotation_matrices(angle)[0] * scale, np.array(SIZES[label])
    matrix = np.column_stack([axes, centre - 0.5 - axes @ (size - 1) / 2])
    placed = cv2.warpAffine(drawing, matrix, image.shape[1::-1])
    image[:] = (image * (1 - placed[..., 3:] / 255) + placed[..., :3]).clip(0, 255)
    return rotate_boxes(around(centre, size * scale)[None], angle)[0]


def scenes(seed, count, labels=("key",), most_degrees=180):
    """(image, turned boxes, labels), with a part of each label side by side."""
    random, made = np.random.default_rng(seed), []
    for _ in range(count):
        image, boxes = clutter(random, 100 * len(labels) + 20, 120), []
        for lane, label in enumerate(labels):
            centre = np.array([100 * lane + 60, 60]) + random.uniform(-12, 12, 2)
            angle, scale = random.uniform(-most_degrees, most_degrees), random.uniform(0.9, 1.2)
            boxes.append(paint(image, label, centre, angle, scale))
        made.append((image, np.array(boxes), labels))
    return made


def write_csv(folder, made, upright=False):
    """Its angles say nothing of heads, as with most tools: each is within a quarter turn of 0."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = ["image,label,x1,y1,x2,y2,angle"]
    for index, (image, boxes, labels) in enumerate(made):
        Image.fromarray(image).save(folder / f"{index}.png")
        for box, label in zip(
            as_rotated(enclosing_boxes(boxes)) if upright else boxes, labels, strict=True
        ):
            values = [*box[:4], (box[4] + 90) % 180 - 90]
            rows.append(",".join([f"{index}.png", label, *map(str, values)]))
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder / "boxes.csv"
