"""Draw the data of docs/guides: `python -m scripts.draw_parts FOLDER`, in the project's folder."""

import sys
from pathlib import Path

import cv2
import numpy as np

from detector.geometry.boxes import centres, sizes
from detector.geometry.rotated import corners, enclosing_boxes
from detector.io.images.files import write_image
from detector.io.video.files import writing_video
from detector.io.video.sources import Frame
from tests import parts

LABELS = tuple(parts.SIZES)
SIZE, GRID = np.array([480, 270]), np.array([4, 3])
# The parts in each place of the grid, row by row. The first two columns are the left half.
KITS = {
    "1-good": "key . nut nut   . key nut .   plate . . nut",
    "2-nut-missing": "key . nut .   . key nut .   plate . . nut",
    "3-extra-plate": "key . nut nut   plate key nut .   plate . . nut",
    "4-misplaced": "key nut . nut   . key nut .   plate . . nut",
}
BELT = "key nut plate nut nut key plate nut key nut"  # one after another, in two lanes
BELT_HEIGHT, BELT_SPACING, BELT_STEP, FRAME_RATE = 170, 55, 20, 10


def blank_tray(random, size):
    """An unevenly lit grey surface."""
    light = cv2.resize(random.uniform(60, 105, (3, 4)), size, interpolation=cv2.INTER_CUBIC)
    grain = random.normal(0, 3, light.shape)
    return ((light + grain)[..., None] * (0.85, 1, 1.05)).astype(np.uint8)


def tray(random, places, most_degrees=180, scales=(0.9, 1.2)):
    """An image with a part in each place that has a label, the parts' labels, and rotated boxes."""
    image, labels, boxes = blank_tray(random, SIZE), [], []
    for place, label in enumerate(places):
        if label in LABELS:
            row, column = divmod(place, GRID[0])
            centre = (np.array([column, row]) + 0.5) * SIZE / GRID + random.uniform(-5, 5, 2)
            angle, scale = random.uniform(-most_degrees, most_degrees), random.uniform(*scales)
            labels.append(label)
            boxes.append(parts.paint(image, label, centre, angle, scale))
    return image, labels, np.array(boxes)


def write_rows(path, labels, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (
        " ".join([str(LABELS.index(label)), *(f"{value:.5f}" for value in row)]) + "\n"
        for label, row in zip(labels, rows, strict=True)
    )
    path.write_text("".join(lines))


def upright_rows(boxes):
    upright = enclosing_boxes(boxes)
    return np.hstack([centres(upright) / SIZE, sizes(upright) / SIZE])


def rotated_rows(boxes):
    return (corners(boxes) / SIZE).reshape(-1, 8)


def write_export(folder, random, to_rows, most_degrees):
    """Write a YOLO set as Roboflow lays it out."""
    for split, count in (("train", 16), ("valid", 8)):
        for name in (f"tray-{number:02}" for number in range(1, count + 1)):
            places = random.permutation([*LABELS * 2, *"." * 6])
            image, labels, boxes = tray(random, places, most_degrees)
            write_image(folder / split / f"images/{name}-{split}.jpg", image)
            write_rows(folder / split / f"labels/{name}-{split}.txt", labels, to_rows(boxes))
    (folder / "data.yaml").write_text(
        f"train: ../train/images\nval: ../valid/images\n\nnc: 3\nnames: {list(LABELS)}\n"
    )


def write_predictions(folder, random, annotations):
    """Stand in for a YOLO's output: the true boxes, moved a little, and a few with a low score."""
    for index, path in enumerate(sorted(annotations.iterdir())):
        classes, rows = np.hsplit(np.loadtxt(path), [1])
        rows += random.normal(0, 0.03, rows.shape) * np.tile(rows[:, 2:], 2)
        scores = random.uniform(0.6, 0.95, len(rows))
        scores[0] *= 0.2 if index % 4 == 0 else 1
        labels = [LABELS[int(each)] for each in classes.ravel()]
        write_rows(folder / path.name, labels, np.column_stack([rows, scores]))


def write_belt(path, random):
    """The parts of `BELT` pass from left to right."""
    labels, width = BELT.split(), SIZE[0]
    length = 2 * width + BELT_SPACING * len(labels)
    belt = blank_tray(random, (length, BELT_HEIGHT))
    for index, label in enumerate(labels):
        centre = np.array([width + BELT_SPACING * (index + 0.5), 45 + 80 * (index % 2)])
        parts.paint(belt, label, centre, random.uniform(-180, 180))
    with writing_video(path, FRAME_RATE) as append:
        for number, start in enumerate(range(length - width, -1, -BELT_STEP)):
            append(Frame(belt[:, start : start + width], number, number / FRAME_RATE))


def write_all(folder):
    random = np.random.default_rng(0)
    write_export(folder / "export", random, upright_rows, most_degrees=10)
    write_predictions(folder / "predictions", random, folder / "export/valid/labels")
    write_export(folder / "rotated", random, rotated_rows, most_degrees=180)
    for name, places in KITS.items():
        write_image(folder / f"kits/{name}.jpg", tray(random, places.split(), scales=(1, 1))[0])
    for name, scale in (("a", 1.0), ("b", 1.15)):
        places = random.permutation([*["plate"] * 5, *["nut"] * 3, *"." * 4])
        write_image(folder / f"batches/{name}.jpg", tray(random, places, scales=(scale, scale))[0])
    write_belt(folder / "belt.mp4", random)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_all(Path(sys.argv[1]))
