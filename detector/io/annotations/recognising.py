"""Recognising the format and the splits of a file, folder or archive."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path

from detector.errors import AnnotationError
from detector.io.annotations import darknet, image_sets, splits, table, yolo
from detector.io.annotations.archives import unpack
from detector.io.annotations.coco import is_marks_file
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Listing, join_listings
from detector.io.annotations.formats import (
    FORMATS,
    SUFFIXES,
    formats_for,
    recognise_file,
    recognise_files,
)
from detector.io.annotations.locating import folders_for, parent_of
from detector.io.annotations.parsing import read_text
from detector.io.annotations.splits import UNASSIGNED, USUAL_NAMES, WHOLE, Parts, parse_split
from detector.io.annotations.yolo_classes import YAML_NAMES
from detector.io.folders import files_under
from detector.wording import first_few, listed

log = logging.getLogger(__name__)

_YAML = (".yaml", ".yml")
_READ_ME = re.compile(r"(readme(\.\w+)?|licen[sc]e)\.txt", re.IGNORECASE)


def find_splits(path: Path, images: Path | None, wanted: str | None = None) -> Parts:
    """Return a reader for each split. One with an unusual name may need to be `wanted`."""
    suffix = path.suffix.lower()
    if path.is_dir():
        return _find_in_folder(path, images, wanted)
    if suffix == ".zip":
        parts = _find_in_folder(unpack(path), images, wanted)
        return {name: partial(_read_with_neighbours, read, path) for name, read in parts.items()}
    if suffix == darknet.SUFFIX:
        return darknet.find_splits(path, images)
    if suffix not in _YAML:
        return _find_in_file(path, images)
    if parts := yolo.find_splits(path, images, wanted):
        return parts
    if path.name.lower() not in YAML_NAMES:
        raise AnnotationError(f"{path} lists no splits. Add `train:` and its folder of images.")
    return _find_in_folder(path.parent, images, wanted)


def _find_in_file(path: Path, images: Path | None) -> Parts:
    for folder in (path.parent, parent_of(path.parent)):
        if path.suffix.lower() == ".txt" and folder.resolve().name.lower() == "imagesets":
            return {WHOLE: partial(image_sets.read_list, path, parent_of(folder))}
    document = Document(path, path.parent)
    if not (form := recognise_file(document)):
        return {WHOLE: partial(_read_unrecognised, document, images)}
    listing = replace(form.read(document), name=form.name)
    names = dict.fromkeys(entry.split for entry in listing.entries)
    parts: Parts = {name or UNASSIGNED: partial(_keep_split, listing, name) for name in names}
    if splits.must_stay_apart(parts):
        return parts
    return {WHOLE: lambda: listing} | {k: read for k, read in parts.items() if k != UNASSIGNED}


def _keep_split(listing: Listing, split: str) -> Listing:
    return replace(listing, entries=[entry for entry in listing.entries if entry.split == split])


def _read_unrecognised(document: Document, images: Path | None) -> Listing:
    """Read a list of images, or else raise the error that says most."""
    path, suffix = document.path, document.path.suffix.lower()
    if suffix == ".txt":
        return yolo.read_list(path, images)
    if suffix in table.SUFFIXES:
        return table.FORMAT.read(document)
    if suffix in (".json", ".xml"):
        names = _name_formats(sorted(formats_for(suffix), key=lambda form: form.is_per_image))
        raise AnnotationError(f"{path} is not {names}. Export it as one of these.")
    raise AnnotationError(f"{path} is not a known kind of annotation file. Give {_name_formats()}.")


def _find_in_folder(folder: Path, images: Path | None, wanted: str | None) -> Parts:
    everything = files_under(folder, {*SUFFIXES, *_YAML, darknet.SUFFIX})
    everything = [file for file in everything if not _READ_ME.fullmatch(file.name)]
    everything, marks = _set_marks_aside(everything)
    # An export is often unpacked into a folder of its own.
    inner = Path(os.path.commonpath([file.parent for file in everything] or [folder]))
    files = [file for file in everything if file.suffix.lower() in SUFFIXES]
    for top in dict.fromkeys([folder, inner]):
        settings = yolo.find_settings(top)
        parts = yolo.find_splits(settings, images, wanted) if settings else {}
        if parts := parts or darknet.find_splits_in(top, images):
            return parts
    lists = image_sets.find_lists(inner, wanted)
    return (
        (image_sets.find_splits(inner, files, lists) if lists else {})
        or _find_split_folders(folder, files + marks, images, wanted)
        or image_sets.find_nested_splits(files, wanted)
        or _find_by_content(folder, files + marks, images, wanted)
    )


def _set_marks_aside(files: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Separate the files of `detector teach`, which must not change how a folder is read."""
    marks = list(filter(is_marks_file, files))
    return [file for file in files if file not in marks], marks


