"""Pascal VOC: one XML file for each image.

Corners are taken as written, which is how labelImg and most other tools mean them. The original
challenge counted from 1, so its boxes begin one pixel late here.
"""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from detector.data.annotations.document import Document, Format
from detector.data.annotations.entries import Entry, Listing, Mark
from detector.data.annotations.locating import parent_of, path_parts
from detector.data.annotations.values import flag, label_text, number, stated_size
from detector.data.sample import Sample
from detector.errors import AnnotationError
from detector.geometry.boxes import centres, sizes

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_TURNED = ("cx", "cy", "w", "h", "angle")
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def _read(document: Document) -> Listing:
    root, where = document.xml, str(document.path)
    items = enumerate(root.iter("object"), start=1)
    marks = [_mark(item, f"{where}, object {index}") for index, item in items]
    names = document.image_names(path_parts(root.findtext("filename", "").strip())[-1:])
    entry = Entry(
        names=[*names, root.findtext("path", "").strip()],
        folders=[*document.image_folders(), parent_of(document.root)],
        marks=marks,
        stated_size=stated_size(root.findtext("size/width"), root.findtext("size/height"), where),
    )
    return Listing([entry])


def as_xml(image: Path, sample: Sample) -> bytes:
    """One image's annotation, in whole pixels as labelImg needs. Angles are as roLabelImg's."""
    root, image, size = Element("annotation"), image.absolute(), sample.size
    _add(root, folder=image.parent.name, filename=image.name, path=image)
    _add(SubElement(root, "size"), width=size[0], height=size[1], depth=3)
    boxes, labels = [*sample.boxes, *sample.ignored], [*sample.labels, *sample.ignored_labels]
    for index, (box, label) in enumerate(zip(boxes, labels, strict=True)):
        item, difficult = SubElement(root, "object"), int(index >= len(sample.boxes))
        truncated = int(box.min() <= 0 or box[2] >= size[0] or box[3] >= size[1])
        _add(item, name=label or "", pose="Unspecified", truncated=truncated, difficult=difficult)
        _add(SubElement(item, "bndbox"), **dict(zip(_CORNERS, map(round, box), strict=True)))
        if not difficult and (turned := sample.outlines[index])[4]:
            values = np.round([*centres(turned), *sizes(turned), math.radians(turned[4])], 6)
            _add(SubElement(item, "robndbox"), **dict(zip(_TURNED, values, strict=True)))
    indent(root)
    return tostring(root, encoding="utf-8") + b"\n"


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = _NOT_IN_XML.sub("?", str(value))


def _mark(item: Element, where: str) -> Mark:
    def numbers(box: Element, tags: Sequence[str]) -> list[float]:
        return [number(box.findtext(tag), f"<{tag}>", where) for tag in tags]

    label, box = label_text(item.findtext("name")), item.find("bndbox")
    difficult = flag(item.findtext("difficult"), "<difficult>", where)
    if (turned := item.find("robndbox")) is not None:  # roLabelImg's, in radians
        x, y, width, height = numbers(turned, _TURNED[:4])
        mark = Mark.of_centre(x, y, width, height, label, where)._replace(ignored=difficult)
        mark = mark.turned(turned.findtext("angle"), math.degrees(1))
        return mark if box is None else mark.tightened(numbers(box, _CORNERS))
    if box is None:
        raise AnnotationError(f"{where}: <bndbox> is missing.")
    attributes = {
        each.findtext("name", "").strip().lower(): each.findtext("value")
        for each in item.findall("attributes/attribute")
    }
    return Mark(numbers(box, _CORNERS), label, where, difficult).turned(attributes.get("rotation"))


FORMAT = Format("Pascal VOC", (".xml",), lambda f: f.xml.tag == "annotation", _read, True)
