"""Train on each public set, and print accuracy and cost as Markdown tables.

Any other option is a training setting, as in `--features deep` or `--rotation any`.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import public_sets as public
from measuring import heading, row, trained

import detector
from detector.datasets.annotations import read_annotations
from detector.datasets.near_copies import group_near_copies
from detector.datasets.sample import Dataset
from detector.evaluation.whole_images import LabelMetrics

QUICK_TRAINING, QUICK_TEST = 60, 50  # images, at most
TIMED_IMAGES = 5
METRICS = ("AP50", "mAP50-95", "F1")
COSTS = ("Training, CPU s", "Peak, MB", "ms an image")


def development_split(dataset: Dataset) -> tuple[Dataset, Dataset]:
    """Split a training part into a small training set and a test set, with no shared near-copy."""
    groups = group_near_copies(dataset.samples, largest=len(dataset.samples) // 4)
    order = np.random.default_rng(0).permutation(groups.max() + 1)[groups].argsort(kind="stable")
    is_test = np.isin(groups, groups[order[: min(QUICK_TEST, len(order) // 3)]])[order]
    training, test = (
        replace(dataset, samples=tuple(dataset.samples[index] for index in np.sort(part)))
        for part in (order[~is_test][:QUICK_TRAINING], order[is_test])
    )
    return training, test


def f1(label: LabelMetrics) -> float:
    return 2 * label.detected / (label.detected + label.false_alarms + label.objects)


def label_metrics(model: detector.Detector, test: Dataset) -> dict[str, list[float]]:
    """Return METRICS for each label that has test objects, then the oriented AP50 and mAP."""
    return {
        label: [
            each.ap50,
            each.ap,
            f1(each),
            *(np.nan if ap is None else ap for ap in (each.oriented_ap50, each.oriented_ap)),
        ]
        for label, each in detector.evaluate(model, boxes=test).labels.items()
        if each.objects
    }


def detection_milliseconds(model: detector.Detector, test: Dataset) -> float:
    """Return the CPU time of `detect` on one core: the mean over a few images' best of three."""

    def timed(pixels: np.ndarray) -> float:
        started = time.process_time()
        model.detect(pixels, jobs=1)
        return time.process_time() - started

    samples = test.samples[:: len(test.samples) // TIMED_IMAGES + 1]
    return 1000 * fmean(min(map(timed, [each.pixels(True)] * 3)) for each in samples)


def name_methods(model: detector.Detector) -> str:
    names = (
        each.generator.summary().get("backbone", "HOG")
        + ", rotated" * each.generator.reports_angles
        for each in model.model.templates
    )
    return " and ".join(dict.fromkeys(names))


def annotated_sets(names: list[str], options: argparse.Namespace, settings: dict[str, Any]) -> None:
    """Print a row for each set, their mean, and a row for each label. All are means over seeds."""
    oriented = ("Oriented AP50", "Oriented mAP")
    by_label, totals = [], []
    heading("Set", "Method", *METRICS, *oriented, *COSTS, "Worst label", "Its AP50")
    for name in names:
        training, test = (
            read_annotations(public.annotations(options.data, name, part))
            for part in ("train", "test")
        )
        if options.quick:
            training, test = development_split(training)
        runs, costs = [], []
        for seed in reversed(range(options.seeds)):  # the model that stays is that of seed 0
            path = options.work / f"{name}.npz"
            model, cost = trained(path, boxes=training, seed=seed, **settings)
            runs.append(label_metrics(model, test))
            costs.append([cost.cpu_seconds, cost.megabytes, detection_milliseconds(model, test)])
        labels = {label: np.mean([run[label] for run in runs], axis=0) for label in runs[0]}
        worst = min(labels, key=lambda label: labels[label][1])
        totals.append([*np.mean(list(labels.values()), axis=0), *np.mean(costs, axis=0)])
        row(name, name_methods(model), *_rounded(totals[-1]), worst, labels[worst][0])
        by_label += [(name, label, *values) for label, values in labels.items()]
    row("mean", "", *_rounded(np.mean(totals, axis=0)), "", "")
    heading("Set", "Label", *METRICS, *oriented)
    for cells in by_label:
        row(*cells)


def _rounded(values: list[float]) -> list[float]:
    return [*values[: -len(COSTS)], *map(round, values[-len(COSTS) :])]


def crop_sets(names: list[str], options: argparse.Namespace, settings: dict[str, Any]) -> None:
    """Print each set's own metrics, as means over seeds."""
    heading("Set", "Metric", "Value", *COSTS[:2])
    for name in names:
        arguments, runs, costs = public.training_arguments(options.data, name) | settings, [], []
        for seed in reversed(range(options.seeds)):
            model, cost = trained(options.work / f"{name}.npz", seed=seed, **arguments)
            runs.append(public.score_crop_model(model, options.data, name))
            costs.append([cost.cpu_seconds, cost.megabytes])
        for metric in runs[0]:
            row(name, metric, fmean(run[metric] for run in runs), *map(round, np.mean(costs, 0)))


def main() -> None:
    every = *public.ANNOTATED_SETS, *public.CROP_SETS
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("sets", nargs="*", help=f"any of {', '.join(every)}; by default all")
    parser.add_argument("--quick", action="store_true", help="use only the training parts")
    parser.add_argument("--seeds", type=int, default=1, help="how many to average over")
    parser.add_argument("--data", type=Path, default=public.DEFAULT_FOLDER, help="the public sets")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="for models")
    for name in set(detector.Settings.__struct_fields__) - {"seed"}:
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, default=argparse.SUPPRESS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    allowed = public.ANNOTATED_SETS if options.quick else every
    if not options.data.is_dir() or set(options.sets) - set(allowed):
        parser.error(f"--data must be a folder, and the sets any of: {', '.join(allowed)}")
    settings = {k: v for k, v in vars(options).items() if k in detector.Settings.__struct_fields__}
    options.work.mkdir(parents=True, exist_ok=True)
    for table, kind in ((annotated_sets, public.ANNOTATED_SETS), (crop_sets, public.CROP_SETS)):
        if names := [name for name in options.sets or allowed if name in kind]:
            table(names, options, settings)


if __name__ == "__main__":
    main()
