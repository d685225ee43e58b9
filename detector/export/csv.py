"""A row for each box. A column past `image,label,x1,y1,x2,y2` appears only if the set needs it."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from detector.datasets.detections import CORNERS, TURNED
from detector.datasets.sample import Sample
from detector.export.files import Splits, list_objects, list_samples, relative_images, save
from detector.geometry.boxes import centres, sizes
from detector.io.annotations.archives import is_temporary
from detector.wording import guarded


def write(splits: Splits, path: Path) -> None:
    samples, columns = list_samples(splits), ["image", "label", *CORNERS]
    columns += TURNED if any(each.rotated is not None for each in samples) else ()
    columns += ["ignore"] * any(len(each.ignored) for each in samples)
    columns += ["split"] * (len(splits) > 1)
    writer = csv.DictWriter(text := io.StringIO(), columns, extrasaction="ignore")
    writer.writeheader()
    is_unpacked = any(is_temporary(Path(each.name)) for each in samples)
    with relative_images(splits, path, copy=is_unpacked) as images:
        for split, sample, name in images:
            shared = {"image": guarded(name, is_path=True), "split": guarded(split)}
            writer.writerows(row | shared for row in list(_rows(sample)) or [{}])
        save(path, text.getvalue().encode(errors="replace"))


def _rows(sample: Sample) -> Iterator[dict[str, Any]]:
    for label, box, rotated, is_ignored in list_objects(sample, [""]):
        values = *box, *centres(rotated), *sizes(rotated), rotated[4]
        cells = (f"{round(value, 4):.12g}" for value in values)
        numbers = dict(zip((*CORNERS, *TURNED), cells, strict=True))
        yield numbers | {"label": guarded(label), "ignore": int(is_ignored)}
