"""A data set written out in another format, with its splits and its images without objects."""

import csv
import io
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from detector.data.annotations import voc
from detector.data.annotations.archives import is_temporary
from detector.data.annotations.yolo_classes import as_yaml
from detector.data.annotations.yolo_rows import as_rows
from detector.data.detections import CORNERS, TURNED
from detector.data.outputs import output_paths
from detector.data.sample import Dataset, Sample
from detector.data.wording import counted
from detector.errors import DetectorError
from detector.geometry.boxes import centres, sizes
from detector.geometry.turned import corners
from detector.runtime.files import check_writable, replacing

log = logging.getLogger(__name__)

Splits = Mapping[str, Dataset]  # a set without splits has one, whose name is empty


class _Item(NamedTuple):
    split: str
    sample: Sample
    name: str  # the image's path from the folder of the annotation file


def check_output(path: Path) -> None:
    if os.path.lexists(path) and not (path.is_dir() and not any(path.iterdir())):
        raise DetectorError(f"{path} exists, and may hold corrections. Give a new name.")
    check_writable(path / "a" if path.is_dir() else path)


def convert(splits: Splits, kind: str, path: Path) -> None:
    """COCO and CSV are one file, which points to the images. The others are folders with copies."""
    check_output(path)
    WRITERS[kind](splits, path)


def _write_csv(splits: Splits, path: Path) -> None:
    items = list(_items(splits, path))
    columns = ["image", "label", *CORNERS]
    columns += TURNED if any(each.sample.turned is not None for each in items) else ()
    columns += ["ignore"] * any(len(each.sample.ignored) for each in items)
    columns += ["split"] * (len(splits) > 1)
    writer = csv.DictWriter(text := io.StringIO(), columns, extrasaction="ignore")
    writer.writeheader()
    for split, sample, name in items:
        for row in list(_csv_rows(sample)) or [{}]:
            writer.writerow(row | {"image": _as_text(name), "split": _as_text(split)})
    _save(path, text.getvalue().encode(errors="replace"))


def _csv_rows(sample: Sample) -> Iterator[dict[str, Any]]:
    for label, box, turned, is_ignored in _objects(sample):
        values = zip((*CORNERS, *TURNED), (*box, *centres(turned), *sizes(turned), turned[4]))  # noqa: B905
        numbers = {key: f"{round(value, 4):.12g}" for key, value in values}
        yield numbers | {"label": _as_text(label or ""), "ignore": int(is_ignored)}


def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from taking it for a formula."""
    return re.sub(r"^(?=[-+=@])", "'", cell)


def _write_coco(splits: Splits, path: Path) -> None:
    items, ids = list(_items(splits, path)), _category_ids(splits)
    own = [each.sample.image_id for each in items]
    are_usable = None not in own and len(set(map(str, own))) == len(own)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (split, sample, name) in enumerate(items, start=1):
        image = {"id": sample.image_id if are_usable else number, "file_name": name}
        image |= {"width": sample.size[0], "height": sample.size[1]}
        rejected = [_bbox(box) for box in sample.rejected]
        extras = {
            "split": len(splits) > 1 and split,
            "partial": sample.is_partial,
            "rejected": rejected,
        }
        images.append(image | {key: value for key, value in extras.items() if value})
        for label, box, turned, is_ignored in _objects(sample):
            outline = [corners(turned[None]).round(4).ravel().tolist()] if turned[4] else []
            # COCO has no region for every label.
            for each in ids if label is None else [label]:
                annotations.append({
                    "id": len(annotations) + 1, "image_id": image["id"], "category_id": ids[each],
                    "bbox": _bbox(box), "area": round(float(sizes(box).prod()), 4),
                    "iscrowd": int(is_ignored), "segmentation": outline,
                })  # fmt: skip
    categories = [{"id": number, "name": label} for label, number in ids.items()]
    content = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    _save(path, msgspec.json.encode(content) + b"\n")
    if len(splits) > 1:
        log.warning(
            "Each image in %s has a `split`, which other tools pass over. For a file of one "
            "split, give `--split`.",
            path,
        )


def _bbox(box: np.ndarray) -> list[float]:
    return np.round([*box[:2], *sizes(box)], 4).tolist()


def _category_ids(splits: Splits) -> dict[str, int]:
    """The source's own, if it has one for every label and they do not clash."""
    samples = [sample for dataset in splits.values() for sample in dataset.samples]
    ignored = [label for sample in samples for label in sample.ignored_labels if label]
    labels = dict.fromkeys([*_labels(splits), *ignored])
    own = next(iter(splits.values())).category_ids
    if set(labels) <= set(own) and len(set(own.values())) == len(own):
        return own
    return {label: number for number, label in enumerate(labels, start=1)}


