"""One COCO file, which points to the images. Other tools ignore the keys that we add."""

import logging
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from detector.export import files
from detector.export.files import Splits, list_labels, list_objects, list_samples
from detector.geometry.rotated import corners

log = logging.getLogger(__name__)

Bbox = tuple[
    float, ...
]  # x, y, width and height; then the angle, if it is rotated about its centre


class Image(Struct, omit_defaults=True):
    id: int | str
    file_name: str
    width: int
    height: int
    # Our own:
    split: str = ""
    partial: bool = False
    rejected: tuple[Bbox, ...] = ()
    rejected_labels: tuple[str | None, ...] = ()
    unchecked: tuple[str, ...] = ()


class Annotation(Struct, omit_defaults=True, gc=False):
    id: int
    image_id: int | str
    category_id: int
    bbox: Bbox
    area: float
    iscrowd: int
    segmentation: tuple[list[float], ...]
    turned: Bbox = ()  # our own key, which marks files store


class Category(Struct):
    id: int
    name: str


class File(Struct):
    info: dict[str, str]
    images: list[Image]
    annotations: list[Annotation]
    categories: list[Category]

    @classmethod
    def of(cls, ids: Mapping[str, int], **info: str) -> "File":
        return cls(info, [], [], [Category(number, label) for label, number in ids.items()])

    def add(self, category: int, bbox: Bbox, turned: Bbox, is_ignored: bool) -> None:
        """Add a box to the last image. With a rotated box in `turned`, `bbox` may be empty."""
        ids = len(self.annotations) + 1, self.images[-1].id, category
        width, height = (turned or bbox)[2:4]
        area = round(width * height, 4)
        self.annotations.append(Annotation(*ids, bbox, area, int(is_ignored), (), turned))

    def save(self, path: Path) -> None:
        """Write the file, with a polygon for each rotated box so that other tools see it."""
        turned = [each for each in self.annotations if each.turned]
        boxes = np.reshape([each.turned for each in turned], (-1, 5))
        boxes[:, 2:4] += boxes[:, :2]
        points = corners(boxes).round(4)
        bounds = np.hstack([points.min(axis=1), np.ptp(points, axis=1)]).round(4).tolist()
        for each, bbox, polygon in zip(turned, bounds, points.reshape(-1, 8).tolist(), strict=True):
            each.bbox, each.segmentation = each.bbox or tuple(bbox), (polygon,)
        files.save(path, msgspec.json.encode(self) + b"\n")


def write(splits: Splits, path: Path) -> None:
    content = File.of(ids := _category_ids(splits))
    samples, folder = list_samples(splits), path.parent.resolve()
    own = [sample.image_id for sample in samples]
    are_distinct = None not in own and len(set(map(str, own))) == len(own)
    # Other tools refuse a path that leads out of the file's folder.
    copy = not all(Path(sample.name).resolve().is_relative_to(folder) for sample in samples)
    with files.relative_images(splits, path, copy) as images:
        for number, (split, sample, name) in enumerate(images, 1):
            image = Image(number, name, *sample.size, split * (len(splits) > 1), sample.is_partial)
            if are_distinct and sample.image_id is not None:
                image.id = sample.image_id
            image.rejected = tuple(map(_bbox, sample.rejected))
            content.images.append(image)
            for label, box, rotated, ignored in list_objects(sample, list(ids)):
                content.add(ids[label], _bbox(box), _bbox(rotated) if rotated[4] else (), ignored)
        content.save(path)
    if len(splits) > 1:
        log.warning("Other tools ignore the `split` in %s. To export one, give `--split`.", path)


def _bbox(box: np.ndarray) -> Bbox:
    return tuple(np.round([*box[:2], *box[2:4] - box[:2], *box[4:]], 4).tolist())


def _category_ids(splits: Splits) -> dict[str, int]:
    """Keep the source's ids where possible, but not 0, which to CVAT means "no label"."""
    ignored = [label for each in list_samples(splits) for label in each.ignored_labels if label]
    labels = dict.fromkeys([*list_labels(splits), *ignored] or ["object"])
    own = next(iter(splits.values())).category_ids
    if set(labels) <= set(own) and len(set(own.values())) == len(own):
        shift = any(own[label] == 0 for label in labels)
        return {label: number + shift for label, number in own.items()}
    return {label: number for number, label in enumerate(labels, start=1)}
