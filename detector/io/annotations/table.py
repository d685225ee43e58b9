"""CSV: a row for each box, with columns recognised by name."""

import csv
import io
import logging
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Entry, Listing, Shape
from detector.io.annotations.locating import folders_for
from detector.io.annotations.parsing import read_text
from detector.io.annotations.values import decimal_mark, flag, label_text, number, stated_size

log = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv")
SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50

# The headings of each column, best first, in lower case and without punctuation.
_HEADINGS = {
    "image": "filename imagepath filepath imagefile imagename image file path img imageid name",
    "label": "label labelname classname class categoryname category classid categoryid name",
    "x1": "x1 xmin minx left bboxx bboxleft x",
    "y1": "y1 ymin miny top bboxy bboxtop y",
    "x2": "x2 xmax maxx right",
    "y2": "y2 ymax maxy bottom",
    "centre_x": "cx xc xcenter xcentre centerx centrex",
    "centre_y": "cy yc ycenter ycentre centery centrey",
    "box_width": "bboxwidth boxwidth bboxw w width",
    "box_height": "bboxheight boxheight bboxh h height",
    "image_width": "imagewidth imgwidth width",
    "image_height": "imageheight imgheight height",
    "angle": "angle angledeg angledegrees rotation rotationdeg rotationdegrees",
    "radians": "anglerad angleradians rotationrad rotationradians",
    "ignored": "ignore difficult iscrowd isgroupof",
    "split": "split subset set",
    "score": "score confidence conf probability",
}
_CORNERS = ("x1", "y1", "x2", "y2")
_LAYOUTS: dict[tuple[str, ...], Callable[..., Shape]] = {
    _CORNERS: Shape,
    ("centre_x", "centre_y", "box_width", "box_height"): Shape.from_centre,
    ("x1", "y1", "box_width", "box_height"): Shape.from_corner,
}
_OPTIONAL = ("label", "image_width", "image_height", "ignored", "split", "score")
_ANGLES = ("angle", "radians")

Row = tuple[str, list[str]]  # its place for messages, and its cells


def _recognises(document: Document) -> bool:
    with suppress(AnnotationError):
        return bool(_find_header(document.path))
    return False


def read_file(path: Path, with_scores: bool = False) -> Listing:
    if not (found := _find_header(path)):
        raise AnnotationError(
            f"{path} has no header that names an image and a box. "
            f"Begin it with a row such as: image,label,{'score,' * with_scores}x1,y1,x2,y2"
        )
    return read_rows(path, *found, with_scores)


def read_rows(
    path: Path, separator: str, header: list[str], rows: Iterator[Row], with_scores: bool = False
) -> Listing:
    columns = find_columns(header, str(path))
    layout = next(layout for layout in _LAYOUTS if set(layout) <= set(columns))
    if "centre_x" in layout and set(_CORNERS) <= set(header):
        columns |= {f"upright {key}": header.index(key) for key in _CORNERS}
    if "label" not in columns and len(list(filter(None, header))) > len(columns):
        log.warning("%s has no column called label or class, so every box is an 'object'.", path)
    if "x2" not in layout and "x1" in layout and set(_ANGLES) & set(columns):
        log.warning(
            "%s: x and y are taken as the top left corner before the box is turned about its "
            "centre. If they are the centre, call the columns cx and cy.",
            path,
        )
    records = list(_records(rows, header, columns))
    # Spreadsheets that separate with commas write decimal points; the others may write either.
    decimal = decimal_mark(row.get(key, "") for _, row in records for key in (*layout, "score"))
    decimal = decimal or ("" if separator == "," else "?")
    folders = folders_for(path)
    entries: dict[tuple[object, ...], Entry] = {}
    for where, row in records:
        size = stated_size(row.get("image_width"), row.get("image_height"), where, decimal)
        entry = Entry([row["image"]], folders, [], size, split=row.get("split", "").lower())
        entry = entries.setdefault((row["image"], size, entry.split), entry)
        # A row with neither a box nor a score lists an image without objects.
        if any(row[key] for key in layout) or (with_scores and row.get("score")):
            values = [number(row[key], header[columns[key]], where, decimal) for key in layout]
            ignored = flag(row.get("ignored"), "the flag to ignore it", where)
            label = label_text(row.get("label", "object"))
            shape = _LAYOUTS[layout](values, label, where)._replace(ignored=ignored)
            shape = shape.rotate(row.get("angle"), 1, decimal)
            shape = shape.rotate(row.get("radians"), math.degrees(1), decimal)
            if all(upright := [row.get(f"upright {key}") for key in _CORNERS]):
                shape = shape.tighten([number(n, "a corner", where, decimal) for n in upright])
            if with_scores and row.get("score"):
                shape = shape._replace(score=number(row["score"], "score", where, decimal))
            entry.shapes.append(shape)
    return Listing(list(entries.values()))


def _records(
    rows: Iterator[Row], header: list[str], columns: dict[str, int]
) -> Iterator[tuple[str, dict[str, str]]]:
    for where, cells in rows:
        if any(cells[len(header) :]):
            raise AnnotationError(
                f"{where} has more cells than the header. Quote any that holds the separator."
            )
        row = {key: cells[index] if index < len(cells) else "" for key, index in columns.items()}
        if row["image"] and normalise_headings([row["image"]]) != [header[columns["image"]]]:
            # An apostrophe keeps a spreadsheet from taking a name for a formula.
            yield where, {key: re.sub(r"^'(?=[-+=@])", "", cell) for key, cell in row.items()}
        elif any(cell[:1].isdigit() for cell in row.values()):  # else units, or a second header
            raise AnnotationError(f"{where}: the image's name is missing.")


def _find_header(path: Path) -> tuple[str, list[str], Iterator[Row]] | None:
    """Find the separator under which an early row names an image and a box, and that row."""
    text = read_text(path)
    for separator in SEPARATORS:
        rows = rows_of(text, separator, path)
        for where, cells in islice(rows, MAX_TITLE_ROWS):
            if find_columns(normalise_headings(cells), where):
                return separator, normalise_headings(cells), rows
    return None


def rows_of(text: str, separator: str, path: Path) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield f"{path}, line {reader.line_num}", cells
    except csv.Error as error:
        raise AnnotationError(f"{path}, line {reader.line_num}: {error}.") from error


def normalise_headings(cells: list[str]) -> list[str]:
    """Drop letter case, punctuation and a unit in brackets from headings."""
    return [re.sub(r"[(\[](px|pixels?)[)\]]|[\W_]", "", cell.lower()) for cell in cells]


def find_columns(header: list[str], where: str) -> dict[str, int]:
    """Return the index of each known column, if this row is a header."""
    angle = next((key for key in _ANGLES if set(_HEADINGS[key].split()) & set(header)), None)
    # Beside a centre and an angle, corners are those of the upright box around the rotated one.
    for layout in sorted(_LAYOUTS, key=lambda layout: bool(angle) and "centre_x" not in layout):
        columns: dict[str, int] = {}
        # Each heading serves once, so `width` is the image's only if the box does not need it.
        for key in ("image", *layout, *_OPTIONAL, angle or "angle"):
            taken = [header[index] for index in columns.values()]
            for heading in _HEADINGS[key].split():
                if heading in header and heading not in taken:
                    columns[key] = header.index(heading)
                    break
        if {"image", *layout} <= set(columns):
            if twice := [header[i] for i in columns.values() if header.count(header[i]) > 1]:
                raise AnnotationError(f"{where}: two columns are called {twice[0]}. Rename one.")
            return columns
    return {}


FORMAT = Format("CSV", SUFFIXES, _recognises, lambda file: read_file(file.path))
