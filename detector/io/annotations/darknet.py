"""Darknet's sets: YOLO labels, a list of images for each split, and obj.data to name the lists."""

from functools import partial
from pathlib import Path

from detector.errors import AnnotationError
from detector.io.annotations import splits, yolo
from detector.io.annotations.locating import parent_of
from detector.io.annotations.parsing import read_lines
from detector.io.annotations.splits import USUAL_NAMES, WHOLE, Parts, parse_split
from detector.io.annotations.yolo_classes import Classes

SUFFIX = ".data"


def find_splits(path: Path, images: Path | None) -> Parts:
    """Return the splits of a .data file. Its paths begin where darknet ran, often a level up."""
    pairs = (line.partition("=") for _, line in read_lines(path))
    settings = {key.strip().lower(): value.strip() for key, _, value in pairs if value.strip()}
    if not (keys := [key for key in settings if key in USUAL_NAMES]):
        raise AnnotationError(f"{path} names no list of images. Add `train = train.txt`.")
    if splits.lacks_training(keys):
        keys += [k for k in settings if k not in (*keys, "names") and ".txt" in settings[k]]

    def place(key: str) -> Path:
        return yolo.resolve(settings[key], path, [path.parent, parent_of(path.parent)])

    classes = Classes.from_list(place("names")) if "names" in settings else None
    readers = {settings[k]: lambda k=k: yolo.read_list(place(k), images, classes) for k in keys}
    parts: Parts = {key: readers[settings[key]] for key in keys}
    return {WHOLE: parts[keys[0]]} | parts if len(readers) == 1 else parts


def find_splits_in(folder: Path, images: Path | None) -> Parts:
    """Return the splits of a folder's only .data file, or else of lists such as train.txt."""
    files = [file for file in sorted(folder.glob("*")) if file.is_file()]
    if len(settings := [file for file in files if _is_settings(file)]) == 1:
        return find_splits(settings[0], images)
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    lists = {
        name: file for file in texts if (name := parse_split(file.stem)) and yolo.is_list(file)
    }
    if splits.lacks_training(lists):
        lists = {parse_split(file.stem) or file.stem: file for file in filter(yolo.is_list, texts)}
    if not splits.must_stay_apart(lists) or not yolo.has_labels(folder):
        return {}
    return {name: partial(yolo.read_list, file, images) for name, file in lists.items()}


def _is_settings(file: Path) -> bool:
    try:
        lines = read_lines(file) if file.suffix.lower() == SUFFIX else []
    except AnnotationError:  # other programs keep anything in such a file
        return False
    return any(line.partition("=")[0].strip().lower() in USUAL_NAMES for _, line in lines)
