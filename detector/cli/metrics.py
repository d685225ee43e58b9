"""Printing a model's metrics."""

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from detector import wording
from detector.cli.tables import print_facts, print_table
from detector.wording import brief, decimal, first_few, percent, printable, score_text, signed, span

if TYPE_CHECKING:
    from detector.evaluation.folders import FolderEvaluation
    from detector.evaluation.whole_images import BoxEvaluation

_FEW_OBJECTS = 50
_MOST_ROWS = 20
_MATRIX_WIDTH = 70  # characters; past this, columns are headed by numbers

Columns = dict[str, tuple[str, Callable[[Any], str]]]  # by heading: a key and its format

_COUNT_COLUMNS: Columns = {"exact": ("exact_counts", percent), "bias": ("count_bias", signed)}
_COUNT_NOTE = "Exact: the share of images with the true count. Bias: found minus true, per image."


def print_held_out(held_out: Sequence[Mapping[str, Any]], thresholds: Mapping[str, float]) -> None:
    """Print the metrics that training measured, which `held_out` has for each label."""
    if not held_out:
        print(f"No images were held out. The threshold is {span(thresholds.values())}.")
        return
    print("On held-out training images:")
    columns: Columns = {
        "objects": ("objects", str),
        "recall": ("recall", percent),
        "precision": ("precision", percent),
        "false alarms/image": ("false_alarms_per_image", brief),
        "false alarms/window": ("false_alarms_per_window", brief),
        "AP50": ("ap", decimal),
        "95% interval": ("ap_interval", lambda ci: f"{ci[0]:.2f}–{ci[1]:.2f}" if ci else "–"),
        "threshold": ("threshold", score_text),
    }
    if not any(each["images"] for each in held_out):  # there were only crops
        del columns["false alarms/image"]
    if has_counts := any(each["exact_counts"] is not None for each in held_out):
        del columns["false alarms/window"]
        columns |= _COUNT_COLUMNS
    _print_labels([(each["label"], each) for each in held_out], columns)
    if has_counts:
        print(_COUNT_NOTE)
    if len(held_out) > 1 and (overall := held_out[0]["exact_counts_of_all_labels"]) is not None:
        bias = signed(sum(each["count_bias"] for each in held_out))
        print(f"All labels: {percent(overall)} of the images are exact, and the bias is {bias}.")
    for note in _held_out_notes(held_out):
        print(textwrap.fill(printable(note), 100))


def _print_labels(rows: Sequence[tuple[str, Any]], columns: Columns) -> None:
    cells = ([name, *(write(each[key]) for key, write in columns.values())] for name, each in rows)
    print_table([["label", *columns], *cells])


