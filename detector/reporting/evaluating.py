"""`evaluate`: score a model on data that it has not seen."""

from collections.abc import Sequence

from detector.data.crops import Images
from detector.data.destinations import check_destinations, check_report_name
from detector.detection.detector import Detector, load
from detector.evaluation.folders import FolderEvaluation
from detector.evaluation.sets import EvaluationSet, File, Margin
from detector.evaluation.whole_images import BoxEvaluation
from detector.reporting.pictures import check_picture_name
from detector.reporting.plots import plot_evaluation
from detector.reporting.report.page import write_report
from detector.runtime.threads import limit_threads


def evaluate(
    model: Detector | File,
    *,
    positives: Images | None = None,
    negatives: Images | None = None,
    margin: Margin | None = None,
    boxes: File | None = None,
    images: File | None = None,
    split: str | None = None,
    labels: str | Sequence[str] | None = None,
    threshold: float | None = None,
    min_size: float | None = None,
    max_size: float | None = None,
    iou: float = 0.5,
    exhaustive: bool = False,
    plot: File | None = None,
    report: File | None = None,
    strict: bool = False,
    jobs: int | None = None,
) -> FolderEvaluation | BoxEvaluation:
    """Rates per window on `positives` and `negatives`, or average precision on `boxes`.

    Counts are taken at `threshold`, or else at the model's own. `plot` names a picture of the
    curves to write, and `report` an HTML page. `docs/evaluation.md` defines every figure.
    """
    detector = model if isinstance(model, Detector) else load(model)
    if threshold is not None:
        detector = detector.with_threshold(threshold)
    if plot is not None:
        check_picture_name(plot)
    if report is not None:
        check_report_name(report)
    outputs = [output for output in (plot, report) if output is not None]
    check_destinations(outputs, [model, boxes])
    data = EvaluationSet(
        positives=positives,
        negatives=negatives,
        margin=margin,
        boxes=boxes,
        images=images,
        split=split,
        labels=labels,
        iou=iou,
        min_size=min_size,
        max_size=max_size,
        exhaustive=exhaustive,
        strict=strict,
    )
    with limit_threads(jobs):
        scored = data.score(detector, outputs)
        if plot is not None:
            plot_evaluation(scored, plot)
        if report is not None:
            write_report(scored, report)
    return scored.figures()
