"""Pascal VOC: copies of the images, with an XML file beside each."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from detector.datasets.sample import Sample
from detector.export.files import Splits, copy_images, folder_name, list_labels, list_objects, save
from detector.export.staging import staged_folder
from detector.geometry.boxes import centres, sizes
from detector.io.annotations.voc import CORNERS, TURNED

_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def write(splits: Splits, folder: Path) -> None:
    labels = list_labels(splits)
    with staged_folder(folder) as stage:
        for split, dataset in splits.items():
            place = stage / folder_name(split) if len(splits) > 1 else stage
            for sample, copy in copy_images(dataset.samples, place):
                content = as_xml(folder / copy.relative_to(stage), sample, labels)
                save(copy.with_suffix(".xml"), content)


def as_xml(image: Path, sample: Sample, labels: Sequence[str] = ()) -> bytes:
    """Return one image's file, in whole pixels as labelImg needs, with roLabelImg's angles."""
    root, image, size = Element("annotation"), image.absolute(), sample.size
    _add(root, folder=image.parent.name, filename=image.name, path=image)
    _add(SubElement(root, "size"), width=size[0], height=size[1], depth=3)
    for label, box, rotated, is_ignored in list_objects(sample, labels):
        item, difficult = SubElement(root, "object"), int(is_ignored)
        truncated = int(box.min() <= 0 or box[2] >= size[0] or box[3] >= size[1])
        _add(item, name=label, pose="Unspecified", truncated=truncated, difficult=difficult)
        _add(SubElement(item, "bndbox"), **dict(zip(CORNERS, map(round, box), strict=True)))
        if rotated[4]:
            values = np.round([*centres(rotated), *sizes(rotated), math.radians(rotated[4])], 6)
            _add(SubElement(item, "robndbox"), **dict(zip(TURNED, values, strict=True)))
    indent(root)
    return tostring(root, encoding="utf-8") + b"\n"


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = _NOT_IN_XML.sub("?", str(value))
