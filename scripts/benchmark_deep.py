"""`--features deep`, and `hog,deep` beside each alone. The times are CPU seconds on one core.

Training's time includes the network only if its cache is empty. FEATURES may list
fewer of the three.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import derived_sets as derived
import public_sets as public
from measuring import heading, milliseconds, row, run_parts, trained

import detector
from detector.data.annotations import read_annotations
from detector.data.images import read_image
from detector.features.pyramid import Pyramid
from detector.runtime.threads import alone


def _part(name: str):
    def part(data: Path, work: Path) -> None:
        boxes, test = (public.annotations(data, name, each) for each in ("train", "test"))
        heading(name, "AP50", "AP75", "Training, CPU s", "Peak, MB", "Labels with deep")
        for features in os.environ.get("FEATURES", "deep hog,deep default").split():
            chosen = None if features == "default" else features
            model, cost = trained(
                work / f"{name}-{features}.npz", boxes=boxes, features=chosen, jobs=1
            )
            figures = detector.evaluate(model, boxes=test, jobs=1)
            deep = sum(each.proposer is not None for each in model.model.templates)
            spent = round(cost.cpu_seconds), round(cost.megabytes)
            row(features, figures.ap50, figures.ap75, *spent, f"{deep} of {len(model.labels)}")
            if features == "deep":
                _beside_the_network(model, boxes)

    part.__name__ = name
    return part


def _beside_the_network(model: detector.Detector, boxes: Path) -> None:
    network, samples = model.model.templates[0].window.network, read_annotations(boxes).samples
    images = [read_image(each.image, True) for each in samples[:: len(samples) // 6][:6]]
    contenders = {
        "network": lambda each: alone(
            network.input_size.run, Pyramid(each), network.backbone, None
        ),
        "detect": lambda each: model.detect(each, jobs=1),
    }
    bare, whole = milliseconds(contenders, images, 1).values()
    print(
        f"\nThe network takes {bare:.0f} ms an image, or {bare * len(samples) / 1000:.0f} s for "
        f"the training images. Detection takes {whole / bare:.2f} times that.\n"
    )


def few(data: Path, work: Path) -> None:
    """Ten photographs of raccoons."""
    scenes = list(derived.scenes_of(data, "raccoon", "train", "raccoon"))[::16]
    with TemporaryDirectory() as folder:
        model = detector.train(
            boxes=derived.write_coco(Path(folder), scenes), features="deep", jobs=1
        )
    figures = detector.evaluate(model, boxes=public.annotations(data, "raccoon", "test"), jobs=1)
    heading("Images", "AP50", "AP75")
    row(len(scenes), figures.ap50, figures.ap75)


def crops(data: Path, work: Path) -> None:
    model = detector.train(**public.training_arguments(data, "cars"), features="deep", jobs=1)
    heading("Cars, from crops", "AP50")
    row("many scales", detector.evaluate(model, boxes=data / "cars/test-scale.json", jobs=1).ap50)


if __name__ == "__main__":
    run_parts([*map(_part, (*public.HARD_SETS, *public.EASY_SETS)), few, crops], __doc__)
