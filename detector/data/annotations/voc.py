"""Pascal VOC: one XML file for each image, and lists of names in ImageSets/Main.

Corners are taken as written, which is how labelImg and most other tools mean them. The original
challenge counted from 1, so its boxes begin one pixel late here.
"""

import math
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from detector.data.annotations.entries import Entry, Listing, Mark
from detector.data.annotations.locating import folded, folders_near, parent_of, path_parts
from detector.data.annotations.parsing import read_lines, read_xml
from detector.data.annotations.values import flag, label_text, number, stated_size
from detector.data.detections import Detections
from detector.data.folders import IMAGE_SUFFIXES, files_under
from detector.errors import AnnotationError

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def read_files(files: Iterable[Path], folder: Path) -> Listing:
    """The XML files under `folder`. Those of other kinds, such as a project's, are passed over."""
    near = folders_near(folder)
    trees = ((file, read_xml(file)) for file in files)
    return Listing(
        [_entry(root, file, folder, near) for file, root in trees if root.tag == "annotation"]
    )


def read_split(path: Path, folder: Path) -> Listing:
    """The images named in a list such as ImageSets/Main/train.txt, with their XML in `folder`."""
    files = {
        _key(file.relative_to(folder).as_posix()): file for file in files_under(folder, {".xml"})
    }
    chosen, absent = [], []
    for where, line in read_lines(path):
        # Lists for one class end each line with 1, 0 or -1.
        keys = [_key(line), _key(line.rsplit(maxsplit=1)[0]), _key(line).rpartition("/")[2]]
        if file := next((files[key] for key in keys if key in files), None):
            chosen.append(file)
        else:
            absent.append(Entry([line], [], fault=f"{where}: {line} has no XML file in {folder}."))
    return Listing(read_files(dict.fromkeys(chosen), folder).entries + absent)


def as_xml(image: Path, size: tuple[int, int], found: Detections) -> bytes:
    """One image's annotation, in whole pixels as labelImg needs."""
    root = Element("annotation")
    image = image.absolute()
    _add(root, folder=image.parent.name, filename=image.name, path=image)
    _add(SubElement(root, "size"), width=size[0], height=size[1], depth=3)
    for box, label in zip(found.boxes, found.labels, strict=True):
        item = SubElement(root, "object")
        truncated = box.min() <= 0 or box[2] >= size[0] or box[3] >= size[1]
        _add(item, name=label, pose="Unspecified", truncated=int(truncated), difficult=0)
        _add(SubElement(item, "bndbox"), **dict(zip(_CORNERS, map(round, box), strict=True)))
    indent(root)
    return tostring(root, encoding="utf-8") + b"\n"


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = _NOT_IN_XML.sub("?", str(value))


def _key(name: str) -> str:
    path = PurePosixPath(*path_parts(folded(name)))
    return str(path.with_suffix("") if path.suffix in {".xml", *IMAGE_SUFFIXES} else path)


def _entry(root: Element, file: Path, folder: Path, near: list[Path]) -> Entry:
    marks = [
        _mark(item, f"{file}, object {index}")
        for index, item in enumerate(root.iter("object"), start=1)
    ]
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"), str(file))
    # Files get renamed in pairs, so the XML's own name outranks the <filename> inside it.
    own = file.relative_to(folder).with_suffix("")
    written = own.parent.joinpath(*path_parts(root.findtext("filename", "").strip())[-1:])
    names = [written] if written.stem == own.name else [own, written]
    if file.parent != folder:
        near = [*near, *folders_near(file.parent)]
    return Entry(
        names=[*(name.as_posix() for name in names), root.findtext("path", "").strip()],
        folders=[*near, parent_of(folder)],
        marks=marks,
        stated_size=size,
    )


def _mark(item: Element, where: str) -> Mark:
    label = label_text(item.findtext("name"))
    difficult = flag(item.findtext("difficult"), "<difficult>", where)
    if (box := item.find("robndbox")) is not None:  # roLabelImg's, in radians
        x, y, w, h = (number(box.findtext(t), f"<{t}>", where) for t in ("cx", "cy", "w", "h"))
        mark = Mark((x - w / 2, y - h / 2, x + w / 2, y + h / 2), label, where, difficult)
        return mark.turned(box.findtext("angle"), math.degrees(1))
    if (box := item.find("bndbox")) is None:
        raise AnnotationError(f"{where}: <bndbox> is missing.")
    corners = [number(box.findtext(tag), f"<{tag}>", where) for tag in _CORNERS]
    attributes = {
        each.findtext("name", "").strip().lower(): each.findtext("value")
        for each in item.findall("attributes/attribute")
    }
    return Mark(corners, label, where, difficult).turned(attributes.get("rotation"))
