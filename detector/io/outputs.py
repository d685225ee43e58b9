"""Where the file made from each input goes."""

import os
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from pathlib import Path

from detector.io.video.sources import is_video

_LONGEST_NAME = 255  # bytes


def output_paths(
    inputs: Sequence[Path],
    folder: str | os.PathLike[str],
    suffix: str | None = None,
    reserved: Collection[str] = (),
    spared: Sequence[Path] = (),
    root: Path | None = None,
) -> dict[Path, Path]:
    """A path of its own under `folder` for each input, and never that of an input or of `spared`.

    Subfolders mirror those of the inputs. Without `suffix`, each gets one that suits a picture or
    video made from it. No file is given a name in `reserved`. If more inputs are yet to come,
    `root` is the folder that will hold them all.
    """
    # Not resolved: a folder of links keeps its own layout.
    sources = {path: Path(os.path.abspath(path)) for path in inputs}  # noqa: PTH100
    if not sources:
        return {}
    parents = [root] if root else [source.parent for source in sources.values()]
    top = os.path.commonpath(list(map(os.path.abspath, parents)))
    mirrored = {source: folder / source.relative_to(top) for source in sources.values()}
    plain = {s: path.with_suffix(suffix or _marked_suffix(s)) for s, path in mirrored.items()}
    demand = Counter(map(_key, plain.values()))
    originals = {_identity(source) for source in (*mirrored, *spared)} - {None}
    taken: set[str] = set()
    chosen = {}
    for source, path in plain.items():
        # a.jpg and a.png both want a.txt; they get a.jpg.txt and a.png.txt.
        is_contested = demand[_key(path)] > 1 or path.name in reserved or root
        if is_contested and path.name != source.name:
            path = path.with_name(source.name + path.suffix)
        chosen[source] = next(
            option
            for option in _numbered(path)
            if _key(option) not in taken and _identity(option) not in originals
        )
        taken.add(_key(chosen[source]))
    return {path: chosen[source] for path, source in sources.items()}


def with_ending(stem: Path, ending: str) -> Path:
    """A name that would be too long is cut, and a checksum keeps it apart from others."""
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
