"""Finding the image that an annotation means, after the data has moved between machines."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from detector.errors import ImageError
from detector.io.annotations.entries import Entry
from detector.io.annotations.splits import usual_name
from detector.io.folders import IMAGE_SUFFIXES, files_under
from detector.wording import first_few

_IMAGE_FOLDERS = ("images", "JPEGImages", "Images", "imgs", "img")
_LABELS = re.compile("[Ll]abel|[Aa]nnotation")
_MAX_PATH_PARTS = 32

Index = dict[str, list[Path]]


def folders_near(folder: Path) -> list[Path]:
    """Return where tools put the images for annotations that lie in `folder`."""
    above, name = parent_of(folder), folder.resolve().name
    usual = [parent / each for parent in (folder, above) for each in _IMAGE_FOLDERS]
    # label_2 goes with image_2, and train_labels with train_images or train.
    twins = [_LABELS.sub("image", name), re.sub(rf"[-_ ]?({_LABELS.pattern})s?", "", name)]
    usual += [above / twin for twin in twins if twin not in ("", ".", "..", name)]
    usual += [parent_of(above) / each / name for each in _IMAGE_FOLDERS]
    if _LABELS.match(above.name):  # Annotations/train, with all the images in one folder
        usual += [parent_of(above) / each for each in _IMAGE_FOLDERS]
    return list(dict.fromkeys([folder, *filter(Path.is_dir, usual)]))


def folders_for(file: Path) -> list[Path]:
    """Return where the images of a whole set may lie, such as `test` for test_labels.csv."""
    near = [*folders_near(file.parent), file.parent / "data", parent_of(file.parent)]
    words = [file.stem, *re.findall(r"[^\W_]+", file.stem)]
    named = [folder / word for word in words for folder in near]
    return list(dict.fromkeys(filter(Path.is_dir, [file.parent, *named, *near])))


def child_named(folder: Path, *names: str) -> Path | None:
    """Find the file or subfolder with the first of these lower-case names, in any letter case."""
    try:
        children = {name.lower(): name for name in sorted(os.listdir(folder))}  # noqa: PTH208
    except (OSError, ValueError):
        return None
    return next((folder / children[name] for name in names if name in children), None)


def parent_of(folder: Path) -> Path:
    """Return the folder above. Unlike `Path.parent`, this is also right for `.` and `..`."""
    return folder.resolve().parent if folder.name in ("", "..") else folder.parent


def path_parts(name: str) -> list[str]:
    """Split a path that was written on any system."""
    parts = [part for part in re.split(r"[\\/]", name) if part not in ("", ".")]
    return parts[-_MAX_PATH_PARTS:]


def is_image_name(name: str) -> bool:
    return "." + name.rpartition(".")[2].lower() in IMAGE_SUFFIXES and "." in name


def fold_name(name: str) -> str:
    """Normalise a name, since Windows ignores letter case and macOS stores accents apart."""
    return unicodedata.normalize("NFC", name).casefold()


def is_named(path: Path, name: str) -> bool:
    """Tell whether `name`, with or without its extension, is the end of `path`."""
    parts = [fold_name(part) for part in path_parts(name) if part != ".."]
    endings = (path.absolute(), path.absolute().with_suffix(""))
    return any([fold_name(part) for part in end.parts[-len(parts) :]] == parts for end in endings)


class Locator:
    """Looks in the `images` folder if the user gave one, and else where each entry suggests."""

    def __init__(self, images: Path | None, split: str) -> None:
        self._images, self._split = images, usual_name(split)
        self.has_missed = False
        self._in_folder = cache(_index_folder)
        self._in_tree = cache(_index_tree)

    def find(self, entry: Entry) -> Path:
        folders = [self._images] if self._images else entry.folders
        for name in filter(path_parts, entry.names):
            for matches in self._guess(name, folders):
                if len(matches) == 1:
                    return matches[0]
                if matches:
                    raise ImageError(f"{name} could be any of {first_few(matches)}.")
        self.has_missed = True
        raise ImageError(f"{entry.names[0]} is not in {first_few(folders)}.")

    def _guess(self, name: str, folders: Iterable[Path]) -> Iterator[list[Path]]:
        """Try the name as written, then with ever fewer of its folders, then deeper in `images`."""
        parts = path_parts(name)
        written = Path(name.replace("\\", "/"))
        if written.is_absolute() and not self._images:
            yield self._match(written.parent, parts[-1])
        for start in range(len(parts)):
            for folder in folders:
                yield self._match(folder.joinpath(*parts[start:-1]), parts[-1])
        if self._images:
            yield self._prefer_split(_lookup(self._in_tree(self._images), parts))
            if written.is_absolute():
                yield self._match(written.parent, parts[-1])

    def _prefer_split(self, matches: list[Path]) -> list[Path]:
        """Of images of one name in several splits, keep those in the folder of this split."""
        shared = len(Path(os.path.commonpath(matches)).parts) if matches else 0
        own = [path for path in matches if self._split in map(usual_name, path.parts[shared:-1])]
        return own or matches

    def _match(self, folder: Path, name: str) -> list[Path]:
        matches = _lookup(self._in_folder(folder), [name])
        return [path for path in matches if name in (path.name, path.stem)] or matches


def _lookup(index: Index, parts: list[str]) -> list[Path]:
    """Find images by their whole name, or else under another extension."""
    key = fold_name("/".join(parts))
    stem, _, suffix = key.rpartition(".")
    return index.get(key) or (index.get(stem, []) if f".{suffix}" in IMAGE_SUFFIXES else [])


def _index_folder(folder: Path) -> Index:
    try:
        with os.scandir(folder) as items:
            names = sorted(item.name for item in items if item.is_file())
    except (OSError, ValueError):
        names = []
    index: Index = defaultdict(list)
    for path in (folder / name for name in names):
        index[fold_name(path.name)].append(path)
        if path.suffix.lower() in IMAGE_SUFFIXES:
            index[fold_name(path.stem)].append(path)
    return index


def _index_tree(root: Path) -> Index:
    """Index each image under every ending of its path."""
    index: Index = defaultdict(list)
    for path in files_under(root, IMAGE_SUFFIXES):
        folders = path.relative_to(root).parts[:-1]
        for start in range(len(folders) + 1):
            for name in (path.name, path.stem):
                index[fold_name("/".join((*folders[start:], name)))].append(path)
    return index
