"""The formats that are known by their content. A new one is a module, and a line here.

YOLO is not among them: its files are bare numbers, and only their layout gives them meaning.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name

from detector.io.annotations.damage import reading_one_file
from detector.io.annotations.document import Document, Format

_IN_ORDER = (  # of precedence
    "voc.FORMAT labelme.FORMAT create_ml.FOR_ONE_IMAGE dota.FORMAT kitti.FORMAT "
    "coco.FORMAT cvat.FORMAT dlib.FORMAT label_studio.FORMAT create_ml.FORMAT via.FORMAT "
    "ndjson.FORMAT opencv.FORMAT via.AS_TABLE table.FORMAT headerless.FORMAT"
)
FORMATS: list[Format] = [resolve_name(f"{__package__}.{name}") for name in _IN_ORDER.split()]
SUFFIXES = frozenset(suffix for each in FORMATS for suffix in each.suffixes)

_TELLING_FILES = 200  # of each kind in a folder, that are looked at to learn its format


def formats_for(suffix: str) -> list[Format]:
    return [each for each in FORMATS if suffix.lower() in each.suffixes]


def recognise_file(document: Document) -> Format | None:
    return next((f for f in formats_for(document.path.suffix) if f.recognises(document)), None)


def recognise_files(files: Sequence[Path], suffixes: Collection[str]) -> dict[Format, list[Path]]:
    """Return the files of each format, looking at the first of each folder and extension."""
    groups = defaultdict(list)
    for file in files:
        if file.suffix.lower() in suffixes:
            groups[file.parent, file.suffix.lower()].append(file)
    found = defaultdict(list)
    for group in groups.values():
        for file in islice(filter(_has_content, group), max(20, _TELLING_FILES // len(groups))):
            with reading_one_file():
                if form := recognise_file(Document(file, file.parent)):
                    found[form].append(file)
                    if form.is_per_image:
                        break
    return found


def _has_content(file: Path) -> bool:
    return file.suffix.lower() != ".txt" or (file.is_file() and file.stat().st_size > 0)
