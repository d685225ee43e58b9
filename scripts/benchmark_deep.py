"""`--features deep`, and `hog,deep` beside each alone. The times are CPU seconds on one core.

Training's time includes the network only if its cache is empty.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import derived_sets as derived
import public_sets as public
from measuring import heading, milliseconds, row, run_parts, trained
from msgspec.structs import replace

import detector
from detector.datasets.annotations import read_annotations
from detector.features.pyramid import Pyramid
from detector.io.images.files import read_image
from detector.runtime.threads import alone
from detector.training.selection import choose_features


def _alone(name: str):
    def part(data: Path, work: Path) -> None:
        boxes, test = (public.annotations(data, name, each) for each in ("train", "test"))
        model, cost = trained(work / f"{name}-deep.npz", boxes=boxes, features="deep", jobs=1)
        figures = _evaluate(model, test)
        heading(name, "AP50", "AP75", "Training, CPU s", "Peak, MB")
        row("deep", figures.ap50, figures.ap75, round(cost.cpu_seconds), round(cost.megabytes))
        _beside_the_network(model, boxes)

    part.__name__ = name
    return part


def _both(name: str):
    """Each kind alone is that kind's templates from the same training, before the choice."""

    def part(data: Path, work: Path) -> None:
        boxes, test = (public.annotations(data, name, each) for each in ("train", "test"))
        with mock.patch("detector.training.train.choose_features", wraps=choose_features) as choice:
            model = detector.train(boxes=boxes, features="hog,deep", jobs=1).model
        every = choice.call_args.args[0]
        kinds = {
            "HOG": tuple(each for each in every if not each.proposer),
            "deep": tuple(each for each in every if each.proposer),
            "hog,deep": model.templates,
        }
        heading(name, "AP50", "AP75", "Labels with deep")
        for kind, templates in kinds.items():
            figures = _evaluate(detector.Detector(replace(model, templates=templates)), test)
            deep = sum(each.proposer is not None for each in templates)
            row(kind, figures.ap50, figures.ap75, f"{deep} of {len(model.labels)}")

    part.__name__ = f"{name}-both"
    return part


def _evaluate(model: detector.Detector, test: Path):
    """With the network's maps kept in the cache, as in training."""
    with mock.patch("detector.detection.detector.Pyramid", partial(Pyramid, is_reused=True)):
        return detector.evaluate(model, boxes=test, jobs=1)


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
    names = *public.HARD_SETS, *public.EASY_SETS
    run_parts([*map(_alone, names), *map(_both, names), few, crops], __doc__)
