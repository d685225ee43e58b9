"""`detector evaluate`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from detector.cli import options
from detector.cli.messages import reporting, say
from detector.cli.metrics import print_evaluation
from detector.cli.tables import print_json
from detector.runtime.cluster import cluster
from detector.runtime.threads import limit_threads


def evaluate(
    model: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="A model from `detector train`.")
    ] = None,
    predictions: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Score these in place of a model: COCO results, a YOLO folder, CSV or JSON.",
        ),
    ] = None,
    positives: options.Positives = None,
    negatives: options.Negatives = None,
    margin: options.Margin = None,
    boxes: options.Boxes = None,
    images: options.Images = None,
    split: options.Split = None,
    labels: options.Labels = None,
    threshold: options.Threshold = None,
    iou: options.Iou = 0.5,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    scale: options.Scale = "auto",
    exhaustive: options.Exhaustive = False,
    as_json: options.AsJson = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the curves: .png, .jpg, .svg or .pdf.")
    ] = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write a page with the curves and the worst mistakes."),
    ] = None,
    jobs: options.Jobs = None,
    strict: options.Strict = False,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
    against: Annotated[
        Path | None,
        Option(metavar="MODEL|FILE", help="Compare with this model or these predictions."),
    ] = None,
) -> None:
    """Measure a model, or any tool's predictions, on images that training did not see.

    Give --pos and --neg for rates per window and the ROC, or --boxes for average precision.
    """
    from detector.evaluation.sets import EvaluationSet
    from detector.reporting.evaluating import Result, run_evaluation

    def show(result: Result) -> None:
        if as_json:
            print_json(result.to_dict())
        else:
            print_evaluation(result, model or predictions, against)
        sys.stdout.flush()  # the report takes longer than the metrics

    data = EvaluationSet(
        positives, negatives, margin, boxes, images, split, labels, iou, min_size, max_size,
        exhaustive, strict, scale,
    )  # fmt: skip
    with reporting(quiet), cluster(scheduler), limit_threads(jobs):
        run_evaluation(model, predictions, data, threshold, plot, report, against, show)
    for output in () if quiet else filter(None, (plot, report)):
        say(f"Saved {output}")
