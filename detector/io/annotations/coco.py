"""COCO JSON: lists of images, categories and annotations, joined by ids."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import msgspec

from detector.errors import AnnotationError
from detector.io.annotations.document import Format
from detector.io.annotations.entries import Coordinates, Entry, Listing, Shape
from detector.io.annotations.locating import folders_for
from detector.io.annotations.masks import box_of_mask
from detector.io.annotations.parsing import read_json
from detector.io.annotations.values import MAX_COORDINATE, flag, label_text, number, stated_size
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

MARKS_DESCRIPTION = "Marks of detector teach"

Id: TypeAlias = int | str
_Coordinate = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
_EVERYWHERE = (-1e5, -1e5, 1e6, 1e6)  # also what hangs over the image's edges
_CVAT_MASKS = ("CVAT marks every mask as a crowd; they are taken as objects", "mask")


class _Mask(msgspec.Struct):
    counts: list[Annotated[int, msgspec.Meta(ge=0, le=2**62)]] | str
    size: tuple[Annotated[int, msgspec.Meta(ge=1, le=int(MAX_COORDINATE))], int]  # height first


class _Image(msgspec.Struct):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None
    # Our own, which other tools pass over:
    partial: bool = False
    split: Any = None
    rejected: list[tuple[_Coordinate, _Coordinate, _Coordinate, _Coordinate]] = []
    unchecked: list[str] = []  # labels whose objects may be unmarked
    file_sha256: str = ""


class _Category(msgspec.Struct):
    id: Id
    name: str | int


class Annotation(msgspec.Struct):
    image_id: Id
    category_id: Id | None = None
    bbox: list[float] | None = None
    segmentation: msgspec.Raw = msgspec.Raw(b"[]")  # polygons, or a mask
    iscrowd: bool | int | str | None = None
    ignore: bool | int | str | None = None
    attributes: Any = None  # CVAT's hold the rotation
    score: Any = None  # of a detection


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[Annotation] = []  # an image_info file has none
    categories: list[_Category] | None = None
    info: Any = None


def read_file(path: Path) -> Listing:
    content: _File = read_json(path, _File, "COCO annotations")
    names = _category_names(content, path)
    notes = []
    shapes = defaultdict(list)  # by image id as text, since scripts mix 7 and "7"
    for index, item in enumerate(content.annotations):
        where = f"{path}, annotations[{index}]"
        if "occluded" in _attributes(item) and item.iscrowd == 1 and _has_mask(item):
            item.iscrowd = flag(item.attributes.get("is_crowd"), "is_crowd", where)
            notes.append((_CVAT_MASKS, where))
        shape = read_shape(item, names.get(str(item.category_id)), where)
        if isinstance(item.score, int | float):
            shape = shape._replace(score=item.score)
        shapes[str(item.image_id)].append(shape)

    files = defaultdict(set)
    for image in content.images:
        files[str(image.id)].add(image.file_name)
    if orphans := [shape.where for key in shapes if key not in files for shape in shapes[key]]:
        boxes = counted(len(orphans), "box")
        log.warning("Left out for an unlisted image_id (%s): %s", boxes, first_few(orphans, "; "))

    folders = folders_for(path)
    entries = []
    for (key, name), image in {(str(i.id), i.file_name): i for i in content.images}.items():
        where, own = f"{path}, image {key}", list(shapes[key])
        own += [
            Shape.from_corner(b, None, where)._replace(is_rejected=True) for b in image.rejected
        ]
        own += [Shape(_EVERYWHERE, label_text(n), where, ignored=True) for n in image.unchecked]
        size = stated_size(image.width, image.height, where)
        entry = Entry([name.strip()], folders, own, size, image_id=image.id)
        entry.is_partial, entry.split = image.partial, label_text(image.split)
        entry.sha256 = image.file_sha256
        if len(files[key]) > 1:
            entry.fault = f"{name} shares the id {key} with another image in {path}. Renumber it."
        entries.append(entry)
    if isinstance(content.info, dict) and content.info.get("contributor") == "Label Studio":
        entries = list(_correct_label_studio(entries))
    ids = {name: int(key) for key, name in names.items() if key.isdecimal() and len(key) < 20}
    return Listing(entries, ids, notes=notes)


def is_marks_file(path: Path) -> bool:
    """Tell by its first bytes whether `detector teach` wrote a file."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as stream:
        return f'"{MARKS_DESCRIPTION}"'.encode() in stream.read(200)
    return False


