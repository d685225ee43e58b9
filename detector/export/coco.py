"""One COCO file, which points to the images. Other tools pass over the keys that are our own."""

import logging
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from detector.export.files import Splits, images_from, labels_of, objects_of, samples_of, save
from detector.geometry.rotated import corners

log = logging.getLogger(__name__)

Bbox = tuple[float, ...]  # x, y, width and height; then the angle, if it is turned about its centre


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
    turned: Bbox = ()  # our own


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
        """A box of the last image. If it is `turned`, `bbox` may be left empty."""
        ids = len(self.annotations) + 1, self.images[-1].id, category
        width, height = (turned or bbox)[2:4]
        area = round(width * height, 4)
        self.annotations.append(Annotation(*ids, bbox, area, int(is_ignored), (), turned))

    def save(self, path: Path) -> None:
        """To other tools a turned box is a polygon. They are made all at once, for speed."""
        turned = [each for each in self.annotations if each.turned]
        boxes = np.reshape([each.turned for each in turned], (-1, 5))
        boxes[:, 2:4] += boxes[:, :2]
        points = corners(boxes).round(4)
        bounds = np.hstack([points.min(axis=1), np.ptp(points, axis=1)]).round(4).tolist()
        for each, bbox, polygon in zip(turned, bounds, points.reshape(-1, 8).tolist(), strict=True):
            each.bbox, each.segmentation = each.bbox or tuple(bbox), (polygon,)
        save(path, msgspec.json.encode(self) + b"\n")


def write(splits: Splits, path: Path) -> None:
    content = File.of(ids := _category_ids(splits))
    own = [sample.image_id for sample in samples_of(splits)]
    are_distinct = None not in own and len(set(map(str, own))) == len(own)
    for number, (split, sample, name) in enumerate(images_from(splits, path), 1):
        image = Image(number, name, *sample.size, split * (len(splits) > 1), sample.is_partial)
        if are_distinct and sample.image_id is not None:
            image.id = sample.image_id
        if len(sample.rejected):
            image.rejected = tuple(map(_bbox, sample.rejected))
        content.images.append(image)
        for label, box, turned, is_ignored in objects_of(sample):
            for each in ids if label is None else [label]:  # COCO has no region for every label
                content.add(ids[each], _bbox(box), _bbox(turned) if turned[4] else (), is_ignored)
    content.save(path)
    if len(splits) > 1:
        log.warning(
            "Each image in %s has a `split`, which other tools pass over. For a file of one "
            "split, give `--split`.",
            path,
        )


def _bbox(box: np.ndarray) -> Bbox:
    return tuple(np.round([*box[:2], *box[2:4] - box[:2], *box[4:]], 4).tolist())


def _category_ids(splits: Splits) -> dict[str, int]:
    """The source's own, if it has one for every label and they do not clash."""
    ignored = [label for each in samples_of(splits) for label in each.ignored_labels if label]
    labels = dict.fromkeys([*labels_of(splits), *ignored])
    own = next(iter(splits.values())).category_ids
    if set(labels) <= set(own) and len(set(own.values())) == len(own):
        return own
    return {label: number for number, label in enumerate(labels, start=1)}
