"""Sets made from the public ones: darker, thinner, smaller, or pasted together."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from public_sets import annotations

from detector.datasets.annotations import read_annotations
from detector.datasets.sample import Dataset, Sample
from detector.geometry.boxes import areas
from detector.geometry.rotated import as_rotated, enclosing_boxes, from_centres
from detector.io.images.files import read_image, write_image

Scene = tuple[np.ndarray, np.ndarray]  # pixels, and the boxes of one label


def scenes_of(data: Path, name: str, part: str, label: str) -> Iterator[Scene]:
    for sample in read_annotations(annotations(data, name, part)).samples:
        yield read_image(sample.image, True), sample.boxes[[n == label for n in sample.labels]]


def write_coco(folder: Path, scenes: Iterable[Scene], label: str = "object") -> Path:
    images, boxes = [], []
    for index, (pixels, objects) in enumerate(scenes):
        write_image(folder / f"{index}.jpg", pixels)
        images.append({"id": index, "file_name": f"{index}.jpg"})
        boxes += [
            {"image_id": index, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            | {"attributes": {"rotation": angle}}
            for x1, y1, x2, y2, angle in as_rotated(objects).tolist()
        ]
    content = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": label}]}
    (folder / "boxes.json").write_text(json.dumps(content))
    return folder / "boxes.json"


def grey(scenes: Iterable[Scene]) -> Iterator[Scene]:
    return ((read_image(pixels, False), boxes) for pixels, boxes in scenes)


def night(scenes: Iterable[Scene]) -> Iterator[Scene]:
    """Between a tenth and a third of the light, with sensor noise."""
    random = np.random.default_rng(0)
    for pixels, boxes in scenes:
        dim = pixels * random.uniform(0.1, 0.33) + random.normal(0, 3, pixels.shape)
        yield dim.clip(0, 255).astype(np.uint8), boxes


def stretched(x: float, y: float) -> Callable[[Iterable[Scene]], Iterator[Scene]]:
    return lambda scenes: (
        (cv2.resize(pixels, None, fx=x, fy=y, interpolation=cv2.INTER_AREA), boxes * (x, y, x, y))
        for pixels, boxes in scenes
    )


def first_boxes(scenes: Iterable[Scene], count: int) -> Iterator[Scene]:
    """Images drawn at random, until they hold `count` boxes."""
    scenes = list(scenes)
    for index in np.random.default_rng(0).permutation(len(scenes)):
        if count > 0:
            count -= len(scenes[index][1])
            yield scenes[index]


def street_frames(data: Path, part: str, count: int) -> Iterator[Scene]:
    """Grey 640×480 scenes, each with two people of 96 to 290 pixels pasted in, 16 to spare."""
    random = np.random.default_rng(0)
    crops, backgrounds = (sorted((data / "people" / part / k).iterdir()) for k in ("pos", "neg"))
    people = iter(random.permutation(crops))
    for path in random.permutation(backgrounds)[:count]:
        frame, boxes = cv2.resize(read_image(path, False), (640, 480)), []
        for lane in (0, 320):
            crop, scale = read_image(next(people), False), 3 ** random.random()
            size = round(64 * scale), round(128 * scale)
            middle = (crop.shape[1] - 1) / 2, (crop.shape[0] - 1) / 2
            person = cv2.resize(cv2.getRectSubPix(crop, (64, 128), middle), size)
            x, y = random.integers((lane, 0), (lane + 320 - size[0], 480 - size[1]))
            frame[y : y + size[1], x : x + size[0]] = person
            boxes.append(np.array([x, y, x, y]) + scale * np.array([12, 16, 52, 112]))
        yield frame, np.array(boxes)


def random_windows(paths: list[Path], count: int, side: int) -> list[np.ndarray]:
    """Square windows of one to three times `side`, shrunk to it."""
    random, windows = np.random.default_rng(0), []
    for path, share in zip(paths, np.array_split(range(count), len(paths)), strict=True):
        pixels = read_image(path, False)
        for extent in (
            (side * 3 ** random.random(len(share))).astype(int).clip(1, min(pixels.shape))
        ):
            top, left = random.integers(np.array(pixels.shape) - extent + 1)
            window = pixels[top : top + extent, left : left + extent]
            windows.append(cv2.resize(window, (side, side), interpolation=cv2.INTER_AREA))
    return windows


def larger_half(scenes: Iterable[Scene]) -> Iterator[Scene]:
    """The images whose boxes are all in the larger half."""
    scenes = [(pixels, boxes) for pixels, boxes in scenes if len(boxes)]
    middle = np.median(np.concatenate([areas(boxes) for _, boxes in scenes]))
    return ((pixels, boxes) for pixels, boxes in scenes if areas(boxes).min() >= middle)


def near_copies(scenes: Iterable[Scene]) -> Iterator[Scene]:
    """Each image three times: as it is, brightened, and coarsely re-encoded."""
    for pixels, boxes in scenes:
        encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 50])[1]
        brighter = cv2.convertScaleAbs(pixels, alpha=1.1, beta=8)
        for copy in (pixels, brighter, cv2.imdecode(encoded, cv2.IMREAD_COLOR)):
            yield copy, boxes


def playing_cards(seed: int, count: int, name_of: Callable[[tuple[str, str]], str]) -> Dataset:
    """The corners of four tilted cards in each image, labelled by `name_of((suit, rank))`."""
    random, samples = np.random.default_rng(seed), []
    for index in range(count):
        pixels = cv2.resize(random.integers(40, 200, (12, 12, 3), np.uint8), (416, 416))
        rows, names = [], []
        for place in np.ndindex(2, 2):
            suit, rank = random.integers(4), random.choice(list("A23456789TJQK"))
            card, ink = np.full((120, 90, 4), 255, np.uint8), (190 * int(suit % 2), 20, 20, 255)
            cv2.putText(card, rank, (33, 56), cv2.FONT_HERSHEY_DUPLEX, 1.1, ink, 2, cv2.LINE_AA)
            cv2.drawMarker(card, (45, 76), ink, (0, 3, 5, 1)[suit], 20, 4, cv2.LINE_AA)
            centre = 208 * np.array(place) + random.uniform(70, 138, 2)
            angle, zoom = random.normal(0, 10), random.uniform(0.7, 1.1)
            matrix = cv2.getRotationMatrix2D((45, 60), -angle, zoom)
            matrix[:, 2] += centre - (45, 60)
            placed = cv2.warpAffine(card, matrix, (416, 416))
            pixels = np.where(placed[..., 3:] > 250, placed[..., :3], pixels)
            rows.append([*centre, 32 * zoom, 64 * zoom, angle])
            names.append(name_of(("CDSH"[suit], str(rank))))
        pixels = pixels * random.uniform(0.6, 1) + random.normal(0, 4, pixels.shape)
        boxes = enclosing_boxes(from_centres(np.array(rows)))
        samples.append(
            Sample(pixels.clip(0, 255).astype(np.uint8), str(index), (416, 416), boxes, (*names,))
        )
    return Dataset(tuple(samples), tuple(sorted({n for each in samples for n in each.labels})))


def street_photographs(data: Path, count: int) -> list[np.ndarray]:
    """Whole photographs at 640×480, nothing pasted: half with people, half of streets."""
    groups = sorted((data / "faces/test").iterdir()), sorted((data / "people/test/neg").iterdir())
    paths = [path for group in groups for path in group[:: len(group) * 2 // count][: count // 2]]
    return [cv2.resize(read_image(path, False), (640, 480)) for path in paths]