def _correct_label_studio(entries: list[Entry]) -> Iterator[Entry]:
    """Undo what Label Studio's converter does.

    It lists an image again for each older annotation. It states the size before EXIF rotation, and
    scales polygons by that size, but rectangles by the upright one.
    """
    for entry in reversed({each.names[0]: each for each in reversed(entries)}.values()):
        size = entry.stated_size
        rectangles = [shape for shape in entry.shapes if shape.outline is None or not size]
        if polygons := [
            Shape.from_polygon((shape.outline / size).ravel().tolist(), *shape[1:4])
            for shape in entry.shapes
            if shape.outline is not None and size
        ]:
            yield replace(entry, shapes=polygons, coordinates=Coordinates.FRACTIONS)
        yield replace(entry, shapes=rectangles, coordinates=Coordinates.UPRIGHT_PIXELS)


def _category_names(content: _File, path: Path) -> dict[str, str]:
    if not content.categories:
        ids = (item.category_id for item in content.annotations)
        return {str(key): "object" if key is None else str(key) for key in ids}
    names: dict[str, str] = {}
    for category in content.categories:
        name = label_text(category.name)
        if (earlier := names.setdefault(str(category.id), name)) != name:
            raise AnnotationError(
                f"{path}: the categories {earlier!r} and {name!r} share the id {category.id}. "
                "Give each its own."
            )
    return names


def _attributes(item: Annotation) -> dict[str, Any]:
    return item.attributes if isinstance(item.attributes, dict) else {}


def _has_mask(item: Annotation) -> bool:
    return memoryview(item.segmentation)[:1] == b"{"


def _mask_corners(item: Annotation, where: str) -> list[float]:
    if not _has_mask(item):
        raise AnnotationError(f"{where} has neither a bbox, a polygon nor a mask.")
    try:
        mask = msgspec.json.decode(item.segmentation, type=_Mask, strict=False)
        corners = box_of_mask(mask.counts, mask.size[0])
    except ValueError as error:
        raise AnnotationError(f"{where}: its mask cannot be read: {error}.") from error
    return [number(value, "a corner of its mask", where) for value in corners]


def read_shape(item: Annotation, label: str | None, where: str) -> Shape:
    ignored = flag(item.iscrowd, "iscrowd", where) or flag(item.ignore, "ignore", where)
    try:
        polygons = msgspec.json.decode(item.segmentation, type=list[list[_Coordinate]])
    except msgspec.DecodeError:
        polygons = []
    points = [value for polygon in polygons for value in polygon]
    is_polygon = points and len(points) % 2 == 0
    polygon = Shape.from_polygon(points, label, where, ignored) if is_polygon else None
    if not item.bbox:
        return polygon or Shape(_mask_corners(item, where), label, where, ignored)
    if len(item.bbox) != 4:
        raise AnnotationError(f"{where}: bbox must be [x, y, width, height].")
    x, y, width, height = (number(value, "bbox", where) for value in item.bbox)
    shape = Shape((x, y, x + width, y + height), label, where, ignored)
    # A polygon that is not the box's own, such as one of two points, says nothing of its angle.
    if polygon and len(points) > 4:
        is_close = math.dist(polygon.corners, shape.corners) < 2 + width / 10 + height / 10
        is_around = len(points) == 8 and polygon.tighten(shape.corners) is not polygon
        if is_close or is_around:
            shape = shape._replace(outline=polygon.outline)
    return shape.rotate(_attributes(item).get("rotation"))


FORMAT = Format("COCO", (".json",), lambda f: "images" in f.keys, lambda f: read_file(f.path))
