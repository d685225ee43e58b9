"""Detections that some tool saved: COCO results, YOLO files with scores, CSV, or flat JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from detector.errors import AnnotationError
from detector.io.annotations import coco, table
from detector.io.annotations.document import Document
from detector.io.annotations.entries import Coordinates, Entry, Listing, Shape
from detector.io.annotations.parsing import read_json, read_lines
from detector.io.annotations.values import label_text, number
from detector.io.annotations.yolo_classes import CLASS_LISTS, Classes
from detector.io.annotations.yolo_rows import pop_scores, read_rows
from detector.io.folders import files_under

SUFFIXES = (".json", ".jsonl", ".ndjson", ".txt", *table.SUFFIXES)
COCO_RESULTS, YOLO = "COCO results", "YOLO"  # the formats whose labels are class numbers

_UPRIGHT, _ROTATED = ("x1", "y1", "x2", "y2"), ("cx", "cy", "width", "height")

Record = tuple[str, msgspec.Raw]  # its place for messages, and its JSON


class _Result(coco.Annotation, kw_only=True):
    category_id: coco.Id
    file_name: str = ""
    poly: list[float] | None = None  # Ultralytics' rotated box
    # Our own rotated box:
    cx: float | None = None
    cy: float | None = None
    width: float | None = None
    height: float | None = None
    angle: float | None = None


def read_predictions(path: Path) -> Listing:
    """Read a file or a folder of detections. Every shape in the result has a score."""
    if not path.exists():
        raise AnnotationError(f"There is no file or folder {path}. Check the path.")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".txt":
        listing = _read_yolo(path)
    elif suffix in table.SUFFIXES:
        listing = table.read_file(path, with_scores=True)
    elif suffix == ".json":
        listing = _read_json(path)
    elif suffix in SUFFIXES:
        listing = _read_records(path, [(at, msgspec.Raw(line)) for at, line in read_lines(path)])
    else:
        raise AnnotationError(
            f"{path} is not a known kind of predictions. Give COCO results, a folder of YOLO "
            "files with scores, or the CSV or JSON of `detector detect`."
        )
    for entry in listing.entries:
        for shape in entry.shapes:
            _check_shape(shape)
    return listing


def _check_shape(shape: Shape) -> None:
    x1, y1, x2, y2 = shape.corners
    if shape.score is None:
        raise AnnotationError(f"{shape.where} has no score. Give each detection one, from 0 to 1.")
    if not 0 <= shape.score <= 1:
        raise AnnotationError(
            f"{shape.where}: the score is {shape.score:g}. Scale the scores to lie from 0 to 1."
        )
    if not shape.label:
        raise AnnotationError(f"{shape.where} has no label. Give each detection one.")
    if shape.fault:
        raise AnnotationError(f"{shape.where}: the angle is not a number.")
    if x2 < x1 or y2 < y1:
        raise AnnotationError(
            f"{shape.where}: the box has a negative width or height. Check the order of its values."
        )


def _read_yolo(path: Path) -> Listing:
    """Read a label file for each image. An image without detections needs none."""
    folder = path if path.is_dir() else path.parent
    files = files_under(path, {".txt"}) if path.is_dir() else [path]
    rows = {file: read_rows(file) for file in files if file.name.lower() not in CLASS_LISTS}
    if not rows:
        raise AnnotationError(
            f"There are no YOLO files in {path}. If the predictions are in one file, give that."
        )
    classes = Classes.near(next(iter(rows)).parent)
    scores = iter(pop_scores([row for own in rows.values() for row in own], classes.has_keypoints))
    entries = []
    for file, own in rows.items():
        shapes = [row.to_shape(str(row.class_number))._replace(score=next(scores)) for row in own]
        name = file.relative_to(folder).with_suffix("").as_posix()
        entries.append(Entry([name], [], shapes, coordinates=Coordinates.FRACTIONS))
    return Listing(entries, classes.ids(), name=YOLO)


def _read_json(path: Path) -> Listing:
    if coco.FORMAT.recognises(Document(path, path.parent)):  # annotations that have scores
        return coco.read_file(path)
    records = read_json(path, list[msgspec.Raw], "a list of detections")
    return _read_records(path, [(f"{path}, record {n}", raw) for n, raw in enumerate(records, 1)])


def _read_records(path: Path, records: Sequence[Record]) -> Listing:
    if not records:
        return Listing([])
    if _decode(records[0], dict[str, Any]).keys() & {"bbox", "category_id"}:
        return _read_results(path, records)
    # Flat records are the rows of a table.
    values = [(record[0], _decode(record, dict[str, Any])) for record in records]
    keys = list({key: None for _, each in values for key in each})
    if not (columns := table.find_columns(table.normalise_headings(keys), records[0][0])):
        raise AnnotationError(
            f"{records[0][0]} is not a detection. Give it image, label, score, x1, y1, x2 and y2; "
            "or image_id, category_id, score and bbox."
        )
    keys = [key for n, key in enumerate(keys) if n in columns.values() or key in _UPRIGHT]
    rows = (
        (where, ["" if each.get(key) is None else str(each[key]) for key in keys])
        for where, each in values
    )
    return table.read_rows(path, ",", table.normalise_headings(keys), rows, with_scores=True)


def _read_results(path: Path, records: Sequence[Record]) -> Listing:
    entries: dict[tuple[str, str], Entry] = {}
    for record in records:
        result: _Result = _decode(record, _Result)
        if (key := (str(result.image_id), result.file_name)) not in entries:
            entries[key] = Entry([result.file_name.strip()], [], image_id=result.image_id)
        entries[key].shapes.append(_read_result(result, record[0]))
    return Listing(list(entries.values()), Classes.near(path.parent).ids(), name=COCO_RESULTS)


def _read_result(result: _Result, where: str) -> Shape:
    label = label_text(result.category_id)
    if result.poly is not None:
        if len(result.poly) != 8:
            raise AnnotationError(f"{where}: poly must be the x and y of four corners.")
        points = [number(value, "poly", where) for value in result.poly]
        shape = Shape.from_polygon(points, label, where)
    else:
        shape = coco.read_shape(result, label, where)
    if result.angle is not None:
        box = [number(getattr(result, key), key, where) for key in _ROTATED]
        rotated = Shape.from_centre(box, label, where).rotate(result.angle)
        shape = shape._replace(outline=rotated.outline)
    score = None if result.score is None else number(result.score, "score", where)
    return shape._replace(score=score)


def _decode(record: Record, shape: Any) -> Any:
    where, text = record
    try:
        return msgspec.json.decode(text, type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise AnnotationError(f"{where} is not a detection: {error}.") from error
