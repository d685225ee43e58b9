"""YOLO data sets: which label file goes with which image, by data.yaml or by folder names."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from detector.errors import AnnotationError
from detector.io.annotations import locating
from detector.io.annotations.damage import reading_one_file
from detector.io.annotations.entries import (
    NO_LABEL_FILE,
    Coordinates,
    Entry,
    Listing,
    join_listings,
)
from detector.io.annotations.locating import child_named, fold_name, parent_of, path_parts
from detector.io.annotations.parsing import read_lines, read_text
from detector.io.annotations.splits import USUAL_NAMES, WHOLE, Parts, lacks_training, parse_split
from detector.io.annotations.yolo_classes import CLASS_LISTS, YAML_NAMES, Classes, read_settings
from detector.io.annotations.yolo_rows import Row, drop_extras, read_rows
from detector.io.folders import IMAGE_SUFFIXES, files_under

_NOT_SPLITS = ("path", "names", "nc", "download", "kpt_shape", "flip_idx", "channels")
_IMAGE_FOLDERS = ("images", "jpegimages")
_ROBOFLOW = re.compile(r"\.\./(train|valid|test)/images")  # its `../` is one too many

Labelled = tuple[Entry, Path, list[Row]]  # an image, its label file, and the rows in that


def find_settings(folder: Path) -> Path | None:
    """Find the folder's data.yaml, or else its only YAML file that has `names` and `train`."""
    if usual := child_named(folder, *YAML_NAMES):
        return usual
    others = []
    for file in (*folder.glob("*.yaml"), *folder.glob("*.yml")):
        with suppress(AnnotationError):
            others += [file] if {"names", "train"} <= set(read_settings(file)) else []
    return others[0] if len(others) == 1 else None


def find_splits(path: Path, images: Path | None, wanted: str | None) -> Parts:
    """Return the splits of a data.yaml. It has none if it only names the classes."""
    if any(path.parent.glob("*/labelTxt")):  # Roboflow adds one to DOTA's files
        return {}
    settings = read_settings(path)
    classes = Classes.from_settings(settings, path)
    places = {key: _texts(value) for key, value in settings.items() if key not in _NOT_SPLITS}
    places = {key: texts for key, texts in places.items() if texts}
    keys = [key for key in places if key in (*USUAL_NAMES, (wanted or "").lower())]
    root = "".join(_texts(settings.get("path"))[:1])
    read = cache(lambda written: partial(_read_split, written, path, root, images, classes))
    keys = list(places) if not keys or lacks_training(keys) else keys
    parts: Parts = {key: read(tuple(places[key])) for key in keys}
    # YOLO demands `val`, so a set without one leaves it empty or repeats `train` there.
    others = {key: each for key, each in parts.items() if each is not parts.get("train")}
    if "train" in parts and not others and len(set(settings) & set(USUAL_NAMES)) > 1:
        return {WHOLE: parts["train"]} | parts
    return {key: each for key, each in parts.items() if key == "train" or key in others}


def _read_split(
    written: Sequence[str], path: Path, root: str, images: Path | None, classes: Classes
) -> Listing:
    """Read a split's folders and lists. Some may hold only background, and have no labels."""
    roots = [path.parent / root, path.parent, *([parent_of(path.parent) / root] if root else [])]
    if _ROBOFLOW.fullmatch("".join(written)) and (roots[0] / written[0][3:]).is_dir():
        written = [written[0][3:]]
    places = dict.fromkeys(resolve(name, path, roots, images) for name in written)
    found = [_scan_folder(p, images) if p.is_dir() else _scan_list(p, images) for p in places]
    labelled = [each for files, _ in found for each in files]
    listing = _make_listing(
        labelled, join_listings(rest for _, rest in found), classes, next(iter(places))
    )
    steps = [step for step in path_parts(written[0])[::-1] if step.lower() not in _IMAGE_FOLDERS]
    return replace(listing, split=next(filter(parse_split, steps), "".join(steps[:1])))


