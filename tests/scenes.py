"""Small drawn pictures with known objects: a target (rings) and a flag (a striped triangle)."""

import json

import cv2
import numpy as np
from msgspec.structs import replace
from PIL import Image

import detector

COLOURS = {"target": (220, 40, 40), "flag": (40, 80, 230)}


def clutter(random, width=160, height=120):
    """An RGB background of soft blotches, lines and rectangles."""
    blotches = random.integers(90, 170, (6, 8, 3), np.uint8)
    image = cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(width * height // 2500):
        start = random.integers(0, (width, height))
        end = start + random.integers(-40, 40, 2)
        draw = cv2.line if random.random() < 0.6 else cv2.rectangle
        draw(image, start.tolist(), end.tolist(), random.integers(40, 220, 3).tolist(), 2)
    return (image + random.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)


def paint(image, label, box):
    x1, y1, x2, y2 = (int(value) for value in box)
    colour, white = COLOURS[label], (245, 245, 245)
    if label == "target":
        centre = ((x1 + x2) // 2, (y1 + y2) // 2)
        for share, fill in ((1, colour), (0.65, white), (0.3, colour)):
            axes = (round((x2 - x1) / 2 * share), round((y2 - y1) / 2 * share))
            cv2.ellipse(image, centre, axes, 0, 0, 360, fill, -1, cv2.LINE_AA)
    else:
        middle = (y1 + y2) // 2
        cv2.fillPoly(image, [np.array([(x1, y1), (x2, middle), (x1, y2)])], colour, cv2.LINE_AA)
        cv2.line(image, (x1, middle), (x2 - 4, middle), white, max(2, (y2 - y1) // 8))


def scene(random, labels=("target",), width=160, height=120, sizes=(34, 52)):
    """A picture with one object of each label, side by side, and their boxes."""
    image, boxes = clutter(random, width, height), []
    for place, label in enumerate(labels):
        size, lane = int(random.integers(*sizes)), width // len(labels)
        x = place * lane + int(random.integers(3, lane - size - 2))
        y = int(random.integers(3, height - size - 2))
        boxes.append([x, y, x + size, y + size])
        paint(image, label, boxes[-1])
    return image, np.array(boxes, float).reshape(-1, 4)


def crop(random, size=32):
    image = clutter(random, size, size)
    paint(image, "target", (1, 1, size - 1, size - 1))
    return image


def write_crops(folder, seed, positives=24, negatives=12):
    """`folder/pos` with 32×32 crops of targets, and `folder/neg` with empty scenes."""
    random = np.random.default_rng(seed)
    for name, count, make in (("pos", positives, crop), ("neg", negatives, clutter)):
        (folder / name).mkdir(parents=True)
        for index in range(count):
            Image.fromarray(make(random)).save(folder / name / f"{index}.png")
    return folder


def write_coco(folder, scenes):
    """Save (image, boxes, labels) triples, and return the path of their COCO file."""
    folder.mkdir(parents=True, exist_ok=True)
    names = list(dict.fromkeys(label for _, _, labels in scenes for label in labels))
    images, annotations = [], []
    for index, (image, boxes, labels) in enumerate(scenes, 1):
        Image.fromarray(image).save(folder / f"{index}.png")
        height, width = image.shape[:2]
        images.append({"id": index, "file_name": f"{index}.png", "width": width, "height": height})
        for (x1, y1, x2, y2), label in zip(np.asarray(boxes).tolist(), labels, strict=True):
            annotations.append({
                "id": len(annotations) + 1,
                "image_id": index,
                "category_id": names.index(label) + 1,
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                "area": (x2 - x1) * (y2 - y1),
                "iscrowd": 0,
            })  # fmt: skip
    categories = [{"id": index, "name": name} for index, name in enumerate(names, 1)]
    path = folder / "boxes.json"
    content = {"images": images, "annotations": annotations, "categories": categories}
    path.write_text(json.dumps(content))
    return path


def write_boxes(folder, seed, count=16, labels=("target", "flag")):
    random = np.random.default_rng(seed)
    return write_coco(folder, [(*scene(random, labels), labels) for _ in range(count)])


def assert_same(found, expected):
    """The same detections, to the last bit, and at least one."""
    assert len(expected)
    for column in ("boxes", "scores", "labels"):
        np.testing.assert_array_equal(getattr(found, column), getattr(expected, column))


def as_grey(image):
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def with_templates(model, **changes):
    """The detector with the same changes to each of its templates."""
    templates = tuple(replace(each, **changes) for each in model.model.templates)
    return detector.Detector(replace(model.model, templates=templates))


def trained_on(folder, scenes, **settings):
    return detector.train(boxes=write_coco(folder, scenes), **settings)


def targets(count, seed=0, **sizes):
    """Scenes for `write_coco`, each with one target."""
    random = np.random.default_rng(seed)
    return [(*scene(random, **sizes), ["target"]) for _ in range(count)]
