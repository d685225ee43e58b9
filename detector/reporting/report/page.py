"""Fill the page's template. Jinja escapes every value, in the embedded JSON too.

The page is complete as it is written, at the evaluation's thresholds. Its script moves them.
"""

import os
import shlex
import subprocess
from collections import Counter
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from detector import wording
from detector.evaluation.folders import ScoredFolders
from detector.evaluation.sets import EvaluationSet
from detector.evaluation.tally import Tally
from detector.evaluation.whole_images import MatchedImages
from detector.io.destinations import SIGNATURE
from detector.reporting.report.box_galleries import box_galleries
from detector.reporting.report.causes import ADVICE
from detector.reporting.report.charts import charts
from detector.reporting.report.folder_galleries import folder_galleries
from detector.runtime.files import write_atomically

# The threshold control's stops. They crowd towards 1, as the scores of a good model do.
_NEAR_ONE = [1 - digit / 10**places for places in range(3, 7) for digit in range(1, 10)]
_STEPS = np.round([*np.linspace(0, 0.99, 199), *_NEAR_ONE, 1], 6)
_CARDS_AT_ONCE = 48
_MOST_ROWS = 50  # of confusions, and of skipped images


def write_report(
    scored: ScoredFolders | MatchedImages,
    path: str | os.PathLike[str],
    model_file: str | None,
    source: EvaluationSet,
) -> None:
    figures = scored.metrics()
    if isinstance(scored, MatchedImages):
        model, thresholds = scored.evaluator.detector.model, scored.evaluator.thresholds
        tallies, galleries, confusions = scored.tallies, box_galleries(scored), scored.confusions()
    else:  # folders do not tell labels apart
        model, thresholds = scored.model, {scored.model.labels[0]: figures.threshold}
        tallies, confusions = dict.fromkeys(thresholds, scored.tally), {}
        galleries = folder_galleries(scored)
    labels, steps = list(thresholds), np.union1d(_STEPS, [*thresholds.values()])
    counts = {
        pair: sum(score >= thresholds[pair[1]] for score in scores)
        for pair, scores in confusions.items()
    }
    pairs = sorted(counts, key=lambda pair: (-counts[pair], -len(confusions[pair])))[:_MOST_ROWS]
    shown = charts(scored.tally)
    data = {
        "steps": [[step, wording.score_text(step)] for step in steps.tolist()],
        "units": scored.tally.images or scored.tally.windows,
        "labels": [
            _label(label, tallies[label], steps, threshold)
            for label, threshold in thresholds.items()
        ],
        "command": f"detector threshold {_quoted(model_file or 'MODEL')}",
        "hasEveryLabel": isinstance(scored, ScoredFolders) or len(labels) == len(model.labels),
        "axes": [[[a.figure, a.powers] for a in (chart.x, chart.y)] for chart in shown],
        "confusions": [
            [labels.index(pair[1]), Tally.of((), confusions[pair], 0).counts_at(steps)[1].tolist()]
            for pair in pairs
        ],
        "cardsAtOnce": _CARDS_AT_ONCE,
    }
    misses = [card for card in galleries.misses if card.score < thresholds[card.label]]
    page = _template().render(
        on_boxes=isinstance(scored, MatchedImages),
        model=model,
        model_file=model_file,
        data_name=source.name,
        options=source.options,
        today=date.today().isoformat(),
        figures=figures,
        labels=labels,
        label_numbers={label: number for number, label in enumerate(labels)},
        thresholds=thresholds,
        tally=scored.tally,
        tallies=tallies,
        counts=np.array([[figures.detected], [figures.false_alarms]]),
        charts=shown,
        confusions={pair: counts[pair] for pair in pairs},
        galleries=galleries,
        photograph_numbers={each: number for number, each in enumerate(galleries.photographs)},
        folder=_shared_folder([card.sample.name for card in galleries.alarms + galleries.misses]),
        advice=ADVICE,
        signature=SIGNATURE,
        causes=Counter(card.cause(thresholds) for card in misses),
        most_rows=_MOST_ROWS,
        data=data,
    )
    with write_atomically(path) as stream:
        stream.write(page.encode())


def _template() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    words = "brief", "counted", "decimal", "percent", "printable", "score_text", "span"
    environment.filters |= {name: getattr(wording, name) for name in words} | {"points": _points}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("page.html")


def _points(values: np.ndarray, digits: int = 1) -> str:
    return " ".join(f"{value:.{digits}f}" for value in np.ravel(values))


def _label(label: str, tally: Tally, steps: np.ndarray, threshold: float) -> dict[str, Any]:
    hits, alarms = tally.counts_at(steps)
    return {
        "option": _quoted(f"--label={label}"),
        "step": int(np.searchsorted(steps, threshold)),
        "objects": tally.objects,
        "hits": hits.tolist(),
        "alarms": alarms.tolist(),
    }


def _quoted(word: str) -> str:
    return subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)


def _shared_folder(names: list[str]) -> str:
    """The start of every name, which the cards need not repeat."""
    with suppress(ValueError):  # there are no names, or only some are absolute
        return os.path.commonpath([Path(name).parent for name in set(names)]) + os.sep
    return ""
