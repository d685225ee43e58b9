"""Ultralytics' NDJSON: a line about the set, and then a line of YOLO rows for each image."""

import re

import msgspec

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Coordinates, Entry, Listing
from detector.io.annotations.locating import folders_for
from detector.io.annotations.values import label_text, number
from detector.io.annotations.yolo_rows import Row

_START = re.compile(r'.*"type"\s*:\s*"(dataset|image)"')


class _Dataset(msgspec.Struct, tag="dataset"):
    class_names: dict[int, str | int] = {}
    path: str = ""


class _Image(msgspec.Struct, tag="image"):
    file: str
    split: str = ""
    annotations: dict[str, list[list[float]]] | None = None


def _read(document: Document) -> Listing:
    names, folders, entries = {}, folders_for(document.path), []
    for where, line in document.lines:
        try:
            record = msgspec.json.decode(line, type=_Dataset | _Image)
        except (msgspec.DecodeError, RecursionError) as error:
            raise AnnotationError(f"{where} is not Ultralytics' NDJSON: {error}.") from error
        if isinstance(record, _Dataset):
            names = {key: label_text(name) for key, name in record.class_names.items()}
            folders.insert(0, document.path.parent / record.path / "images")
            continue
        name = f"{record.split}/{record.file}".lstrip("/")
        entries.append(
            entry := Entry([name], folders, coordinates=Coordinates.FRACTIONS, split=record.split)
        )
        # The same objects may be given in several ways.
        kinds = record.annotations or {}
        kind = next((key for key in ("obb", "segments", *kinds) if kinds.get(key)), "")
        for row in filter(None, kinds.get(kind, ())):
            index, *values = (number(value, "a coordinate", where) for value in row)
            label = names.get(int(index)) if names else str(int(index))
            entry.shapes.append(
                Row(where, 0, values[:4] if kind == "pose" else values).to_shape(label)
            )
    return Listing(entries, {name: key for key, name in names.items()})


FORMAT = Format("Ultralytics NDJSON", (".ndjson",), lambda file: file.begins_like(_START), _read)
