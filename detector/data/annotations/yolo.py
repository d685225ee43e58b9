"""YOLO data sets: which label file goes with which image, by data.yaml or by folder names."""

import os
import re
from contextlib import suppress
from itertools import chain
from pathlib import Path

from detector.data.annotations.entries import Entry, Frame, Listing
from detector.data.annotations.locating import folded, folders_near, parent_of, path_parts
from detector.data.annotations.parsing import read_lines, read_text
from detector.data.annotations.splits import USUAL_NAMES, Split
from detector.data.annotations.yolo_labels import CLASS_LISTS, Classes, read_marks, read_settings
from detector.data.folders import IMAGE_SUFFIXES, files_under
from detector.errors import AnnotationError

_NOT_SPLITS = ("path", "names", "nc", "download", "kpt_shape", "flip_idx", "channels")


def lists_splits(path: Path) -> bool:
    """Whether a data.yaml says where the images are, rather than only naming the classes."""
    return bool(_splits(read_settings(path)))


def read_dataset(path: Path, split: Split, images: Path | None) -> Listing:
    """One split of a data.yaml."""
    settings = read_settings(path)
    classes, splits = Classes.from_settings(settings, path), _splits(settings)
    listing = Listing([], classes.ids())
    written = dict.fromkeys(splits[split.choose(splits, path)])
    root = "".join(_texts(settings.get("path"))[:1])
    for place in dict.fromkeys(_resolve(name, path, root, images) for name in written):
        part = read_folder(place, images, classes) if place.is_dir() else read_list(place, classes)
        listing.entries += part.entries
        listing.background += part.background
    return listing


def read_folder(folder: Path, images: Path | None, classes: Classes | None = None) -> Listing:
    """A split's folder, or its `images` or `labels` folder, or one that holds both kinds."""
    labels, images = _labels_and_images(folder, images)
    classes = classes or Classes.near(labels)
    pictures = files_under(images, IMAGE_SUFFIXES)
    stems = {folded(name) for picture in pictures for name in (picture.stem, picture.name)}
    entries = []
    for file in files_under(labels, {".txt"}):
        if file.name.lower() in CLASS_LISTS:
            continue
        try:
            marks = list(read_marks(file, classes))
        except AnnotationError:
            if folded(file.stem) in stems:
                raise
            continue  # it goes with no image and holds no labels: a README, or a list
        name = file.relative_to(labels).with_suffix("").as_posix()
        entries.append(Entry([name], [images], marks, frame=Frame.FRACTIONS))
    if not entries:
        raise AnnotationError(f"There are no YOLO label files in {labels}. Check the path.")
    return Listing(entries, classes.ids(), background=pictures)


def read_list(path: Path, classes: Classes | None = None) -> Listing:
    """A text file with the path of an image on each line."""
    lines = read_lines(path)
    for where, line in lines:
        if Path(line).suffix.lower() not in IMAGE_SUFFIXES:
            raise AnnotationError(
                f"{where}: this is not the path of an image. For YOLO labels, give their folder."
            )
    classes = classes or Classes.near(path.parent)
    return Listing([_listed_entry(line, path.parent, classes) for _, line in lines], classes.ids())


def has_labels(folder: Path) -> bool:
    """Whether a text file in `folder`, or its `labels` twin, is empty or begins with a digit."""
    for file in files_under(_labels_for(folder), {".txt"}):
        with suppress(AnnotationError):
            if re.match(r"\s*(\d|$)", read_text(file)):
                return True
    return False


def _listed_entry(written: str, root: Path, classes: Classes) -> Entry:
    image = next(filter(os.path.isfile, _places(written, [root])), None)
    if image is None:
        return Entry([written], [], fault=f"{written} is not in {root}.")
    files = (folder / f"{image.stem}.txt" for folder in (_labels_for(image.parent), image.parent))
    file = next(filter(os.path.isfile, files), None)
    marks = list(read_marks(file, classes)) if file else []
    return Entry([str(image.absolute())], [], marks, frame=Frame.FRACTIONS)


def _labels_and_images(folder: Path, images: Path | None) -> tuple[Path, Path]:
    if (folder / "labels").is_dir():
        labels = folder / "labels"
    elif (labels := _labels_for(folder)) != folder:
        return labels, images or folder
    if images:
        return labels, images
    near = [_swapped(labels, "labels", "images"), *folders_near(labels)]
    return labels, next((p for p in near if p and files_under(p, IMAGE_SUFFIXES)), folder)


def _labels_for(images: Path) -> Path:
    return _swapped(images, "images", "labels") or images


def _swapped(folder: Path, old: str, new: str) -> Path | None:
    """`folder` with its last part `old` replaced by `new`, if there is such a folder."""
    for parts in (folder.parts, folder.resolve().parts):
        if old in parts:
            last = len(parts) - 1 - parts[::-1].index(old)
            swapped = Path(*parts[:last], new, *parts[last + 1 :])
            return swapped if swapped.is_dir() else None
    return None


def _resolve(written: str, path: Path, root: str, images: Path | None) -> Path:
    """A split's place, also where `path:` is stale or, as from Roboflow, `../` is too many."""
    roots = [path.parent / root, path.parent, *([parent_of(path.parent) / root] if root else [])]
    places = _places(written, roots)
    if images:  # the labels may be here without their images
        places += _places(re.sub(r"\bimages\b", "labels", written), roots)
    if (place := next(filter(os.path.exists, places), None)) is None:
        raise AnnotationError(f"{path} names {written}, which is not in {roots[0]}. Correct it.")
    return place


def _places(written: str, roots: list[Path]) -> list[Path]:
    """The path from each root: inside it, as written, and then without its leading folders."""
    parts = [part for part in path_parts(written) if part != ".."]
    # Without the split's own name, the path could lead to another split.
    last = max((i for i, part in enumerate(parts) if part in USUAL_NAMES), default=len(parts) - 1)
    inside = [[root.joinpath(*parts[start:]) for root in roots] for start in range(last + 1)]
    as_written = [root / written.replace("\\", "/") for root in roots]
    return list(chain(*inside[:1], as_written, *inside[1:]))


def _splits(settings: dict[str, object]) -> dict[str, list[str]]:
    places = {key: _texts(value) for key, value in settings.items() if key not in _NOT_SPLITS}
    return {key: texts for key, texts in places.items() if texts}


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str) and item not in ("", "null", "~")]
