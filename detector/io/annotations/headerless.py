"""CSV without a header, such as Keras-RetinaNet's. The cells must fit just one known order."""

import logging
from contextlib import suppress
from itertools import dropwhile, islice
from pathlib import Path

from detector.errors import AnnotationError
from detector.io.annotations import table
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Listing
from detector.io.annotations.locating import is_image_name
from detector.io.annotations.parsing import read_text
from detector.io.annotations.values import is_number, number

log = logging.getLogger(__name__)

_ORDERS = (
    "image,x1,y1,x2,y2,label",  # Keras-RetinaNet
    "image,label,x1,y1,x2,y2",
    "image,x1,y1,x2,y2",
    "image,width,height,label,x1,y1,x2,y2",  # TensorFlow
    "label,x,y,w,h,image,width,height",  # makesense.ai
)
_FIX = "Begin it with a row that names its columns, such as: image,label,x1,y1,x2,y2"


def _find_separator(text: str, path: Path) -> str | None:
    """Find the separator that gives an early row an image and a box, with no header above it."""
    for separator in table.SEPARATORS:
        for _, cells in islice(table.rows_of(text, separator, path), table.MAX_TITLE_ROWS):
            if len(cells) > 4 and any(map(is_image_name, cells)):
                return separator
            if sum(map(bool, cells)) > 4:
                return None
    return None


def _recognises(document: Document) -> bool:
    with suppress(AnnotationError):
        return bool(_find_separator(read_text(document.path), document.path))
    return False


def _read(document: Document) -> Listing:
    path, text = document.path, read_text(document.path)
    separator = _find_separator(text, path) or ","
    every = table.rows_of(text, separator, path)
    rows = list(dropwhile(lambda row: not any(map(is_image_name, row[1])), every))
    misfits = {o: [w for w, cells in rows if not _fits(o.split(","), cells)] for o in _ORDERS}
    fitting = [order for order in _ORDERS if not misfits[order]]
    if not any(is_number(cell) for _, cells in rows for cell in cells):
        fitting = fitting[:1]  # only images without objects
    if len(fitting) > 1:
        raise AnnotationError(f"{path} has no header, and could be {' or '.join(fitting)}. {_FIX}")
    if not fitting:
        order = min(_ORDERS, key=lambda order: len(misfits[order]))
        raise AnnotationError(
            f"{misfits[order][0]}: there is no header, and this row is not {order}. {_FIX}"
        )
    log.warning("%s has no header, so its columns are taken as %s.", path, fitting[0])
    return table.read_rows(path, separator, fitting[0].split(","), iter(rows))


def _fits(order: list[str], cells: list[str]) -> bool:
    row = dict(zip(order, cells, strict=False))
    if any(cells[len(order) :]) or not is_image_name(row.pop("image", "")):
        return False
    if not any(row.values()):
        return True
    values = [row.get(key, "") for key in order if key not in ("image", "label")]
    if not (all(map(is_number, values)) and row.get("label", "object")):
        return False
    # A width and a height in the place of the second corner would soon break this.
    pairs = [(row[f"{axis}1"], row[f"{axis}2"]) for axis in "xy" if "x2" in row]
    return all(number(a, "", "", ".") <= number(b, "", "", ".") for a, b in pairs)


FORMAT = Format("CSV without a header", table.SUFFIXES, _recognises, _read)
