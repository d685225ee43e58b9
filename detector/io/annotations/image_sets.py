"""Folders with a file for each image, and the lists in ImageSets that choose among those files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

from detector.errors import AnnotationError
from detector.io.annotations import splits
from detector.io.annotations.damage import reading_one_file
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Entry, Listing, join_listings
from detector.io.annotations.formats import FORMATS, SUFFIXES, recognise_files
from detector.io.annotations.locating import child_named, fold_name, folders_near, path_parts
from detector.io.annotations.parsing import read_lines
from detector.io.annotations.splits import UNASSIGNED, USUAL_NAMES, WHOLE, Parts, parse_split
from detector.io.folders import IMAGE_SUFFIXES, files_under

_NUMBERS = re.compile(r"(\D*+[\d.]++[\s;,]){4}")


def find_splits(folder: Path, files: Sequence[Path], lists: dict[str, Path]) -> Parts:
    """Return the splits of a folder with a file for each image, or nothing for another folder."""
    found = recognise_files(files, {s for f in FORMATS if f.is_per_image for s in f.suffixes})
    if not (form := next((each for each in FORMATS if each.is_per_image and each in found), None)):
        return {}
    own = [file for file in files if file.suffix.lower() in form.suffixes]
    root = child_named(folder, "annotations") or folder
    root = root if all(root in file.parents for file in own) else folder
    # Other folders may have files of the same names, such as KITTI's calibrations.
    homes = {file.parent for file in found[form]}
    listed = [file for file in own if file.parent in homes]
    parts: Parts = {name: partial(_read_listed, form, p, listed, root) for name, p in lists.items()}
    if splits.lacks_training(lists):
        held_out = {file for path in lists.values() for file in _find_listed(path, listed, root)[0]}
        rest = [file for file in listed if file not in held_out and file not in lists.values()]
        if held_out and rest:
            parts[UNASSIGNED] = partial(_read_each, form, rest, root)
    whole: Parts = {WHOLE: partial(_read_each, form, own, root)}
    return parts if splits.must_stay_apart(parts) else whole | parts


def find_nested_splits(files: Sequence[Path], wanted: str | None) -> Parts:
    """Join the splits of several folders with ImageSets, such as VOC2007 and VOC2012."""
    folders = (up for parent in {file.parent for file in files} for up in (parent, parent.parent))
    readers = defaultdict(list)
    for root in sorted({each.parent for each in folders if each.name.lower() == "imagesets"}):
        own = [file for file in files if file.is_relative_to(root)]
        for name, read in find_splits(root, own, find_lists(root, wanted)).items():
            readers[name].append(read)
    readers.pop(WHOLE, None)
    parts: Parts = {n: partial(_read_all, each) for n, each in readers.items()}
    return parts if splits.must_stay_apart(parts) else {}


def _read_all(readers: Iterable[Callable[[], Listing]]) -> Listing:
    return join_listings(read() for read in readers)


def read_list(path: Path, folder: Path) -> Listing:
    files = files_under(folder, SUFFIXES)
    if not (parts := find_splits(folder, files, {WHOLE: path})):
        raise AnnotationError(f"There is no file for each image in {folder}, as {path} needs.")
    return parts[WHOLE]()


def _read_each(form: Format, files: Iterable[Path], root: Path) -> Listing:
    """Read one file for each image, skipping others such as a project's settings or a README."""
    near = cache(folders_near)
    listings: dict[Path, Listing | Document] = {}
    folders = set()
    for document in (Document(file, root, near) for file in files):
        with reading_one_file():
            if form.recognises(document):
                listings[document.path] = listing = form.read(document)
                listing.entries = [replace(each, file=document.path) for each in listing.entries]
                folders.add(document.path.parent)
            elif document.path.suffix.lower() == ".txt":
                listings[document.path] = document
    # Beside such text files, an empty one has no objects, and one with numbers has a fault.
    for path, each in listings.items():
        if isinstance(each, Document) and path.parent in folders:
            with reading_one_file():
                if each.begins_like(_NUMBERS) or _is_empty(path):
                    listings[path] = form.read(each)
    whole = join_listings(each for each in listings.values() if isinstance(each, Listing))
    return replace(whole, name=form.name)


def find_lists(root: Path, wanted: str | None) -> dict[str, Path]:
    """Return the lists in ImageSets by name, without those of single classes unless `wanted`."""
    if not (lists := child_named(root, "imagesets")) or not lists.is_dir():
        return {}
    files = {file.stem: file for file in files_under(child_named(lists, "main") or lists, {".txt"})}
    usual = {name: file for name, file in files.items() if name.lower() in USUAL_NAMES}
    return files if not usual or (wanted and wanted.lower() not in USUAL_NAMES) else usual


def find_top_lists(root: Path) -> dict[str, Path]:
    """Return lists such as train.txt and val.txt, if one is of a validation or test split."""
    lists = {name: file for file in sorted(root.glob("*.txt")) if (name := parse_split(file.stem))}
    return lists if any(map(splits.is_held_out, lists)) else {}


def _read_listed(form: Format, path: Path, files: Sequence[Path], root: Path) -> Listing:
    chosen, absent = _find_listed(path, files, root)
    return join_listings([_read_each(form, dict.fromkeys(chosen), root), Listing(absent)])


def _find_listed(path: Path, files: Sequence[Path], root: Path) -> tuple[list[Path], list[Entry]]:
    """Return the files that a list such as train.txt names, and entries for its other lines."""
    by_key = {_key(file.name): file for file in files}
    by_key |= {_key(file.relative_to(root).as_posix()): file for file in files}
    chosen, absent = [], []
    for where, line in read_lines(path):
        # Lists for one class end each line with 1, 0 or -1.
        keys = [_key(line), _key(line.rsplit(maxsplit=1)[0]), _key(line).rpartition("/")[2]]
        if file := next((by_key[key] for key in keys if key in by_key), None):
            chosen.append(file)
        else:
            absent.append(Entry([line], [], fault=f"{where}: {line} has no file in {root}."))
    return chosen, absent


def _is_empty(path: Path) -> bool:
    return path.stat().st_size < 100 and not path.read_bytes().strip(b"\xef\xbb\xbf \t\r\n")


def _key(name: str) -> str:
    path = PurePosixPath(*path_parts(fold_name(name)))
    is_file = path.suffix in {".xml", ".json", ".txt", *IMAGE_SUFFIXES}
    return str(path.with_suffix("") if is_file else path)
