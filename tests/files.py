"""Small generated files."""

import json

import numpy as np
from PIL import ExifTags, Image

WIDTH, HEIGHT = 80, 60


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def exif(orientation):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    return tags


def save_image(path, size=(WIDTH, HEIGHT), seed=0, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(noise(size[1], size[0], 3, seed=seed)).save(path, **options)
    return path


def save_text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    path.write_bytes(text.encode())
    return path


def cut_off(path, share=0.6):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path


def voc_xml(*objects, name="a.jpg", size=(WIDTH, HEIGHT)):
    """Each object is a label, four corners and any further tags."""
    items = "".join(
        f"<object><name>{label}</name>{''.join(more)}<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for label, x1, y1, x2, y2, *more in objects
    )
    stated = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>" if size else ""
    return f"<annotation>\n<filename>{name}</filename>{stated}\n{items}</annotation>\n"


def objects(sample):
    return _rows(sample.labels, sample.boxes)


def regions(sample):
    return _rows(sample.ignored_labels, sample.ignored)


def by_file(dataset):
    return {sample.image.name: objects(sample) for sample in dataset.samples}


def _rows(labels, boxes):
    return [(label, *box) for label, box in zip(labels, boxes.round(4).tolist(), strict=True)]