def _write_yolo(splits: Splits, folder: Path) -> None:
    samples = [sample for dataset in splits.values() for sample in dataset.samples]
    own, labels = next(iter(splits.values())).category_ids, _labels(splits)
    if set(labels) <= set(own) and list(own.values()) == list(range(len(own))):
        labels = list(own)  # so that the numbers stay
    are_turned = any(sample.turned is not None for sample in samples)
    if are_turned:
        log.warning("The set has angles or polygons, so it is written as YOLO-OBB.")
    places = {}
    for split, dataset in splits.items():
        name = _folder_name(split) if len(splits) > 1 else "train"
        places["val" if name in ("valid", "validation") else name] = f"images/{name}"
        for sample, copy in _copies(dataset, folder / "images" / name):
            file = folder / "labels" / copy.relative_to(folder / "images").with_suffix(".txt")
            boxes = sample.outlines if are_turned else sample.boxes.clip(0, sample.size * 2)
            _save(file, as_rows(sample.size, boxes, [labels.index(n) for n in sample.labels]))
    if len(places) == 1:
        places["val"] = places["train"]
    _save(folder / "data.yaml", as_yaml(labels, places))
    if lost := sum(len(sample.ignored) for sample in samples):
        log.warning("YOLO has no ignored regions, so %s became background.", counted(lost, "box"))


def _write_voc(splits: Splits, folder: Path) -> None:
    for split, dataset in splits.items():
        place = folder / _folder_name(split) if len(splits) > 1 else folder
        for sample, copy in _copies(dataset, place):
            _save(copy.with_suffix(".xml"), voc.as_xml(copy, sample))


def _labels(splits: Splits) -> list[str]:
    return list(dict.fromkeys(label for dataset in splits.values() for label in dataset.labels))


def _folder_name(split: str) -> str:
    return re.sub(r"\W", "_", split.lower())


def _objects(sample: Sample) -> Iterator[tuple[str | None, np.ndarray, np.ndarray, bool]]:
    """Each one's label, its upright and its turned box, and whether it is ignored."""
    for label, box, turned in zip(sample.labels, sample.boxes, sample.outlines, strict=True):
        yield label, box, turned, False
    for name, box in zip(sample.ignored_labels, sample.ignored, strict=True):
        yield name, box, np.append(box, 0), True


def _items(splits: Splits, path: Path) -> Iterator[_Item]:
    """The images of an archive are copied next to `path`, since they would not last."""
    for split, dataset in splits.items():
        pairs = [(sample, Path(sample.name)) for sample in dataset.samples]
        if any(is_temporary(image) for _, image in pairs):
            folder = path.with_name(f"{path.stem}_images") / _folder_name(split)
            check_output(folder)
            pairs = list(_copies(dataset, folder))
        for sample, image in pairs:
            name = os.path.relpath(image.parent.resolve() / image.name, path.parent.resolve())
            yield _Item(split, sample, Path(name).as_posix())


def _copies(dataset: Dataset, folder: Path) -> Iterator[tuple[Sample, Path]]:
    """Each under a stem of its own, which its annotation file can share."""
    images = [Path(sample.name) for sample in dataset.samples]
    stems = output_paths(images, folder, ".txt", reserved=["classes.txt"])
    for sample, image in zip(dataset.samples, images, strict=True):
        copy = stems[image].with_suffix(image.suffix)
        with replacing(copy) as stream, image.open("rb") as source:
            shutil.copyfileobj(source, stream)
        yield sample, copy


def _save(path: Path, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)


WRITERS: dict[str, Callable[[Splits, Path], None]] = {
    "coco": _write_coco,
    "yolo": _write_yolo,
    "voc": _write_voc,
    "csv": _write_csv,
}
