"""Pascal VOC: copies of the images, with an XML file beside each."""

import math
import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from detector.datasets.sample import Sample
from detector.export.files import Splits, copy_images, folder_name, objects_of, save
from detector.geometry.boxes import centres, sizes
from detector.io.annotations.voc import CORNERS, TURNED

_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def write(splits: Splits, folder: Path) -> None:
    for split, dataset in splits.items():
        place = folder / folder_name(split) if len(splits) > 1 else folder
        for sample, copy in copy_images(dataset, place):
            save(copy.with_suffix(".xml"), as_xml(copy, sample))


def as_xml(image: Path, sample: Sample) -> bytes:
    """One image's annotation, in whole pixels as labelImg needs. Angles are as roLabelImg's."""
    root, image, size = Element("annotation"), image.absolute(), sample.size
    _add(root, folder=image.parent.name, filename=image.name, path=image)
    _add(SubElement(root, "size"), width=size[0], height=size[1], depth=3)
    for label, box, turned, is_ignored in objects_of(sample):
        item, difficult = SubElement(root, "object"), int(is_ignored)
        truncated = int(box.min() <= 0 or box[2] >= size[0] or box[3] >= size[1])
        _add(item, name=label or "", pose="Unspecified", truncated=truncated, difficult=difficult)
        _add(SubElement(item, "bndbox"), **dict(zip(CORNERS, map(round, box), strict=True)))
        if turned[4]:
            values = np.round([*centres(turned), *sizes(turned), math.radians(turned[4])], 6)
            _add(SubElement(item, "robndbox"), **dict(zip(TURNED, values, strict=True)))
    indent(root)
    return tostring(root, encoding="utf-8") + b"\n"


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = _NOT_IN_XML.sub("?", str(value))
