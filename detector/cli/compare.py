"""`detector compare`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from detector.cli import options
from detector.cli.messages import reporting, say
from detector.cli.tables import print_json, print_table
from detector.io.destinations import check_destinations
from detector.runtime.cluster import cluster
from detector.visualisation.figures import check_picture_name
from detector.wording import brief, decimal, percent

_KEYS = ("classifier", "detection_rate", "false_alarm_rate", "auc", "support_vectors", "seconds")


def compare(
    positives: Annotated[Path, options.POSITIVES],
    negatives: Annotated[Path, options.NEGATIVES],
    margin: options.Margin = None,
    config: options.Config = None,
    features: options.Features = None,
    tune: options.Tune = False,
    seed: options.Seed = None,
    as_json: options.AsJson = False,
    plot: Annotated[Path, Option(metavar="FILE", help="Where to draw the ROCs.")] = Path(
        "compare.png"
    ),
    jobs: options.Jobs = None,
    strict: options.Strict = False,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Train every classifier on the same windows, and compare them."""
    from detector.io.folders import find_images
    from detector.reporting.comparison import compare as compare_classifiers
    from detector.reporting.plots import plot_rocs

    check_picture_name(plot)
    check_destinations([plot], [config, *find_images([positives, negatives])])
    with reporting(quiet), cluster(scheduler):
        rows = compare_classifiers(
            positives=positives,
            negatives=negatives,
            config=config,
            jobs=jobs,
            strict=strict,
            margin=margin,
            features=features,
            tune=tune or None,
            seed=seed,
        )
    if as_json:
        print_json([{key: getattr(row, key) for key in (*_KEYS, "note")} for row in rows])
    else:
        heading = ("classifier", "detection rate", "false-alarm rate", "AUC", "support vectors")
        cells = [
            (
                row.classifier,
                percent(row.detection_rate),
                brief(row.false_alarm_rate),
                decimal(row.auc, 5),
                row.support_vectors or "–",
                decimal(row.seconds, 2),
                row.note or "",
            )
            for row in rows
        ]
        print_table([(*heading, "seconds", ""), *cells], align="<>>>>><")
    plot_rocs({row.classifier: row.roc for row in rows if row.roc}, plot)
    if not quiet:
        say(f"Saved {plot}")
