"""`evaluate`: score a model, or saved predictions, on images that training did not see."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from threading import Event

from detector.datasets.annotated import Boxes, ImagesOfBoxes
from detector.datasets.crops import Images
from detector.detection.detector import Detector, Threshold, load
from detector.detection.views import GivenScale
from detector.errors import SettingsError
from detector.evaluation.changes import metrics_against
from detector.evaluation.folders import FolderEvaluation
from detector.evaluation.predictions import Predictions, PredictionSource
from detector.evaluation.sets import EvaluationSet, File, Margin, Subject
from detector.evaluation.whole_images import BoxEvaluation
from detector.io.annotations.predictions import SUFFIXES
from detector.io.destinations import MODEL, check_destinations
from detector.reporting.plots import plot_evaluation
from detector.reporting.report.page import write_report
from detector.runtime.progress import Progress, report_progress
from detector.runtime.threads import limit_threads
from detector.visualisation.figures import check_picture_name

Result = FolderEvaluation | BoxEvaluation


def evaluate(
    model: Detector | File | None = None,
    *,
    predictions: PredictionSource | None = None,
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
    scale: GivenScale = "auto",
    iou: float = 0.5,
    exhaustive: bool = False,
    plot: File | None = None,
    report: File | None = None,
    strict: bool = False,
    jobs: int | None = None,
    against: Detector | PredictionSource | None = None,
    progress: Progress | None = None,
    cancel: Event | None = None,
) -> FolderEvaluation | BoxEvaluation:
    """Measure rates per window on `positives` and `negatives`, or average precision on `boxes`.

    Images that training saw are left out if others remain. `docs/evaluation.md` has the metrics.

    Args:
        model: a detector, or its file.
        predictions: in place of `model`: COCO results, a folder of YOLO files with scores, the
            CSV or JSON of `detect`, or `Detections` for each annotated image.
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
        scale: as for `Detector.detect`.
        iou: the overlap with a true box that counts as right.
        exhaustive: give every window to the classifier: a slow reference for the cascade.
        plot: a picture of the curves to write: .png, .jpg, .svg or .pdf.
        report: an HTML page to write, with the curves and the worst mistakes.
        strict: stop at an image that cannot be read, where the default is to skip it.
        jobs: threads; by default every core.
        against: another model or predictions, to give their metrics too, and the objects that
            only one of the two finds.
        progress: as for `train`.
        cancel: as for `train`.
    """
    data = EvaluationSet(
        positives, negatives, margin, boxes, images, split, labels, iou, min_size, max_size,
        exhaustive, strict, scale,
    )  # fmt: skip
    with limit_threads(jobs), report_progress(progress, cancel):
        return run_evaluation(model, predictions, data, threshold, plot, report, against)


def run_evaluation(
    model: Detector | File | None,
    predictions: PredictionSource | None,
    data: EvaluationSet,
    threshold: Threshold | None,
    plot: File | None,
    report: File | None,
    against: Detector | PredictionSource | None,
    show: Callable[[Result], None] = lambda result: None,
) -> Result:
    """Check the outputs, score one or two subjects, `show` the result, and write the outputs."""
    subjects: list[Subject]
    if model is not None and predictions is None:
        subjects = [model if isinstance(model, Detector) else load(model)]
    elif predictions is not None and model is None:
        subjects = [Predictions(predictions)]
    else:
        raise SettingsError("Give a model or `--predictions`. To compare two, add `--against`.")
    subjects += [] if against is None else [_open_subject(against)]
    if threshold is not None:
        subjects = [each.with_threshold(threshold) for each in subjects]
    if plot is not None:
        check_picture_name(plot)
    outputs = [output for output in (plot, report) if output is not None]
    check_destinations(outputs, [model, predictions, against, data.boxes])
    scored = data.score(subjects[0], outputs, subjects)
    other = None if against is None else data.score(subjects[1], outputs, subjects)
    show(result := metrics_against(scored, other))
    if plot is not None:
        plot_evaluation(scored, plot, other)
    if report is not None:
        files = _name_file(predictions if model is None else model), _name_file(against)
        write_report(report, scored, other, *files, data)
    return result


def _open_subject(given: Detector | PredictionSource) -> Subject:
    """Take a folder or a text file for predictions, and any other file for a model."""
    if isinstance(given, Detector):
        return given
    if isinstance(given, str | PathLike):
        path = Path(given)
        if not path.exists():
            raise SettingsError(f"There is no model, file or folder {path} to compare against.")
        if MODEL.matches(path) or not (path.is_dir() or path.suffix.lower() in SUFFIXES):
            return load(given)
    return Predictions(given)


def _name_file(given: object) -> str | None:
    return str(given) if isinstance(given, str | PathLike) else None