def read_folder(folder: Path, images: Path | None, without_splits: bool = False) -> Listing:
    """Read a split's folder, its `images` or `labels` folder, or one that holds both kinds."""
    labelled, rest = _scan_folder(folder, images, without_splits)
    if not labelled:
        raise AnnotationError(f"There are no YOLO label files in {folder}. Check the path.")
    return _make_listing(labelled, rest, None, _labels_and_images(folder, images)[0])


def read_list(path: Path, images: Path | None, classes: Classes | None = None) -> Listing:
    """Read a text file with the path of an image on each line."""
    return _make_listing(*_scan_list(path, images), classes, path)


def is_list(path: Path) -> bool:
    with suppress(AnnotationError):
        return any(locating.is_image_name(line) for _, line in read_lines(path)[:1])
    return False


def _make_listing(
    labelled: Sequence[Labelled], rest: Listing, classes: Classes | None, source: Path
) -> Listing:
    """Interpret the rows of all the label files together."""
    classes = classes or Classes.near(source if source.is_dir() else source.parent)
    in_folder = cache(partial(_classes_in, classes))
    by_source = defaultdict(list)
    for entry, file, rows in labelled:
        by_source[in_folder(file.parent).source].append((in_folder(file.parent), entry, rows))
    ids = classes.ids()
    for group in by_source.values():
        own = group[0][0].for_numbers({row.class_number for *_, rows in group for row in rows})
        drop_extras([row for *_, rows in group for row in rows], own.has_keypoints)
        for _, entry, rows in group:
            with reading_one_file():
                entry.shapes = [row.to_shape(own.label(row.class_number)) for row in rows]
        ids = own.ids() if len(by_source) == 1 else ids
    return join_listings([Listing([entry for entry, _, _ in labelled], ids, name="YOLO"), rest])


def _classes_in(classes: Classes, folder: Path) -> Classes:
    return (classes if classes.source else Classes.near(folder)).in_folder(folder)


def _scan_folder(
    folder: Path, images: Path | None, without_splits: bool = False
) -> tuple[list[Labelled], Listing]:
    def find(root: Path, suffixes: Collection[str]) -> list[Path]:
        steps = {file: file.relative_to(root).parts[:-1] for file in files_under(root, suffixes)}
        return [
            file for file in steps if not (without_splits and any(map(parse_split, steps[file])))
        ]

    labels, images = _labels_and_images(folder, images)
    pictures = find(images, IMAGE_SUFFIXES)
    stems = {fold_name(name) for picture in pictures for name in (picture.stem, picture.name)}
    labelled, twin_of = [], cache(partial(_find_twin, old=["labels"], new=_IMAGE_FOLDERS))
    for file in find(labels, {".txt"}):
        if file.name.lower() in CLASS_LISTS:
            continue
        try:
            rows = read_rows(file)
        except AnnotationError:
            if fold_name(file.stem) in stems:  # otherwise it is a README, or a list
                with reading_one_file():
                    raise
            continue
        if fold_name(file.stem) in stems or all(len(row.values) > 3 for row in rows):
            twin = twin_of(file.parent)  # as site1/images is of site1/labels
            home = twin if twin and twin.is_relative_to(labels) else file.parent
            name = (home.relative_to(labels) / file.stem).as_posix()
            labelled.append(
                (Entry([name], [images], coordinates=Coordinates.FRACTIONS, file=file), file, rows)
            )
    if not labelled:  # the pictures that lie merely near it are not its own
        pictures = files_under(folder, IMAGE_SUFFIXES)
    elif not any(
        map(parse_split, images.parts[-2:])
    ):  # other splits may share this folder of images
        others = files_under(folder, {".txt"}) if without_splits else _labels_of_splits(labels)
        taken = {fold_name(file.stem) for file in others}
        pictures = [picture for picture in pictures if fold_name(picture.stem) not in taken]
    return labelled, Listing([], background=pictures)


