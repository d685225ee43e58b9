"""Naming the file that is made from each input, and saving pictures."""

import logging
import os
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np
from PIL.PngImagePlugin import PngInfo

from detector.io.destinations import DRAWING, SIGNATURE, check_replaceable, is_replaceable
from detector.io.folders import is_video
from detector.io.images.files import write_image
from detector.wording import first_few

log = logging.getLogger(__name__)

_LONGEST_NAME = 255  # bytes


def output_paths(
    inputs: Sequence[Path],
    folder: str | os.PathLike[str],
    suffix: str | None = None,
    reserved: Collection[str] = (),
    roots: Sequence[Path] = (),
    watched: Path | None = None,
) -> dict[Path, Path]:
    """Give each input a path of its own under `folder`, which is never the path of an input.

    Subfolders mirror those of the inputs, from the folder that holds them and all of `roots`.
    No file is given a name in `reserved`. Without `suffix`, the paths are for pictures or videos,
    and pass over the files that this program did not draw. If more inputs are yet to come,
    `watched` is the folder that will hold them all.
    """
    # Not resolved: a folder of links keeps its own layout.
    sources = {path: Path(os.path.abspath(path)) for path in inputs}  # noqa: PTH100
    if not sources:
        return {}
    parents = [watched] if watched else [*roots, *(source.parent for source in sources.values())]
    top = os.path.commonpath(list(map(os.path.abspath, parents)))
    mirrored = {source: folder / source.relative_to(top) for source in sources.values()}
    plain = {s: path.with_suffix(suffix or _marked_suffix(s)) for s, path in mirrored.items()}
    demand = Counter(map(_key, plain.values()))
    originals = {_identity(source) for source in mirrored} - {None}
    taken: set[str] = set()
    chosen, kept = {}, []
    for source, path in plain.items():
        # a.jpg and a.png both want a.txt; they get a.jpg.txt and a.png.txt.
        is_contested = demand[_key(path)] > 1 or path.name in reserved or watched
        if is_contested and path.name != source.name:
            path = path.with_name(source.name + path.suffix)
        for option in _numbered(path):
            if _key(option) in taken or _identity(option) in originals:
                continue
            if suffix or is_replaceable(option):
                break
            kept.append(option)
        chosen[source] = option
        taken.add(_key(option))
    if kept:
        log.warning(
            "Keeping %s, which detector did not draw. The new pictures have numbered names.",
            first_few(kept),
        )
    return {path: chosen[source] for path, source in sources.items()}


def save_picture(path: Path, pixels: np.ndarray) -> None:
    """Write a signed PNG or JPEG file. It replaces only a file that has the signature too."""
    check_replaceable(path)
    text = PngInfo()
    text.add_text("Comment", SIGNATURE)
    write_image(path, pixels, pnginfo=text, comment=SIGNATURE)


def is_output(path: Path, folders: Sequence[Path]) -> bool:
    """Whether this program drew the file, and it lies under one of the folders."""
    is_inside = any(path.parent.resolve().is_relative_to(each.resolve()) for each in folders)
    return is_inside and DRAWING.matches(path)


def free_path(path: Path) -> Path:
    """Return `path` or, if a user's file lies there, the first numbered name that is free."""
    return next(filter(is_replaceable, _numbered(path)))


def with_ending(stem: Path, ending: str) -> Path:
    """Append to a name. One that would be too long is cut, and kept unique by a checksum."""
    name = stem.name
    if len(os.fsencode(name + ending)) > _LONGEST_NAME:
        ending = f"~{zlib.crc32(os.fsencode(name)):08x}{ending}"
        while len(os.fsencode(name + ending)) > _LONGEST_NAME:
            name = name[:-1]
    return stem.with_name(name + ending)


def _marked_suffix(source: Path) -> str:
    if is_video(source):
        return ".mp4"
    return source.suffix if source.suffix.lower() in (".jpg", ".jpeg", ".png") else ".png"


def _numbered(path: Path) -> Iterator[Path]:
    stem = path.with_name(path.stem)
    yield with_ending(stem, path.suffix)
    yield from (with_ending(stem, f".{number}{path.suffix}") for number in count(2))


def _key(path: Path) -> str:
    """The output may lie on a disk that ignores letter case."""
    return str(path).casefold()


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every link to a file, and None if there is no file."""
    try:
        status = path.resolve().stat()
    except (OSError, RuntimeError):  # the second is a loop of links
        return None
    return status.st_dev, status.st_ino
