"""VGG Image Annotator 1 and 2: its JSON export, its project file, and its CSV export."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from detector.errors import AnnotationError
from detector.io.annotations import table
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import NOT_BOXES, Entry, Listing, Shape
from detector.io.annotations.locating import folders_for
from detector.io.annotations.parsing import read_json, read_text
from detector.io.annotations.values import label_text, number, numbers
from detector.wording import first_few

_PROJECT = "_via_img_metadata"
_LABEL_NAMES = "label labels class classes category name names object type"  # best first
_COLUMNS = ("filename", "regionshapeattributes", "regionattributes")
_HEADER = re.compile(r".*region_shape_attributes", re.IGNORECASE)


class _Region(msgspec.Struct):
    shape_attributes: dict[str, str | float | list[float]]
    region_attributes: dict[str, Any] = {}


class _Image(msgspec.Struct):
    filename: str
    regions: list[_Region] | dict[str, _Region] = []  # the second is version 1's


class _Project(msgspec.Struct):
    images: dict[str, _Image] = msgspec.field(name=_PROJECT)


def _recognises(document: Document) -> bool:
    return _PROJECT in document.keys or {"filename", "regions"} <= set(document.first)


def _read(document: Document) -> Listing:
    if _PROJECT in document.keys:
        content = read_json(document.path, _Project, "a VIA project").images
    else:
        content = read_json(document.path, dict[str, _Image] | list[_Image], "VIA annotations")
    return _make_listing(_items(content), document.path)


def _read_table(document: Document) -> Listing:
    """Read the CSV export: a row for each region, with JSON in its cells."""
    path, images = document.path, []
    for separator in table.SEPARATORS:
        rows = table.rows_of(read_text(path), separator, path)
        headers = (table.normalise_headings(cells) for _, cells in rows)
        if header := next((each for each in headers if set(_COLUMNS) <= set(each)), None):
            break
    else:
        raise AnnotationError(f"{path} lacks one of VIA's columns. Export it again.")
    for where, cells in rows:
        name, *attributes = (dict(zip(header, cells, strict=False)).get(k, "") for k in _COLUMNS)
        try:
            geometry, labels = (msgspec.json.decode(cell or "{}") for cell in attributes)
            record = {"shape_attributes": geometry, "region_attributes": labels}
            region = msgspec.convert(record, _Region)
        except (msgspec.DecodeError, RecursionError) as error:
            raise AnnotationError(f"{where}: this is not a region of VIA: {error}.") from error
        images.append(_Image(name, [region] if geometry else []))
    return _make_listing(images, path)


def _items(content: Any) -> list[Any]:
    return list(content.values()) if isinstance(content, dict) else content


def _make_listing(images: Sequence[_Image], path: Path) -> Listing:
    key = _label_attribute([region for image in images for region in _items(image.regions)], path)
    folders, listing = folders_for(path), Listing([])
    for image in images:
        listing.entries.append(entry := Entry([image.filename.strip()], folders))
        for count, region in enumerate(_items(image.regions), start=1):
            where = f"{path}, {image.filename}, region {count}"
            label = _label(region.region_attributes.get(key)) if key else "object"
            if shape := _read_shape(region.shape_attributes, label, where):
                entry.shapes.append(shape)
            else:
                listing.notes.append((NOT_BOXES, where))
    return listing


def _label_attribute(regions: Sequence[_Region], path: Path) -> str | None:
    """Choose the attribute that holds the label, since users name their own."""
    used = {key: None for r in regions for key, value in r.region_attributes.items() if value}
    by_name = {key.strip().lower(): key for key in used}
    if named := next((by_name[name] for name in _LABEL_NAMES.split() if name in by_name), None):
        return named
    if len(used) > 1:
        raise AnnotationError(
            f"{path}: the label could be any of the attributes {first_few(used)}. "
            "Call one of them `label`."
        )
    return next(iter(used), None)


def _label(value: object) -> str:
    if isinstance(value, dict):  # of check boxes
        value = " ".join(name for name, is_checked in value.items() if is_checked)
    return label_text(value)


def _read_shape(geometry: dict[str, Any], label: str, where: str) -> Shape | None:
    kind = str(geometry.get("name")).strip().lower()
    if kind == "rect":
        return Shape.from_corner(numbers(geometry.get, "x y width height", where), label, where)
    if kind in ("circle", "ellipse"):
        values = numbers(geometry.get, "cx cy r r" if kind == "circle" else "cx cy rx ry", where)
        degrees = math.degrees(number(geometry.get("theta", 0), "theta", where))
        return Shape.from_ellipse(values, degrees, label, where)
    if kind == "point":
        return None
    if kind not in ("polygon", "polyline"):
        raise AnnotationError(f"{where}: {kind[:40]!r} is not one of VIA's shapes.")
    xs, ys = geometry.get("all_points_x"), geometry.get("all_points_y")
    if not (isinstance(xs, list) and isinstance(ys, list) and len(xs) == len(ys)):
        raise AnnotationError(f"{where}: all_points_x and all_points_y must be equally long lists.")
    points = [number(value, "a point", where) for xy in zip(xs, ys, strict=True) for value in xy]
    return Shape.from_polygon(points, label, where) if len(xs) > 2 else None


FORMAT = Format("VIA", (".json",), _recognises, _read)
AS_TABLE = Format("VIA", table.SUFFIXES, lambda file: file.begins_like(_HEADER), _read_table)
