"""YOLO: a text file for each image, with rows of `class x y width height` in fractions of it."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from detector.boxes import Detections, centres, sizes
from detector.data.annotations.entries import Entry, Frame, Listing, Mark, enclosing
from detector.data.annotations.locating import folded, folders_near, parent_of, path_parts
from detector.data.annotations.parsing import label_text, number, read_lines, read_text, read_yaml
from detector.data.annotations.splits import Split
from detector.data.folders import IMAGE_SUFFIXES, files_under
from detector.errors import AnnotationError

log = logging.getLogger(__name__)

YAML_NAMES = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
CLASS_LISTS = ("classes.txt", "classes.names", "obj.names", "_darknet.labels")
_MAX_FRACTION = 2  # a box may reach past the edge, but larger numbers are pixels
_NOT_SPLITS = ("path", "names", "nc", "download", "kpt_shape", "flip_idx", "channels")


@dataclass(frozen=True)
class _Classes:
    names: dict[int, str] | None  # None if nothing names them
    has_keypoints: bool = False

    def label(self, index: int) -> str | None:
        return str(index) if self.names is None else self.names.get(index)

    def ids(self) -> dict[str, int]:
        return {name: index for index, name in (self.names or {}).items()}


def read_dataset(path: Path, split: Split, images: Path | None) -> Listing:
    """One split of a data.yaml or, if it lists none, the folder that it lies in."""
    settings = _settings(path)
    classes = _classes_in(settings, path)
    splits = {
        key: places
        for key, value in settings.items()
        if key not in _NOT_SPLITS and (places := _texts(value))
    }
    if not splits:
        return _read_pair(*_pair(path.parent, images), classes)
    listing = Listing([], classes.ids())
    for written in dict.fromkeys(splits[split.choose(splits, path)]):
        place = _resolve(written, path, _texts(settings.get("path")), images)
        part = (
            _read_pair(*_pair(place, images), classes)
            if place.is_dir()
            else _read_list(place, classes)
        )
        listing.entries += part.entries
        listing.background += part.background
    return listing


def read_folder(folder: Path, images: Path | None) -> Listing:
    """A split's folder, or its `images` or `labels` folder, or one that holds both kinds."""
    labels, pictures = _pair(folder, images)
    return _read_pair(labels, pictures, _classes_near(labels))


def read_list(path: Path) -> Listing:
    """A text file with the path of an image on each line."""
    return _read_list(path, _classes_near(path.parent))


def has_labels(folder: Path) -> bool:
    """Whether a text file in `folder`, or in its `labels` twin, is empty or begins with a number."""
    for file in files_under(_labels_folder(folder), {".txt"}):
        with suppress(AnnotationError):
            if re.match(r"\s*(\d|$)", read_text(file)):
                return True
    return False


def as_rows(size: tuple[int, int], found: Detections, labels: Sequence[str]) -> bytes:
    """One image's label file."""
    boxes = found.boxes / (*size, *size)
    rows = (
        f"{labels.index(label)} {x:.8f} {y:.8f} {width:.8f} {height:.8f}\n"
        for label, (x, y), (width, height) in zip(
            found.labels, centres(boxes), sizes(boxes), strict=True
        )
    )
    return "".join(rows).encode()


def as_yaml(labels: Sequence[str]) -> bytes:
    settings = {"nc": len(labels), "names": [str(label) for label in labels]}
    return yaml.safe_dump(settings, allow_unicode=True, encoding="utf-8")


def _pair(folder: Path, images: Path | None) -> tuple[Path, Path]:
    """The folder of label files and the folder of images."""
    if (folder / "labels").is_dir():
        labels = folder / "labels"
    elif (labels := _labels_folder(folder)) != folder:
        return labels, images or folder
    near = [images, _swapped(labels, "labels", "images"), *folders_near(labels)]
    return labels, next((p for p in near if p and files_under(p, IMAGE_SUFFIXES)), images or folder)


def _labels_folder(folder: Path) -> Path:
    return _swapped(folder, "images", "labels") or folder


def _swapped(folder: Path, old: str, new: str) -> Path | None:
    """`folder` with its last part `old` replaced by `new`, if there is such a folder."""
    for parts in (folder.parts, folder.resolve().parts):
        if old in parts:
            last = len(parts) - 1 - parts[::-1].index(old)
            swapped = Path(*parts[:last], new, *parts[last + 1 :])
            return swapped if swapped.is_dir() else None
    return None


def _read_pair(labels: Path, images: Path, classes: _Classes) -> Listing:
    pictures = files_under(images, IMAGE_SUFFIXES)
    stems = {folded(name) for picture in pictures for name in (picture.stem, picture.name)}
    entries = []
    for file in files_under(labels, {".txt"}):
        if file.name in CLASS_LISTS:
            continue
        try:
            marks = list(_marks(file, classes))
        except AnnotationError:
            if folded(file.stem) in stems:
                raise
            continue  # it goes with no image and holds no labels: a README, or a list
        name = file.relative_to(labels).with_suffix("").as_posix()
        entries.append(Entry([name], [images], marks, frame=Frame.FRACTIONS))
    if not entries:
        raise AnnotationError(f"There are no YOLO label files in {labels}. Check the path.")
    return Listing(entries, classes.ids(), background=pictures)


