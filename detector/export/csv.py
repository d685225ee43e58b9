"""A row for each box. A column past `image,label,x1,y1,x2,y2` appears only if the set needs it."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from detector.datasets.detections import CORNERS, TURNED
from detector.datasets.sample import Sample
from detector.export.files import Splits, images_from, objects_of, samples_of, save
from detector.geometry.boxes import centres, sizes
from detector.wording import guarded


def write(splits: Splits, path: Path) -> None:
    samples, columns = samples_of(splits), ["image", "label", *CORNERS]
    columns += TURNED if any(each.turned is not None for each in samples) else ()
    columns += ["ignore"] * any(len(each.ignored) for each in samples)
    columns += ["split"] * (len(splits) > 1)
    writer = csv.DictWriter(text := io.StringIO(), columns, extrasaction="ignore")
    writer.writeheader()
    for split, sample, name in images_from(splits, path):
        for row in list(_rows(sample)) or [{}]:
            writer.writerow(row | {"image": guarded(name, is_path=True), "split": guarded(split)})
    save(path, text.getvalue().encode(errors="replace"))


def _rows(sample: Sample) -> Iterator[dict[str, Any]]:
    for label, box, turned, is_ignored in objects_of(sample):
        values = *box, *centres(turned), *sizes(turned), turned[4]
        cells = (f"{round(value, 4):.12g}" for value in values)
        numbers = dict(zip((*CORNERS, *TURNED), cells, strict=True))
        yield numbers | {"label": guarded(label or ""), "ignore": int(is_ignored)}