def _labels_of_splits(labels: Path) -> Iterable[Path]:
    """Return the label files of every split, if `labels` is the folder of one."""
    if parse_split(labels.name):
        return labels.parent.glob("*/*.txt")
    return labels.parent.parent.glob("*/labels/*.txt") if parse_split(labels.parent.name) else ()


def _scan_list(path: Path, images: Path | None) -> tuple[list[Labelled], Listing]:
    labelled, rest = [], Listing([])
    roots, labels_for = [path.parent, parent_of(path.parent)], cache(_labels_for)
    for where, line in read_lines(path):
        if not locating.is_image_name(line):
            raise AnnotationError(
                f"{where}: this is not the path of an image. For YOLO labels, give their folder."
            )
        places = _places(line, roots[:1]) + _places(line, roots[1:])[:1]
        image = next(filter(os.path.isfile, places), None)
        # The labels may be here without their images.
        tried = [image] if image else places if images else []
        files = (f / f"{p.stem}.txt" for p in tried for f in (labels_for(p.parent), p.parent))
        entry = Entry(
            [str(image.absolute()) if image else line], [], coordinates=Coordinates.FRACTIONS
        )
        if file := next(filter(os.path.isfile, files), None):
            with reading_one_file():
                labelled.append((entry, file, read_rows(file)))
        else:
            entry.fault = None if tried else f"{line} is not in {path.parent}."
            rest.entries.append(entry)
            rest.notes += [(NO_LABEL_FILE, line)] if tried else []
    return labelled, rest


def has_labels(folder: Path) -> bool:
    """Tell whether `folder`, or its `labels` twin, has a label file."""
    return any(map(is_label_file, files_under(_labels_for(folder), {".txt"})))


def is_label_file(file: Path) -> bool:
    with suppress(AnnotationError):
        return file.suffix.lower() == ".txt" and bool(re.match(r"\s*(\d|$)", read_text(file)))
    return False


def _labels_and_images(folder: Path, images: Path | None) -> tuple[Path, Path]:
    if (inside := child_named(folder, "labels")) and inside.is_dir():
        labels = inside
    elif (labels := _labels_for(folder)) != folder:
        return labels, images or folder
    if images:
        return labels, images
    near = [_find_twin(labels, ["labels"], _IMAGE_FOLDERS), *locating.folders_near(labels)]
    return labels, next((p for p in near if p and files_under(p, IMAGE_SUFFIXES)), folder)


def _labels_for(images: Path) -> Path:
    return _find_twin(images, _IMAGE_FOLDERS, ["labels"]) or images


def _find_twin(folder: Path, old: Sequence[str], new: Sequence[str]) -> Path | None:
    """Find the folder whose path has one of `new` in place of the last part that is in `old`."""
    for parts in (folder.parts, folder.resolve().parts):
        for last in [index for index, part in enumerate(parts) if part.lower() in old][-1:]:
            twin = child_named(Path(*parts[:last]), *new)
            swapped = twin and twin.joinpath(*parts[last + 1 :])
            return swapped if swapped and os.path.isdir(swapped) else None  # noqa: PTH112
    return None


def resolve(written: str, path: Path, roots: list[Path], images: Path | None = None) -> Path:
    """Find what a settings file means by a path, even if that is stale."""
    places = _places(written, roots)
    if images:  # the labels may be here without their images
        places += _places(re.sub(r"\bimages\b", "labels", written), roots)
    if (place := next(filter(os.path.exists, places), None)) is None:
        raise AnnotationError(f"{path} names {written}, which is not in {roots[0]}. Correct it.")
    return place


def _places(written: str, roots: list[Path]) -> list[Path]:
    """Return the path from each root: as written, and then with ever fewer leading folders."""
    parts = [part for part in path_parts(written) if part != ".."]
    # Without the split's own name, the path could lead to another split.
    last = max((i for i, part in enumerate(parts) if part in USUAL_NAMES), default=len(parts) - 1)
    shorter = [root.joinpath(*parts[start:]) for start in range(last + 1) for root in roots]
    return [root / written.replace("\\", "/") for root in roots] + shorter


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str) and item not in ("", "null", "~")]