def _read_list(path: Path, classes: _Classes) -> Listing:
    entries = []
    for where, line in read_lines(path):
        if Path(line).suffix.lower() not in IMAGE_SUFFIXES:
            raise AnnotationError(
                f"{where}: this is not the path of an image. For YOLO labels, give their folder."
            )
        image = next(filter(os.path.isfile, _places(line, [path.parent])), None)
        if image is None:
            entries.append(Entry([line], [], fault=f"{line} is not in {path.parent}."))
            continue
        files = (
            folder / f"{image.stem}.txt" for folder in (_labels_folder(image.parent), image.parent)
        )
        file = next(filter(Path.is_file, files), None)
        marks = list(_marks(file, classes)) if file else []
        entries.append(Entry([str(image)], [Path(), Path("/")], marks, frame=Frame.FRACTIONS))
    return Listing(entries, classes.ids())


def _marks(file: Path, classes: _Classes) -> Iterator[Mark]:
    for where, line in read_lines(file):
        fields = [field.rstrip(",;") for field in line.partition("#")[0].split()]
        if not fields:
            continue
        if len(fields) == 1:
            fields = re.split(";" if ";" in line else ",", fields[0])
        index = number(fields[0], "the class", where)
        values = [number(field, "a coordinate", where) for field in fields[1:]]
        if len(values) in (4, 5) or (classes.has_keypoints and len(values) > 4):  # 5: a score
            x, y, width, height = values = values[:4]
            corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        elif len(values) >= 6 and len(values) % 2 == 0:
            corners = enclosing(values)
        else:
            raise AnnotationError(
                f"{where} has {len(fields)} values. Write `class x y width height`, "
                "or the class and a polygon's points."
            )
        if not index.is_integer():
            raise AnnotationError(f"{where}: the class is {fields[0]}, not a whole number.")
        if max(map(abs, values)) > _MAX_FRACTION:
            raise AnnotationError(
                f"{where}: these are not fractions from 0 to 1. Divide by the image's size."
            )
        yield Mark(corners, classes.label(int(index)), where)


def _resolve(written: str, path: Path, root: list[str], images: Path | None) -> Path:
    """A split's place, also where `path:` is stale or, as from Roboflow, `../` is too many."""
    roots = [path.parent.joinpath(*root[:1]), path.parent]
    roots += [parent_of(path.parent).joinpath(*root[:1])] if root else []
    places = _places(written, roots)
    if images:  # the labels may be here without their images
        places += _places(re.sub(r"\bimages\b", "labels", written), roots)
    if (place := next(filter(os.path.exists, places), None)) is None:
        raise AnnotationError(f"{path} names {written}, which is not in {roots[0]}. Correct it.")
    return place


def _places(written: str, roots: list[Path]) -> list[Path]:
    """The path as written from each root, then with ever fewer of its leading folders."""
    parts = path_parts(written)[-32:]
    inside = [part for part in parts if part != ".."]
    as_written = [root / written.replace("\\", "/") for root in roots]
    shorter = [root.joinpath(*inside[start:]) for start in range(len(inside)) for root in roots]
    return as_written + shorter


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str) and item not in ("", "null", "~")]


def _settings(path: Path) -> dict[str, Any]:
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise AnnotationError(f"{path} is not a YOLO data.yaml: it needs `names:` and `train:`.")
    return {key.strip().lower(): value for key, value in settings.items()}


def _classes_in(settings: dict[str, Any], path: Path) -> _Classes:
    names = settings.get("names")
    if not names:
        return _Classes(None, "kpt_shape" in settings)
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        re.fullmatch("[0-9]{1,9}", key) and isinstance(name, str) for key, name in names.items()
    ):
        raise AnnotationError(f"{path}: `names` must be a list of labels, or number them from 0.")
    labels = {int(key): label_text(name) for key, name in names.items()}
    return _Classes(dict(sorted(labels.items())), "kpt_shape" in settings)


def _classes_near(labels: Path) -> _Classes:
    above = parent_of(labels)
    for folder in (labels, above, parent_of(above)):
        for file in filter(Path.is_file, (folder / name for name in YAML_NAMES + CLASS_LISTS)):
            if file.name in YAML_NAMES:
                return _classes_in(_settings(file), file)
            names = filter(None, map(label_text, read_text(file).splitlines()))
            return _Classes(dict(enumerate(names)))
    log.warning("There is no data.yaml or classes.txt near %s, so labels are numbers.", labels)
    return _Classes(None)
