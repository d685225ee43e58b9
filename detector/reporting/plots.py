"""Pictures of the curves."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from detector.evaluation.folders import ScoredFolders
from detector.evaluation.roc import Roc, area_under_roc
from detector.evaluation.tally import OperatingPoint
from detector.evaluation.whole_images import MatchedImages
from detector.visualisation.figures import picture, write_plainly
from detector.wording import decimal, score_text, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INCHES = (11.5, 4.6)
_MOST_LABELS = 16  # with more, only all of them together are drawn
_UNIT = (-0.02, 1.02)
_DASHES = ("-", "--", ":")
_POINT: dict[str, Any] = {"color": "crimson", "marker": "o", "linestyle": "", "zorder": 5}


def plot_evaluation(
    scored: ScoredFolders | MatchedImages,
    path: str | os.PathLike[str],
    against: ScoredFolders | MatchedImages | None = None,
) -> None:
    if isinstance(scored, MatchedImages):
        _plot_boxes(scored, path, against if isinstance(against, MatchedImages) else None)
        return
    tallies = {"AUC": scored.tally} | ({"against: AUC": against.tally} if against else {})
    rocs = {f"{name} {area_under_roc(each):.4f}": Roc.of(each) for name, each in tallies.items()}
    plot_rocs(rocs, path, scored.tally.at(scored.model.threshold))


def plot_rocs(
    rocs: Mapping[str, Roc], path: str | os.PathLike[str], point: OperatingPoint | None = None
) -> None:
    """Named curves, as ROCs and as miss rates on logarithmic axes, with `point` marked."""
    curves = [(np.array(r.false_alarm_rate), 1 - np.array(r.detection_rate)) for r in rocs.values()]
    with picture(path, *_INCHES) as figure:
        plain, logarithmic = _panels(figure)
        plain.set(title="ROC", xlabel="False positives per window", ylabel="Detection rate")
        _log_axes(logarithmic, curves, "False positives per window")
        for index, (rates, misses) in enumerate(curves):
            plain.plot(rates, 1 - misses, **_style(index))
            logarithmic.plot(*_on_axes(logarithmic, rates, misses), **_style(index))
        names = list(rocs)
        if point:
            rate, recall = point.false_alarm_rate or 0, point.recall or 0
            plain.plot(rate, recall, **_POINT)
            logarithmic.plot(*_on_axes(logarithmic, rate, 1 - recall), **_POINT)
            names.append(f"threshold {score_text(point.threshold)}")
        _legend(figure, plain, names)


def _plot_boxes(
    scored: MatchedImages, path: str | os.PathLike[str], against: MatchedImages | None
) -> None:
    metrics = scored.metrics()
    labels = [label for label, each in metrics.labels.items() if each.objects]
    labels = labels if 1 < len(labels) <= _MOST_LABELS else []
    names = [f"{label}: {decimal(metrics.labels[label].ap_at_iou)}" for label in labels]
    names.append(f"all: {decimal(metrics.ap_at_iou)}")
    tallies = [each.thinned() for each in (*map(scored.tallies.__getitem__, labels), scored.tally)]
    styles = [_style(index, width=1.1) for index in range(len(labels))]
    styles.append({"color": "black", "linewidth": 2} if labels else _style(0))
    if against:
        names.append(f"against, all: {decimal(against.metrics().ap_at_iou)}")
        tallies.append(against.tally.thinned())
        styles.append({"color": "0.45", "linewidth": 2, "linestyle": "--"})
    names.append(f"threshold {span(metrics.thresholds.values())}")
    curves = [(tally.alarms / tally.images, 1 - tally.recall) for tally in tallies]
    with picture(path, *_INCHES) as figure:
        plain, logarithmic = _panels(figure)
        plain.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
        _log_axes(logarithmic, curves, "False positives per image")
        for tally, curve, style in zip(tallies, curves, styles, strict=True):
            plain.plot(tally.recall, tally.precision, **style)
            logarithmic.plot(*_on_axes(logarithmic, *curve), **style)
        recall, precision = metrics.recall or 0, metrics.precision
        plain.plot(recall, 1 if precision is None else precision, **_POINT)
        place = _on_axes(logarithmic, metrics.false_alarms_per_image or 0, 1 - recall)
        logarithmic.plot(*place, **_POINT)
        _legend(figure, plain, names, f"AP at IoU {metrics.iou:g}")


def _panels(figure: "Figure") -> tuple["Axes", "Axes"]:
    figure.set_layout_engine("constrained")
    left, right = figure.subplots(1, 2)
    for axes in (left, right):
        axes.grid(color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
    left.set(xlim=_UNIT, ylim=_UNIT)
    return left, right


def _log_axes(axes: "Axes", curves: Sequence[tuple[np.ndarray, np.ndarray]], cost: str) -> None:
    rates, misses = (np.concatenate([[1], *(each[side] for each in curves)]) for side in (0, 1))
    left, bottom = (min(each[each > 0].min(), 0.1) / 2 for each in (rates, misses))
    axes.set(title="Miss rate (zero is drawn on the axis)", xlabel=cost, ylabel="Miss rate")
    axes.set(xscale="log", yscale="log", xlim=(left, rates.max() * 1.1), ylim=(bottom, 1.1))


def _on_axes(axes: "Axes", x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """A logarithmic axis has no zero, so that goes just inside its end."""
    return np.maximum(x, axes.get_xlim()[0] * 1.12), np.maximum(y, axes.get_ylim()[0] * 1.08)


def _style(index: int, width: float = 1.5) -> dict[str, Any]:
    dashes = _DASHES[index // 10 % len(_DASHES)]
    return {"color": f"C{index % 10}", "linestyle": dashes, "linewidth": width}


def _legend(figure: "Figure", axes: "Axes", names: Sequence[str], title: str = "") -> None:
    # Matplotlib would drop a name that starts with "_", so the names go in afterwards.
    blanks = ["."] * len(names)
    legend = figure.legend(
        axes.lines, blanks, loc="outside right upper", title=title, frameon=False
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        write_plainly(text, name)
