import sys
from pathlib import Path

from PIL import Image

PROGRAM = [sys.executable, "-m", "detector"]


def save(pixels, name, **options):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def by_image(records):
    """The rows of `detect --format json` for each image, without its name."""
    found = {}
    for record in records:
        row = dict(record)
        found.setdefault(row.pop("image"), []).append(row)
    return found


def corners(record):
    return [record[key] for key in ("x1", "y1", "x2", "y2")]


def contents(folder):
    paths = filter(Path.is_file, Path(folder).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
