"""Accuracy under special conditions, on sets that are derived from the public ones."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import derived_sets as derived
import numpy as np
import public_sets as public
from measuring import heading, in_new_process, milliseconds, row, run_parts, trained
from PIL import Image

import detector
from detector.datasets.annotations import read_annotations
from detector.evaluation.held_out import held_out_metrics
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import areas
from detector.geometry.overlap import iou
from detector.runtime.threads import run_single_threaded


def _held_out(model: detector.Detector) -> float:
    return float(np.mean([each.ap for each in held_out_metrics(model.model) if each.objects]))


def copies(data: Path, work: Path) -> None:
    """Whether near-copies among the training images flatter the held-out figure."""
    heading("Label", "Held-out AP50", "With three near-copies of each image")
    for name, label in (("raccoon", "raccoon"), ("cells", "Platelets")):
        scenes, figures = list(derived.scenes_of(data, name, "train", label))[:60], []
        for each in (scenes, derived.near_copies(scenes)):
            with TemporaryDirectory() as folder:
                figures.append(
                    _held_out(
                        detector.train(
                            boxes=derived.write_coco(Path(folder), each), **public.UPRIGHT_HOG
                        )
                    )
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
    """Of the true objects that `exhaustive` finds. Run `benchmark_accuracy.py` first."""
    heading("Set", "Images", "Found exhaustively", "Of these, by default", "False alarms")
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
        model, cost = trained(Path(folder, "model.npz"), boxes=annotations, **public.UPRIGHT_HOG)
        figures = detector.evaluate(model, boxes=derived.write_coco(Path(folder, "test"), test))
    row(name, title, figures.ap50, figures.ap75, round(cost.cpu_seconds))


def refiner(data: Path, work: Path) -> None:
    """The size that shrunken red cells measure, and a box's cost. Needs the model of cells."""
    model, ratios = detector.load(work / "cells.npz"), {1.0: [], 0.75: []}
    scenes = list(derived.scenes_of(data, "cells", "test", "RBC"))[:20]
    for (pixels, boxes), scale in product(scenes, ratios):
        shrink = np.array([[scale, 0, 0], [0, scale, 0]])
        found = model.detect(
            cv2.warpAffine(pixels, shrink, pixels.shape[1::-1], borderValue=[200] * 3)
        )
        found = found.boxes[found.labels == "RBC"]
        ours, true = np.nonzero(iou(found, boxes * scale) > 0.5)
        ratios[scale] += np.sqrt(areas(found[ours]) / areas(boxes[true])).tolist()
    pairs, own = [(Pyramid(pixels), boxes) for pixels, boxes in scenes], model.model.refiners["RBC"]
    [each] = milliseconds({"": lambda pair: run_single_threaded(own.refine, *pair)}, pairs).values()
    heading("Size at 1.0", "Size at 0.75", "ms a box")
    row(*map(np.median, ratios.values()), each / np.mean([len(boxes) for _, boxes in scenes]))


def dlib(data: Path, work: Path) -> None:
    import peer_dlib

    heading("Set", "Label", "dlib's AP50", "AP75", "Training and test, s", "Peak, MB")
    for name in ("cells", "chess", "signs"):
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


def partial(data: Path, work: Path) -> None:
    """One object marked in each of five images, for three draws of them."""
    heading("Label", "AP50", "Recall", "Precision", "Without --partial: AP50", "Recall")
    for name, label in (("washers", "Washer"), ("cells", "RBC"), ("chess", "white-pawn")):
        scenes = [each for each in derived.scenes_of(data, name, "train", label) if len(each[1])]
        images, boxes = zip(*list(derived.scenes_of(data, name, "test", label))[:15], strict=True)
        results = []
        for seed in range(3):
            random = np.random.default_rng(seed)
            chosen = [scenes[at] for at in random.permutation(len(scenes))[:5]]
            marks = {
                "images": [s[0] for s in chosen],
                "boxes": [random.choice(s[1], 1) for s in chosen],
            }
            ours, plain = (
                detector.evaluate(
                    detector.train(**marks, partial=each, **public.UPRIGHT_HOG),
                    images=images,
                    boxes=boxes,
                )
                for each in (True, False)
            )
            results.append([ours.ap50, ours.recall, ours.precision or 0, plain.ap50, plain.recall])
        row(label, *np.mean(results, axis=0))


def sources(data: Path, work: Path) -> None:
    """Bottles in half of the washers images, beside the other half with its bottles unmarked."""
    new, old = (
        list(derived.scenes_of(data, "washers", "train", label))[start::2]
        for start, label in enumerate(("Bottle", "Bolt"))
    )
    files = [
        derived.write_coco(work / label, scenes, label)
        for label, scenes in (("Bottle", new), ("Bolt", old))
    ]
    merged = derived.write_coco(work / "merged", new + [(each, b[:0]) for each, b in old], "Bottle")
    test = derived.write_coco(
        work / "test", derived.scenes_of(data, "washers", "test", "Bottle"), "Bottle"
    )
    heading("Training images", "Bottle AP50")
    for name, boxes in {"new": files[0], "both sources": files, "both, as one": merged}.items():
        row(
            name,
            detector.evaluate(
                detector.train(boxes=boxes, labels="Bottle", **public.UPRIGHT_HOG), boxes=test
            ).ap50,
        )


def _with_hot_pixel(grey: np.ndarray) -> np.ndarray:
    deep = grey.astype(np.uint16)
    deep[5, 5] = 65_535
    return deep


CONDITIONS = {
    "8 bits": lambda grey: grey,
    "16 bits, from 29,000 to 29,510": lambda grey: grey * np.uint16(2) + 29_000,
    "16 bits up to 255, and one hot pixel": _with_hot_pixel,
    "black, with the picture in alpha": lambda grey: np.dstack([0 * grey] * 3 + [255 - grey]),
}


def cameras(data: Path, work: Path) -> None:
    model = detector.train(**public.training_arguments(data, "cars"))
    heading("Test scenes", "Recall at equal error")
    truth = data / "cars" / "test.json"
    for name, saved in CONDITIONS.items():
        with TemporaryDirectory() as folder:
            copy = Path(folder, truth.name)
            copy.write_bytes(truth.read_bytes())
            for (scene, _), (new, _) in zip(*map(public.coco_scenes, (truth, copy)), strict=True):
                new.parent.mkdir(exist_ok=True)
                Image.fromarray(saved(np.asarray(Image.open(scene)))).save(new, "PNG")
            row(name, public.recall_on_cars(model, copy, 38, 42))


if __name__ == "__main__":
    parts = [copies, windows, screening, variations, partial, sources, cameras, refiner, dlib]
    run_parts(parts, __doc__)
