"""Fill the page's template. Jinja escapes every value, in the embedded JSON too."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from detector.data.wording import counted, decimal, percent, printable, span
from detector.evaluation.figures import Figures
from detector.evaluation.folders import ScoredFolders
from detector.evaluation.tally import Tally
from detector.evaluation.whole_images import JudgedImages
from detector.reporting.report.galleries import box_galleries, folder_galleries
from detector.runtime.files import replacing

_STEPS = 1000  # of the threshold control
_MOST_ROWS = 50  # of confusions, and of skipped images


def write_report(scored: ScoredFolders | JudgedImages, path: str | os.PathLike[str]) -> None:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    figures = scored.figures()
    if isinstance(scored, JudgedImages):
        thresholds, tallies = scored.evaluator.thresholds, scored.tallies
        galleries = box_galleries(scored)
    else:
        thresholds, tallies = dict.fromkeys(scored.model.labels, figures.threshold), {}
        galleries = folder_galleries(scored)
    tally, curve = scored.tally, scored.tally.thinned()
    data = {
        "threshold": figures.threshold,
        "steps": _STEPS,
        "images": tally.images,
        "windows": tally.windows,
        "curve": {"hits": curve.hits.tolist(), "alarms": curve.alarms.tolist()},
        "all": _counts(tally, figures),
        "labels": [_counts(each, figures["labels"][label]) for label, each in tallies.items()],
    }
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (counted, decimal, percent, printable)
    environment.filters |= {each.__name__: each for each in filters}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.get_template("page.html").render(
        on_boxes=isinstance(scored, JudgedImages),
        figures=figures,
        labels=list(thresholds),
        thresholds=thresholds,
        threshold=span(thresholds.values()),
        galleries=galleries,
        folder=_shared_folder([card.name for card in galleries.alarms + galleries.misses]),
        causes=Counter(card.cause for card in galleries.misses).most_common(),
        confusions=_confusions(getattr(figures, "confusions", {})),
        most_rows=_MOST_ROWS,
        data=data,
    )
    with replacing(path) as stream:
        stream.write(page.encode())


def _counts(tally: Tally, stored: Figures) -> dict[str, Any]:
    """At each step of the control, then at the model's thresholds. All are exact."""
    rows = tally.rows_at(np.arange(_STEPS + 1) / _STEPS)
    return {
        "objects": tally.objects,
        "hits": [*tally.hits[rows].tolist(), stored["detected"]],
        "alarms": [*tally.alarms[rows].tolist(), stored["false_alarms"]],
    }


def _shared_folder(names: list[str]) -> str:
    """The start of every name, which the cards need not repeat."""
    with suppress(ValueError):  # there are no names, or only some are absolute
        return os.path.commonpath([Path(name).parent for name in names]) + os.sep
    return ""


def _confusions(table: dict[str, dict[str, int]]) -> list[tuple[str, str, int]]:
    rows = [(true, *cell) for true, row in table.items() for cell in row.items()]
    return sorted(rows, key=lambda row: -row[2])[:_MOST_ROWS]
