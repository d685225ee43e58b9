"""Fill the page's template. Jinja escapes every value, in the embedded JSON too.

The page is complete as it is written, at the evaluation's thresholds. Its script moves them.
"""

import os
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from detector import wording
from detector.evaluation.changes import Changes, Scored, find_changes
from detector.evaluation.confusion import choose_shown_labels
from detector.evaluation.sets import EvaluationSet
from detector.evaluation.tally import Tally
from detector.evaluation.whole_images import MatchedImages
from detector.io.destinations import SIGNATURE
from detector.reporting.headlines import format_headlines
from detector.reporting.report.box_galleries import box_galleries
from detector.reporting.report.cards import Card
from detector.reporting.report.causes import CROP_ADVICE, FALSE_POSITIVE_ADVICE, MISS_ADVICE
from detector.reporting.report.charts import make_charts
from detector.reporting.report.folder_galleries import folder_galleries
from detector.reporting.report.script_data import describe_labels, quote
from detector.runtime.files import write_atomically

_CARDS_AT_ONCE = 48
_MOST_CHANGES = 400  # objects gained, and objects lost
_MOST_SKIPPED = 50


def write_report(
    path: str | os.PathLike[str],
    scored: Scored,
    other: Scored | None,
    file: str | None,
    other_file: str | None,
    source: EvaluationSet,
) -> None:
    """Write the page for `scored`, beside `other`. The files are theirs, unless in memory."""
    metrics, (thresholds, tallies) = scored.metrics(), _split_by_label(scored)
    compared = [metrics] if other is None else [metrics, other.metrics()]
    changes = Changes([], []) if other is None else find_changes(scored, other)
    wanted = {each for objects in changes for each in objects[:_MOST_CHANGES]}
    charts = make_charts(scored.tally, None if other is None else other.tally)
    data: dict[str, Any] = {
        "units": scored.tally.images or scored.tally.windows,
        "labels": describe_labels(scored, tallies, thresholds),
        "command": f"detector threshold {quote(file or 'MODEL')}",
        "axes": [[[a.metric, a.powers] for a in (chart.x, chart.y)] for chart in charts],
        "cardsAtOnce": _CARDS_AT_ONCE,
    }
    if isinstance(scored, MatchedImages):
        model = scored.search.model if scored.search else None
        galleries = box_galleries(scored, wanted)
        data["hasEveryLabel"] = not model or len(thresholds) == len(model.labels)
        data["confused"] = scored.confused_objects()
        data["inMatrix"] = choose_shown_labels(metrics["confusion_matrix"])
    else:
        model, galleries = scored.model, folder_galleries(scored, wanted)
        data |= {"hasEveryLabel": True, "confused": [], "inMatrix": []}
    page = _template().render(
        on_boxes=isinstance(scored, MatchedImages),
        model=model,
        file=file,
        other_file=other_file,
        source=source,
        today=date.today().isoformat(),
        metrics=metrics,
        other=None if other is None else compared[1],
        headlines=list(map(format_headlines, compared)),
        labels=list(thresholds),
        label_numbers={label: number for number, label in enumerate(thresholds)},
        thresholds=thresholds,
        curves=_list_curves(scored, list(thresholds)),
        other_curves={} if other is None else _list_curves(other, list(thresholds)),
        counts=np.array([[metrics.detected], [metrics.false_alarms]]),
        charts=charts,
        galleries=galleries,
        changes=changes,
        gained=galleries.find_cards(changes.gained[:_MOST_CHANGES]),
        lost=galleries.find_cards(changes.lost[:_MOST_CHANGES]),
        photograph_numbers={each: number for number, each in enumerate(galleries.photographs)},
        folder=_shared_folder(galleries.false_positives + galleries.misses),
        miss_advice=MISS_ADVICE if isinstance(scored, MatchedImages) else CROP_ADVICE,
        false_positive_advice=FALSE_POSITIVE_ADVICE,
        signature=SIGNATURE,
        most_skipped=_MOST_SKIPPED,
        data=data,
    )
    with write_atomically(path) as stream:
        stream.write(page.encode())


def _split_by_label(scored: Scored) -> tuple[dict[str, float], dict[str, Tally]]:
    """Return each label's threshold and tally. Folders do not tell labels apart."""
    if isinstance(scored, MatchedImages):
        return scored.evaluator.thresholds, scored.tallies
    label = scored.model.labels[0]
    return {label: scored.model.threshold}, {label: scored.tally}


def _list_curves(scored: Scored, labels: list[str]) -> dict[str, Tally]:
    """Return the tallies by the value of the label menu: "" for all, or else a label's number."""
    tallies = _split_by_label(scored)[1] if len(labels) > 1 else {}
    return {"": scored.tally} | {str(n): tallies[k] for n, k in enumerate(labels) if k in tallies}


def _template() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    words = "brief", "counted", "decimal", "percent", "printable", "score_text", "signed", "span"
    environment.filters |= {name: getattr(wording, name) for name in words} | {"points": _points}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("page.html")


def _points(values: np.ndarray, digits: int = 1) -> str:
    return " ".join(f"{value:.{digits}f}" for value in np.ravel(values))


def _shared_folder(cards: list[Card]) -> str:
    """Return the start of every name, which the cards need not repeat."""
    with suppress(ValueError):  # there are no names, or only some are absolute
        return os.path.commonpath([Path(card.sample.name).parent for card in cards]) + os.sep
    return ""
