"""Where the file made from each input goes."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from pathlib import Path

from detector.data.video import is_video


def output_paths(
    inputs: Sequence[Path],
    folder: str | os.PathLike[str],
    suffix: str | None = None,
    reserved: Collection[str] = (),
    spared: Sequence[Path] = (),
) -> dict[Path, Path]:
    """A path of its own under `folder` for each input, and never that of an input or of `spared`.

    Subfolders mirror those of the inputs. Without `suffix`, each gets one that suits a picture or
    video made from it. No file is given a name in `reserved`.
    """
    # Not resolved: a folder of links keeps its own layout.
    sources = {path: Path(os.path.abspath(path)) for path in inputs}  # noqa: PTH100
    if not sources:
        return {}
    root = os.path.commonpath([source.parent for source in sources.values()])
    mirrored = {source: folder / source.relative_to(root) for source in sources.values()}
    plain = {s: path.with_suffix(suffix or _marked_suffix(s)) for s, path in mirrored.items()}
    demand = Counter(map(_key, plain.values()))
    originals = {_identity(source) for source in (*mirrored, *spared)} - {None}
    taken: set[str] = set()
    chosen = {}
    for source, path in plain.items():
        # a.jpg and a.png both want a.txt; they get a.jpg.txt and a.png.txt.
        is_contested = demand[_key(path)] > 1 or path.name in reserved
        if is_contested and path.name != source.name:
            path = path.with_name(source.name + path.suffix)
        chosen[source] = next(
            option
            for option in _numbered(path)
            if _key(option) not in taken and _identity(option) not in originals
        )
        taken.add(_key(chosen[source]))
    return {path: chosen[source] for path, source in sources.items()}


def _marked_suffix(source: Path) -> str:
    if is_video(source):
        return ".mp4"
    return source.suffix if source.suffix.lower() in (".jpg", ".jpeg", ".png") else ".png"


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_stem(f"{path.stem}.{number}") for number in count(2))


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
