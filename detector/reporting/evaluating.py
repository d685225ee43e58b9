"""`evaluate`: score a model on data that it has not seen."""

from collections.abc import Callable, Sequence
from threading import Event

from detector.datasets.annotated import Boxes, ImagesOfBoxes
from detector.datasets.crops import Images
from detector.detection.detector import Detector, Threshold, load
from detector.evaluation.changes import metrics_against
from detector.evaluation.folders import FolderEvaluation
from detector.evaluation.sets import EvaluationSet, File, Margin
from detector.evaluation.whole_images import BoxEvaluation
from detector.io.destinations import check_destinations
from detector.reporting.plots import plot_evaluation
from detector.reporting.report.page import write_report
from detector.runtime.progress import Progress, report_progress
from detector.runtime.threads import limit_threads
from detector.visualisation.figures import check_picture_name

Result = FolderEvaluation | BoxEvaluation


def evaluate(
    model: Detector | File,
    *,
    positives: Images | None = None,
    negatives: Images | None = None,
    margin: Margin | None = None,
    boxes: Boxes | None = None,
    images: ImagesOfBoxes | None = None,
    split: str | None = None,
    labels: str | Sequence[str] | None = None,
    threshold: Threshold | None = None,
    min_size: float | None = None,
    max_size: float | None = None,
    iou: float = 0.5,
    exhaustive: bool = False,
    plot: File | None = None,
    report: File | None = None,
    strict: bool = False,
    jobs: int | None = None,
    against: Detector | File | None = None,
    progress: Progress | None = None,
    cancel: Event | None = None,
) -> FolderEvaluation | BoxEvaluation:
    """Measure rates per window on `positives` and `negatives`, or average precision on `boxes`.

    Images that training saw are left out if others remain. `docs/evaluation.md` has the metrics.

    Args:
        model: a detector, or its file.
        positives: crops of the object: a folder, or a list of paths, arrays or Pillow images.
        negatives: crops or whole images without it, in the same forms.
        margin: pixels of background beside the object in the crops: one number, or x and y.
        boxes: annotations, in any form that `train` takes, in place of crops.
        images: the folder of the annotated images if they are not found, or the images.
        split: the part of the annotations to use, such as "val".
        labels: score only these labels.
        threshold: take the counts here, and not at the model's; see `Detector.with_threshold`.
        min_size: the smallest object's height in pixels.
        max_size: the largest object's height.
        iou: the overlap with a true box that counts as right.
        exhaustive: give every window to the classifier: a slow reference for the cascade.
        plot: a picture of the curves to write: .png, .jpg, .svg or .pdf.
        report: an HTML page to write, with the curves and the worst mistakes.
        strict: stop at an image that cannot be read, where the default is to skip it.
        jobs: threads; by default every core.
        against: another model, to give its metrics too, and the objects gained and lost since.
        progress: as for `train`.
        cancel: as for `train`.
    """
    data = EvaluationSet(
        positives, negatives, margin, boxes, images, split, labels, iou, min_size, max_size,
        exhaustive, strict,
    )  # fmt: skip
    with limit_threads(jobs), report_progress(progress, cancel):
        return run_evaluation(model, data, threshold, plot, report, against)


def run_evaluation(
    model: Detector | File,
    data: EvaluationSet,
    threshold: Threshold | None,
    plot: File | None,
    report: File | None,
    against: Detector | File | None,
    show: Callable[[Result], None] = lambda result: None,
) -> Result:
    """Check the outputs, score one model or both, `show` the result, and write the outputs."""
    models = [model] if against is None else [model, against]
    detectors = [each if isinstance(each, Detector) else load(each) for each in models]
    if threshold is not None:
        detectors = [each.with_threshold(threshold) for each in detectors]
    if plot is not None:
        check_picture_name(plot)
    outputs = [output for output in (plot, report) if output is not None]
    check_destinations(outputs, [model, against, data.boxes])
    scored, *other = (data.score(each, outputs, detectors) for each in detectors)
    show(result := metrics_against(scored, other[0] if other else None))
    if plot is not None:
        plot_evaluation(scored, plot)
    if report is not None:
        write_report(scored, report, None if isinstance(model, Detector) else str(model), data)
    return result
