"""Accuracy with default settings, and what training costs. Prints Markdown tables."""

from pathlib import Path
from tempfile import TemporaryDirectory

import derived_sets as derived
import numpy as np
import public_sets as public
from measuring import Cost, heading, in_new_process, row, run_parts, trained

import detector
from detector.datasets.annotations import read_annotations
from detector.evaluation.held_out import held_out_figures
from detector.geometry.overlap import iou


def _beside_linear(data: Path, work: Path, names: tuple[str, ...]) -> None:
    heading("Set", "Measure", "Default", "Linear", "Training, CPU s", "Peak, MB")
    for name in names:
        arguments = public.training_arguments(data, name)
        model, cost = trained(work / f"{name}.npz", **arguments)
        linear, _ = trained(work / f"{name}-linear.npz", **arguments, classifier="linear")
        ours, plain = (public.score(each, data, name) for each in (model, linear))
        for measure in ours:
            row(name, measure, ours[measure], plain[measure], *_spent(cost))


def _spent(cost: Cost) -> tuple[int, int]:
    return round(cost.cpu_seconds), round(cost.megabytes)


def crops(data: Path, work: Path) -> None:
    _beside_linear(data, work, ("cars", "faces", "people", "patches"))


def boxes(data: Path, work: Path) -> None:
    _beside_linear(data, work, public.EASY_SETS)


def hard(data: Path, work: Path) -> None:
    heading("Set", "AP50", "AP75", "Held-out AP50", "Training, CPU s", "Peak, MB")
    for name in public.HARD_SETS:
        model, cost = trained(work / f"{name}.npz", **public.training_arguments(data, name))
        row(name, *public.score(model, data, name).values(), _held_out(model), *_spent(cost))


def _held_out(model: detector.Detector) -> float:
    return float(np.mean([each.ap for each in held_out_figures(model.model) if each.objects]))


def copies(data: Path, work: Path) -> None:
    """Whether near-copies among the training images flatter the held-out figure."""
    heading("Label", "Held-out AP50", "With three near-copies of each image")
    for name, label in (("raccoon", "raccoon"), ("cells", "Platelets")):
        scenes, figures = list(derived.scenes_of(data, name, "train", label))[:60], []
        for each in (scenes, derived.near_copies(scenes)):
            with TemporaryDirectory() as folder:
                figures.append(
                    _held_out(detector.train(boxes=derived.write_coco(Path(folder), each)))
                )
        row(label, *figures)


def windows(data: Path, work: Path) -> None:
    """Faces against background windows, which come from other scenes for the test."""
    random = np.random.default_rng(0)
    faces, scenes = (
        list(random.permutation(_distinct(data / "faces/train" / kind))) for kind in ("pos", "neg")
    )
    test = {"positives": faces[3873:], "negatives": derived.random_windows(scenes[::2], 10_000, 36)}
    heading("Faces", "Background windows", "Detection rate at 2.454%", "Linear")
    for positives, negatives in ((3873, 5604), (125, 150)):
        background, rates = derived.random_windows(scenes[1::2], negatives, 36), []
        for classifier in (None, "linear"):
            model = detector.train(faces[:positives], background, classifier=classifier)
            roc = detector.evaluate(model, **test).roc
            within = np.array(roc.false_alarm_rate) <= 0.02454
            rates.append(f"{np.array(roc.detection_rate)[within].max():.2%}")
        row(positives, negatives, *rates)


def _distinct(folder: Path) -> list[Path]:
    return list({path.read_bytes(): path for path in sorted(folder.iterdir())}.values())


def screening(data: Path, work: Path) -> None:
    """Of the true objects that `exhaustive` finds. Run `crops` and `boxes` first."""
    heading("Set", "Images", "Found without the screen", "Of these, with it", "False alarms")
    pasted = derived.write_coco(work / "streets", derived.street_frames(data, "test", 100))
    for name, truth, images, smallest in (
        ("cars", data / "cars/test-scale.json", 108, 34),
        ("faces", data / "faces/test.json", 65, 27),
        ("people", pasted, 100, None),
        ("cells", public.annotations(data, "cells", "test"), 20, None),
        ("chess", public.annotations(data, "chess", "test"), 29, None),
    ):
        model, found, alarms = detector.load(work / f"{name}.npz"), [], np.zeros(2, int)
        for sample in read_annotations(truth).samples[:images]:
            both = (model.detect(sample.image, None, smallest, exhaustive=e) for e in (True, False))
            meetings = [iou(sample.boxes, each.boxes) > 0.3 for each in both]
            found += zip(*(each.any(axis=1) for each in meetings), strict=True)
            alarms += [np.sum(~each.any(axis=0)) for each in meetings]
        without, kept = np.array(found).T
        share = f"{(without & kept).sum()} ({kept[without].mean():.1%})"
        row(name, images, without.sum(), share, "{} without, {} with".format(*alarms))


def variations(data: Path, work: Path) -> None:
    heading("Set", "Variation", "AP50", "AP75", "Training, CPU s")
    unchanged, few = (lambda scenes: scenes), (lambda scenes: derived.first_boxes(scenes, 30))
    halved = derived.stretched(0.5, 0.5)
    for name, label, title, for_training, for_test in (
        ("signs", "Sign", "grey", derived.grey, derived.grey),
        ("signs", "Sign", "night", derived.night, derived.night),
        ("signs", "Sign", "long and thin, 5 to 1", *[derived.stretched(2, 0.4)] * 2),
        ("signs", "Sign", "30 boxes", few, unchanged),
        ("signs", "Sign", "larger half; test at half size", derived.larger_half, halved),
        ("cells", "WBC", "grey", derived.grey, derived.grey),
        ("cells", "WBC", "30 boxes", few, unchanged),
        ("chess", "black-pawn", "30 boxes", few, unchanged),
    ):
        training, test = (derived.scenes_of(data, name, part, label) for part in ("train", "test"))
        _variation(f"{name}, {label}", title, for_training(training), for_test(test))
    for count in (200, 15):
        training, test = (
            derived.street_frames(data, *p) for p in (("train", count), ("test", 100))
        )
        _variation("people", f"pasted into scenes, {2 * count} boxes", training, test)


def _variation(name: str, title: str, training, test) -> None:
    with TemporaryDirectory() as folder:
        annotations = derived.write_coco(Path(folder, "train"), training)
        model, cost = trained(Path(folder, "model.npz"), boxes=annotations)
        figures = detector.evaluate(model, boxes=derived.write_coco(Path(folder, "test"), test))
    row(name, title, figures.ap50, figures.ap75, round(cost.cpu_seconds))


def dlib(data: Path, work: Path) -> None:
    import peer_dlib

    heading("Set", "Label", "dlib's AP50", "AP75", "Training and test, s", "Peak, MB")
    for name in public.EASY_SETS:
        training, test = (
            read_annotations(public.annotations(data, name, part)) for part in ("train", "test")
        )
        results = []
        for label in [each for each in training.labels if each in test.labels and each != "Pole"]:
            with TemporaryDirectory() as folder:
                arguments = training.samples, test.samples, label, Path(folder)
                precisions, cost = in_new_process(peer_dlib.train_and_score, *arguments)
            results.append(precisions)
            row(name, label, *precisions, *map(round, cost[:2]))
        row(name, "mean", *np.mean(results, axis=0), "", "")


if __name__ == "__main__":
    run_parts([crops, boxes, hard, copies, windows, screening, variations, dlib], __doc__)