def _held_out_notes(held_out: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if partly := [
        "{objects:,} of {training_objects:,} {label}".format_map(each)
        for each in held_out
        if each["objects"] < (each["training_objects"] or 0)
    ]:
        yield f"To save time, only part was held out: {first_few(partly)}. All were learned from."
    counts = {each["label"]: each["distinct_objects"] or each["objects"] for each in held_out}
    if few := [f"{label} ({count})" for label, count in counts.items() if count < _FEW_OBJECTS]:
        yield f"With so few held-out objects, these figures are rough: {first_few(few)}."
    if any(each["chose_recipe"] for each in held_out):
        yield (
            "Training also chose its settings and thresholds on these images, so the figures are "
            "optimistic. For true ones, run `detector evaluate` on other images."
        )


def print_evaluation(figures: Any, name: object, other_name: object | None) -> None:
    show = print_folder_evaluation if "auc" in figures else print_box_evaluation
    if other_name is None:
        show(figures)
        return
    for title, each in ((name, figures), (other_name, figures.against)):
        print(f"{printable(title)}:")
        show(each)
        print()
    from detector.reporting.headlines import format_headlines

    ours, theirs = format_headlines(figures), format_headlines(figures.against)
    print_table([("", name, other_name), *((key, ours[key], theirs[key]) for key in ours)])
    print()
    for word, rows in (("gained", figures.gained), ("lost", figures.lost)):
        more = "; --json lists them all" if len(rows) > _MOST_ROWS else ""
        print(f"Objects {word}: {len(rows):,}{more}")
        cells = ([f"  {r['image']}", r["label"], f"at {r['x1']:.0f}, {r['y1']:.0f}"] for r in rows)
        print_table(list(cells)[:_MOST_ROWS], align="<")


def print_folder_evaluation(figures: "FolderEvaluation") -> None:
    windows = figures.negative_windows
    facts = {
        "threshold": score_text(figures.threshold),
        "detection rate": f"{percent(figures.detection_rate)} "
        f"({figures.detected:,} of {figures.positives:,} positives)",
        "false-alarm rate": f"{brief(figures.false_alarm_rate)} "
        f"({figures.false_alarms:,} of {windows:,} negative windows)",
        "AUC": decimal(figures.auc, 5),
        "equal error rate": percent(figures.equal_error_rate),
    }
    for rate, detected in figures.detection_rate_at.items():
        if float(rate) * windows >= 1:
            facts[f"detection rate at {rate}"] = percent(detected)
    print_facts(facts)
    if rates := [rate for rate in figures.detection_rate_at if float(rate) * windows < 1]:
        print(f"There are too few windows to show a false-alarm rate of {', '.join(rates)}.")
    _print_caveats(figures)


def print_box_evaluation(figures: "BoxEvaluation") -> None:
    columns: Columns = {"objects": ("objects", str)}
    if figures.iou not in (0.5, 0.75):
        columns[f"AP{100 * figures.iou:g}"] = "ap_at_iou", decimal
    columns |= {"AP50": ("ap50", decimal), "AP75": ("ap75", decimal), "mAP50-95": ("ap", decimal)}
    columns["LAMR"] = "log_average_miss_rate", wording.rough_percent
    columns |= {name: (name, percent) for name in ("recall", "precision")}
    columns |= {"missed": ("missed", str), "false alarms": ("false_alarms", str)}
    if is_oriented := figures.oriented_ap50 is not None:
        columns |= {f"oriented AP{n}": (f"oriented_ap{n}", decimal) for n in (50, 75)}
        columns["angle error"] = "median_angle_error", lambda value: decimal(value, 1)
    columns |= _COUNT_COLUMNS
    total = [("all", figures)] if len(figures.labels) > 1 else []
    _print_labels([*figures.labels.items(), *total], columns)
    print(
        f"\nCounts at a threshold of {span(figures.thresholds.values())} "
        f"and an IoU of {figures.iou:g}: "
        f"{brief(figures.false_alarms_per_image)} false alarms per image, on {figures.images:,}."
        f"\nAverage precision as in {figures.ap_definition}."
        "\nLAMR is the log-average miss rate, from 0.01 to 1 false alarms per image."
        f"\n{_COUNT_NOTE}\nWithout its sign, the count is off by {decimal(figures.count_error, 2)} "
        "per image."
    )
    if is_oriented:
        print("Counts go by the rotated boxes. The angle error is the median, in degrees.")
    if figures.labels_left_out:
        print(f"Labels left out: {printable(', '.join(figures.labels_left_out))}.")
    _print_caveats(figures)
    if len(figures.labels) > 1:
        _print_confusion_matrix(list(figures.labels), figures.confusion_matrix)


def _print_confusion_matrix(labels: Sequence[str], matrix: Sequence[Sequence[int]]) -> None:
    from detector.evaluation.confusion import choose_shown_labels

    shown = choose_shown_labels(matrix)
    part = f" of the {len(shown)} most confused labels" if len(shown) < len(labels) else ""
    print(f"\nConfusion matrix{part}. Rows are the true labels, and columns those reported.")
    names = heads = [labels[each] for each in shown]
    if sum(len(name) + 2 for name in names) > _MATRIX_WIDTH:
        heads = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{head:>2} {name}" for head, name in zip(heads, names, strict=True)]
    rows = [[matrix[true][reported] or "·" for reported in (*shown, -1)] for true in (*shown, -1)]
    named = zip([*names, "background"], rows, strict=True)
    print_table([["", *heads, "missed"], *([name, *row] for name, row in named)])


def _print_caveats(figures: "FolderEvaluation | BoxEvaluation") -> None:
    if figures.skipped:
        print(f"Images skipped: {len(figures.skipped):,}.")
    if figures.seen_left_out:
        print(f"Images left out because training saw them: {figures.seen_left_out:,}.")
    if scored := figures.seen_in_training - figures.seen_left_out:
        print(f"Images scored although training saw them, which overstates accuracy: {scored:,}.")
