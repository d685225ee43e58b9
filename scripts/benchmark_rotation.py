"""`--rotation any` beside the upright default, on sets whose objects lie at every angle."""

from functools import partial
from pathlib import Path

import derived_sets as derived
import numpy as np
import public_sets as public
from measuring import heading, milliseconds, row, run_parts, trained

import detector
from detector.datasets.annotations import read_annotations
from detector.datasets.detections import outlines
from detector.geometry.overlap import overlapping
from detector.geometry.turned import wrapped
from detector.io.images.files import read_image


def _compare(name: str, work: Path, test: Path, **arguments) -> detector.Detector:
    model, cost = trained(work / f"{name}-turning.npz", **arguments, rotation="any")
    upright, _ = trained(work / f"{name}-upright.npz", **arguments)
    plain, figures = (
        detector.evaluate(each, boxes=test, labels=model.labels) for each in (upright, model)
    )
    samples = read_annotations(test).samples
    images = [read_image(each.image, True) for each in samples[:: len(samples) // 8][:8]]
    contenders = {"upright": partial(upright.detect, jobs=1), "any": partial(model.detect, jobs=1)}
    before, after = milliseconds(contenders, images, 2).values()
    oriented = figures.oriented_ap50, figures.oriented_ap75, figures.median_angle_error
    heading(
        "Set",
        "Upright AP50",
        "AP50",
        "Oriented AP50",
        "AP75",
        "Error, °",
        "ms",
        "× upright",
        "CPU s",
    )
    row(
        name,
        plain.ap50,
        figures.ap50,
        *oriented,
        round(after),
        after / before,
        round(cost.cpu_seconds),
    )
    return model


def _part(name: str, label: str | None = None):
    def part(data: Path, work: Path) -> None:
        training, test = (public.annotations(data, name, each) for each in ("train", "test"))
        _compare(name, work, test, boxes=training, labels=label)

    part.__name__ = name
    return part


def signs(data: Path, work: Path) -> None:
    """Trained on upright signs, and tested on images that are each turned at random."""
    training, test = (derived.scenes_of(data, "signs", each, "Sign") for each in ("train", "test"))
    scenes, errors = list(derived.turned_at_random(test)), []
    truth = derived.write_coco(work / "signs-turned", scenes)
    model = _compare("signs", work, truth, boxes=derived.write_coco(work / "signs", training))
    for pixels, boxes in scenes:
        found = outlines(model.detect(pixels))
        ours, true, ious, _ = overlapping(found, boxes)
        errors += np.abs(wrapped(found[ours, 4] - boxes[true, 4]))[ious > 0.5].tolist()
    print(f"\nOver the whole circle, the median error is {np.median(errors):.1f}°.")
    print(f"{sum(each > 20 for each in errors)} of {len(errors)} are off by more than 20°.")


if __name__ == "__main__":
    parts = [_part("medicine"), _part("solar"), _part("washers", "Bolt"), _part("screws"), signs]
    run_parts(parts, __doc__)