def _find_split_folders(
    folder: Path, files: Sequence[Path], images: Path | None, wanted: str | None
) -> Parts:
    """Find splits such as train/ and val/, or labels/train/ and labels/val/, at any depth."""
    found: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for parent, group in groupby(files, lambda file: file.parent):
        steps, inside = parent.relative_to(folder).parts, list(group)
        for depth, step in enumerate(steps, start=1):
            if name := wanted if step == wanted else parse_split(step):
                found[folder.joinpath(*steps[:depth]), name] += inside
                break
    places = defaultdict(list)
    for (place, name), own in found.items():
        if _has_annotations(place, own):
            places[name].append(place)
    parts: Parts = {name: partial(_read_folders, own, images) for name, own in places.items()}
    if splits.lacks_training(places):
        in_splits = set(chain(*found.values()))
        rest = [file for file in files if file not in in_splits]
        others, marks = _set_marks_aside(rest)
        has_labels = any(map(yolo.is_label_file, others))
        if recognise_files(others, SUFFIXES) or (marks and not has_labels):
            parts[UNASSIGNED] = lambda: _read_whole(
                _find_by_content(folder, rest, images, None), folder
            )
        elif has_labels:
            parts[UNASSIGNED] = partial(yolo.read_folder, folder, images, without_splits=True)
    # A split without annotations still shows that the others are not the whole set.
    beside = {child for each in places.values() for child in each[0].parent.glob("*/")}
    names = [*parts, *filter(None, (parse_split(child.name) for child in beside))]
    return parts if wanted in places or splits.must_stay_apart(names) else {}


def _has_annotations(folder: Path, files: Sequence[Path]) -> bool:
    """Tell a split from a folder of that name with only a run's logs, or calibrations."""
    try:
        return bool(recognise_files(files, SUFFIXES)) or yolo.has_labels(folder)
    except AnnotationError:  # the fault is named if that split is read
        return True


def _read_folders(folders: Sequence[Path], images: Path | None) -> Listing:
    return join_listings(
        _read_whole(_find_by_content(each, files_under(each, SUFFIXES), images, None), each)
        for each in folders
    )


def _read_whole(parts: Parts, source: Path) -> Listing:
    if WHOLE not in parts:
        raise AnnotationError(f"{source} holds several sets. Give one of its files.")
    return parts[WHOLE]()


def _find_by_content(
    folder: Path, files: Sequence[Path], images: Path | None, wanted: str | None
) -> Parts:
    """Find the folder's own annotations or, only if it has none, the marks of `detector teach`."""
    files, marks = _set_marks_aside(files)
    if parts := _recognise_folder(folder, files, images, wanted):
        for file in marks:
            log.info("Not using the marks in %s. To use them, give that file.", file)
        return parts
    sets = marks or [file for file in files if file.suffix.lower() in table.SUFFIXES]
    for file in sets:
        read_text(file)  # its encoding may be why none was recognised
    if not sets:
        zipped = [f" Give the archive itself: {each}." for each in files_under(folder, {".zip"})]
        remedy = zipped[0] if zipped else f" Give {_name_formats()}."
        raise AnnotationError(f"There are no annotations in {folder}.{remedy}")
    return _find_split_files(sets, folder, images, wanted)


def _recognise_folder(
    folder: Path, files: Sequence[Path], images: Path | None, wanted: str | None
) -> Parts:
    if parts := image_sets.find_splits(folder, files, image_sets.find_top_lists(folder)):
        return parts
    sets = list(chain(*recognise_files(files, SUFFIXES - set(table.SUFFIXES)).values()))
    if not sets and yolo.has_labels(folder):
        return {WHOLE: partial(yolo.read_folder, folder, images)}
    if not sets:  # a table is the likeliest file to be something else
        sets = list(chain(*recognise_files(files, table.SUFFIXES).values()))
    return _find_split_files(sets, folder, images, wanted) if sets else {}


def _find_split_files(
    files: list[Path], folder: Path, images: Path | None, wanted: str | None
) -> Parts:
    """Find splits among files of whole sets by their paths, as in instances_train2017.json."""
    offered = defaultdict(list)
    for file in files:
        for word in set(re.findall("[a-z]+", str(file.relative_to(folder)).lower())):
            if word in (*USUAL_NAMES, wanted):
                offered[word].append(file)
    if set(offered) == {"default"} and len(files) > 1:
        offered.clear()  # that name alone is no reason to pass over the others
    if splits.lacks_training(offered) and (rest := set(files).difference(*offered.values())):
        offered[UNASSIGNED] = sorted(rest)

    def read(chosen: list[Path]) -> Listing:
        if len(chosen) > 1:
            raise AnnotationError(f"{folder} holds several sets. Give one: {first_few(chosen)}.")
        return _read_whole(_find_in_file(chosen[0], images), chosen[0])

    if len(files) == 1:
        parts = _find_in_file(files[0], images)
        return dict.fromkeys(offered, parts[WHOLE]) | parts if WHOLE in parts else parts
    return {name: partial(read, each) for name, each in (offered or {WHOLE: files}).items()}


def _read_with_neighbours(read: Callable[[], Listing], archive: Path) -> Listing:
    """Read a split of an archive, and look for its images beside the archive too."""
    listing, folders = read(), folders_for(archive)
    entries = [replace(each, folders=[*each.folders, *folders]) for each in listing.entries]
    return replace(listing, entries=entries)


def _name_formats(formats: Iterable[Format] | None = None) -> str:
    names = ["YOLO"] * (formats is None) + [each.name for each in formats or FORMATS]
    return listed(dict.fromkeys(names), "or")
