"""Models under another camera: mean F1 at their own thresholds, and the time for an image.

It takes the models that `benchmark_accuracy.py` left, with any settings that were pinned there:

    python scripts/benchmark_accuracy.py cells washers --backbone fast --work build/fast
    python scripts/benchmark_cameras.py cells washers --work build/fast
"""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import fmean, median

import cv2
import numpy as np
import public_sets as public
from benchmark_accuracy import f1, label_metrics, name_methods
from measuring import heading, row
from msgspec.structs import replace
from PIL import Image

import detector
from detector.datasets.annotations import read_annotations
from detector.datasets.sample import Dataset, Sample
from detector.evaluation.whole_images import Evaluator, MatchedImages
from detector.runtime.threads import limit_threads

MOST_IMAGES = 48
Change = Callable[[list[Sample]], Iterable[Sample]]


def read_rgb(sample: Sample) -> np.ndarray:
    return np.asarray(Image.fromarray(sample.pixels(True)).convert("RGB"))


def each_image(change: Callable[[np.ndarray], np.ndarray]) -> Change:
    return lambda samples: (each.resized(change(read_rgb(each))) for each in samples)


def resized(x: float, y: float) -> Change:
    how = cv2.INTER_AREA if x < 1 else cv2.INTER_CUBIC
    return each_image(lambda pixels: cv2.resize(pixels, None, fx=x, fy=y, interpolation=how))


def lit(*gains: float) -> Change:
    return each_image(lambda pixels: cv2.multiply(pixels, np.array([*gains, 0])))


def joined(samples: list[Sample]) -> Iterator[Sample]:
    """Two by two, each at its own resolution. Any room that is left has the mean colour."""
    for start in range(0, len(samples), 4):
        four = samples[start : start + 4]
        width, height = np.max([each.size for each in four], axis=0)
        pixels = np.full((2 * height, 2 * width, 3), cv2.mean(read_rgb(four[0]))[:3], np.uint8)
        boxes = []
        for index, each in enumerate(four):
            x, y = index % 2 * width, index // 2 * height
            pixels[y : y + each.size[1], x : x + each.size[0]] = read_rgb(each)
            boxes.append(each.boxes + np.tile((x, y), 2))
        labels = tuple(label for each in four for label in each.labels)
        yield Sample(pixels, "joined", pixels.shape[1::-1], np.vstack(boxes), labels)


CHANGES = {
    "Unchanged": resized(1, 1),
    "0.5×": resized(0.5, 0.5),
    "2×": resized(2, 2),
    "3×": resized(3, 3),
    "Stretched": resized(16 / 9, 1),
    "Four as one": joined,
    "Half the light": lit(0.5, 0.5, 0.5),
    "Warm": lit(1.15, 1, 0.75),
    "Cool": lit(0.8, 1, 1.2),
}
FAULTS = {
    "Blank": each_image(lambda p: np.random.default_rng(0).integers(3, 12, p.shape, np.uint8)),
    "Blurred": each_image(lambda p: cv2.GaussianBlur(p, (0, 0), max(p.shape) / 60)),
    "Grey": each_image(lambda p: cv2.cvtColor(p, cv2.COLOR_RGB2GRAY)),
    "Swapped": each_image(lambda p: p[..., ::-1].copy()),
}


def score(model: detector.Detector, samples: Iterable[Sample]) -> tuple[float, int]:
    """Return the mean F1, and the CPU milliseconds for an image."""
    evaluator, matched, kept, seconds = Evaluator(model.thresholds), [], [], []
    for sample in samples:
        started = time.process_time()
        found = model.examine(sample.image).found
        seconds.append(time.process_time() - started)
        matched.append(evaluator.match_detections(found, sample))
        kept.append(Sample(Path(), sample.name, sample.size, sample.boxes, sample.labels))
    labels = MatchedImages(evaluator, Dataset(tuple(kept)), matched).metrics().labels.values()
    return fmean(f1(each) for each in labels if each.objects), round(1000 * median(seconds))


def changes(models: dict[str, detector.Detector], tests: dict[str, Dataset]) -> None:
    heading("Set", "Method", *CHANGES, "mAP50-95", "Without views")
    for name, model in models.items():
        few = list(tests[name].samples[:: (len(tests[name].samples) - 1) // MOST_IMAGES + 1])
        cells = ["{:.3f}, {} ms".format(*score(model, change(few))) for change in CHANGES.values()]
        both = model, detector.Detector(replace(model.model, domain=None))
        means = (np.mean(list(label_metrics(m, tests[name]).values()), axis=0)[1] for m in both)
        row(name, name_methods(model), *cells, *means)


def warnings(models: dict[str, detector.Detector], tests: dict[str, Dataset]) -> None:
    """How many ordinary images get a warning or a second view, and how many faulty are named."""
    heading("Set", "Images", "With a warning", "With several views", *FAULTS)
    for name, model in models.items():
        samples = list(tests[name].samples)
        ordinary, few = [model.examine(each.image) for each in samples], samples[:10]
        named = (
            sum(fault.lower() in str(model.examine(each.image).warning) for each in change(few))
            for fault, change in FAULTS.items()
        )
        warned = sum(bool(each.warning) for each in ordinary)
        retried = sum(len(each.evidence) > 1 for each in ordinary)
        row(name, len(samples), warned, retried, *(f"{count} of {len(few)}" for count in named))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["cells", "washers", "screws", "potholes"])
    parser.add_argument("--warnings", action="store_true", help="count those, in place of F1")
    parser.add_argument("--data", type=Path, default=public.DEFAULT_FOLDER, help="the public sets")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="of the models")
    options = parser.parse_args()
    models = {name: detector.load(options.work / f"{name}.npz") for name in options.sets}
    tests = {n: read_annotations(public.annotations(options.data, n, "test")) for n in models}
    with limit_threads(1):
        (warnings if options.warnings else changes)(models, tests)


if __name__ == "__main__":
    main()
