"""Speed beside dlib and OpenCV. It needs the accuracy benchmark's models of people and chess."""

import compileall
import json
import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import derived_sets as derived
import numpy as np
import peer_dlib
import public_sets as public
from measuring import heading, in_new_process, milliseconds, row, run_parts, trained
from msgspec.structs import replace

import detector
from detector.datasets.annotations import read_annotations
from detector.datasets.sample import Sample
from detector.detection.forward import forward
from detector.detection.views import View
from detector.evaluation.average_precision import average_precision
from detector.evaluation.matching import match
from detector.features import bands as planning
from detector.features.extractor import CELLS
from detector.features.hog import border, hog
from detector.features.level import make_level
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import around, as_boxes, centres, sizes
from detector.io.images.files import read_image, write_image
from detector.runtime import products
from detector.runtime.threads import run_single_threaded

SMALLEST = 96  # a person in a window of 64×128
COMMAND = (sys.executable, "-m", "detector")


def _frames(data: Path, count: int = 40) -> list[np.ndarray]:
    return [frame for frame, _ in derived.street_frames(data, "test", count)]


def _run(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


def _twice(*command: object) -> None:
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda _: _run(*command), range(2)))


def _with_form(form: str, function):
    def call(frame):
        if products.chosen_form() != form:
            os.environ["DETECTOR_DOT"] = form
            products.chosen_form.cache_clear()
        return function(frame)

    return call


def frame(data: Path, work: Path) -> None:
    frames, truths = zip(*derived.street_frames(data, "test", 100), strict=True)
    people = public.training_arguments(data, "people")
    from_crops = detector.load(work / "people.npz"), detector.train(**people, classifier="linear")
    scenes = list(derived.street_frames(data, "train", 100))
    forms, peer = products.available_forms(), _dlib_people(scenes)
    from_frames, _ = trained(
        work / "pasted.npz", boxes=derived.write_coco(work / "pasted", scenes), **public.UPRIGHT_HOG
    )
    ours, linear, pasted = (
        partial(model.detect, min_size=SMALLEST, jobs=1) for model in (*from_crops, from_frames)
    )
    contenders = {f"Gaussian, {form}": _with_form(form, ours) for form in forms}
    contenders["Gaussian, two cores"] = _with_form(forms[0], partial(ours, jobs=2))
    contenders |= {"linear": linear, "from frames": pasted, "dlib": lambda each: peer(each, 0)}
    times = milliseconds(contenders, frames)
    del os.environ["DETECTOR_DOT"]
    opencv = _opencv_people(frames, work)
    times["OpenCV"], one_core = opencv["ms"], times[f"Gaussian, {forms[0]}"]
    heading("Detector", "ms a frame", "× dlib", "× OpenCV")
    for name, time in times.items():
        row(name, *(f"{x:.2f}" for x in (time, times["dlib"] / time, times["OpenCV"] / time)))
    print(f"\nTwo cores: {one_core / times['Gaussian, two cores']:.2f}× one.")

    curves = {
        "detector, from crops": (one_core, [_rows(ours(each, 0)) for each in frames]),
        "detector, linear": (times["linear"], [_rows(linear(each, 0)) for each in frames]),
        "detector, from frames": (times["from frames"], [_rows(pasted(f, 0)) for f in frames]),
        "dlib, from frames": (
            times["dlib"],
            [_person_in(peer_dlib.find(peer, each)) for each in frames],
        ),
        "OpenCV": (times["OpenCV"], [_person_in(each) for each in opencv["found"]]),
    }
    points = {name: (time, _precision(found, truths)) for name, (time, found) in curves.items()}
    (work / "frame.json").write_text(json.dumps(points))
    heading("Detector", "AP50 on these frames")
    for name, (_, precision) in points.items():
        row(name, precision)


def photographs(data: Path, work: Path) -> None:
    """docs/benchmarks.md says how to hold all our compiled code to AVX2."""
    model = detector.load(work / "people.npz")
    peer = _dlib_people(list(derived.street_frames(data, "train", 30)))
    contenders = {
        "dlib": lambda each: peer(each, 0),
        "one core": partial(model.detect, min_size=SMALLEST, jobs=1),
        "two cores": partial(model.detect, min_size=SMALLEST, jobs=2),
    }
    heading("Frames", "dlib, ms", "Ours, ms", "× dlib", "Two cores, × one")
    for name, frames in (
        ("pasted", _frames(data)),
        ("whole", derived.street_photographs(data, 40)),
    ):
        theirs, one, two = milliseconds(contenders, frames).values()
        row(name, theirs, one, theirs / one, one / two)


def _rows(found: detector.Detections) -> np.ndarray:
    return np.column_stack([found.boxes, found.scores])


def _person_in(windows: list) -> np.ndarray:
    """The peers report their whole window, of which a person fills 40×96 parts in 64×128."""
    rows = np.reshape(windows, (-1, 5))
    rows[:, :4] = around(centres(rows[:, :4]), sizes(rows[:, :4]) * (40 / 64, 96 / 128))
    return rows[np.argsort(-rows[:, 4])]


def _precision(found: list[np.ndarray], truths: list[np.ndarray]) -> float:
    claims = [match(f[:, :4], t, as_boxes(), 0.5) for f, t in zip(found, truths, strict=True)]
    scores = np.concatenate(found)[:, 4]
    return average_precision(scores, np.concatenate(claims) >= 0, sum(map(len, truths)))


def _dlib_people(scenes: list[derived.Scene]):
    samples = [
        Sample(pixels, "", (640, 480), np.hstack([b[:, :2] - spare, b[:, 2:] + spare]), ("",) * 2)
        for pixels, b in scenes
        for spare in [(b[:, 3:] - b[:, 1:2]) / SMALLEST * (12, 16)]
    ]
    with TemporaryDirectory() as folder:
        return peer_dlib.train(samples, "", Path(folder), area=64 * 128)[0]


def _opencv_people(frames: list[np.ndarray], work: Path) -> dict:
    python = work / "opencv4/bin/python"
    if not python.exists():
        venv.create(work / "opencv4", with_pip=True)
    _run(python, "-m", "pip", "install", "opencv-python-headless<5")
    np.save(work / "frames.npy", frames)
    return json.loads(_run(python, Path(__file__).with_name("peer_opencv.py"), work / "frames.npy"))


def stages(data: Path, work: Path) -> None:
    """Each stage of a frame alone, on one core, beside what the machine can do."""
    cv2.setNumThreads(1)
    model, frames = detector.load(work / "people.npz"), _frames(data)
    [template] = model.make_search(min_size=SMALLEST).templates(View())
    generator, first = template.generator, Pyramid(frames[0])
    bands = planning.plan_bands(640, 480, (generator.scan((640, 480)),), planning.BAND_PIXELS)
    levels = [make_level(first, b.extractors, b.cell, b.stride, b.rows, b.columns) for b in bands]
    vectors = [forward(Pyramid(each), [template], True)[0].vectors for each in frames]
    maps = [level.maps[CELLS].copy() for level in levels]

    def resize(index: int) -> list[np.ndarray]:
        grey = Pyramid(frames[index]).grey
        return [grey.grid(b.stride / b.cell, 0, 0, *_extent(b)) for b in bands]

    resized = resize(0)
    scans = [(level, band.corners[0]) for level, band in zip(levels, bands, strict=True)]
    contenders = {
        "resize": resize,
        "HOG": lambda _: list(map(hog, resized, [template.window.cell] * len(maps), maps)),
        "linear stage": lambda _: [generator.slide(*each) for each in scans],
        "kernel SVM": lambda index: run_single_threaded(template.classifier.decide, vectors[index]),
        "whole frame": lambda index: model.detect(frames[index], min_size=SMALLEST, jobs=1),
    }
    times = milliseconds(contenders, range(len(frames)))
    pixels, length = sum(each.size for each in resized), template.window.length
    passed, supports = np.mean([len(each) for each in vectors]), template.support_vectors
    scanned, width = (
        generator.count_windows((640, 480)),
        len(template.classifier.transform),
    )
    amounts = {
        "resize": (pixels, f"{pixels:,} pixels"),
        "HOG": (pixels, f"{pixels:,} pixels"),
        "linear stage": (scanned * length, f"{scanned:,} windows × {length:,} bytes"),
        "kernel SVM": (
            passed * (supports + length) * width,
            f"{passed:.0f} windows × {supports:,} vectors",
        ),
    }
    heading("Stage", "ms", "Work", "Billions a second")
    for name, (amount, what) in amounts.items():
        row(name, f"{times[name]:.2f}", what, f"{amount / times[name] / 1e6:.1f}")
    row("whole frame", f"{times['whole frame']:.2f}", "", "")
    small, large = products.aligned_zeros((64, 4096)) + 1, np.ones(1 << 28, np.uint8)
    small = products.aligned(small)
    limits = {"dot": lambda _: products.dot_products(small, small), "read": lambda _: large.max()}
    times = milliseconds(limits, range(3))
    row("limit: products in cache", "", "", f"{64 * small.size / times['dot'] / 1e6:.0f}")
    row("limit: bytes from memory", "", "", f"{large.size / times['read'] / 1e6:.0f}")


def _extent(band: planning.Band) -> list[int]:
    return [len(cells) * band.cell + 2 * border(band.cell) for cells in (band.rows, band.columns)]


def commands(data: Path, work: Path) -> None:
    """Whole processes, start-up included."""
    compileall.compile_dir(Path(detector.__file__).parent, quiet=1)  # as pip does on installing
    with TemporaryDirectory() as folder:
        frames = _frames(data, 200)
        for index in range(2000):
            write_image(f"{folder}/{index}.jpg", frames[index % len(frames)])
        detect = (*COMMAND, "detect", work / "people.npz", "--min-size", SMALLEST)
        single = {
            "import numba, cv2": lambda _: _run(sys.executable, "-c", "import numba, cv2"),
            "detect, one image": lambda _: _run(*detect, f"{folder}/0.jpg"),
            "--help": lambda _: _run(*COMMAND, "--help"),
        }
        batches = {
            "2,000 images, one core": lambda _: _run(*detect, folder, "--jobs", 1),
            "2,000 images, two cores": lambda _: _run(*detect, folder, "--jobs", 2),
            "limit: two one-core runs at once": lambda _: _twice(*detect, folder, "--jobs", 1),
        }
        heading("Command", "Seconds", "Against the first of its kind")
        for times in (milliseconds(single, [0], 7), milliseconds(batches, [0], 2)):
            for name, time in times.items():
                row(name, time / 1000, time / next(iter(times.values())))


def labels(data: Path, work: Path) -> None:
    model = detector.load(work / "chess.npz")
    frames = [read_image(path, True) for path in sorted((data / "chess/test").glob("*.jpg"))]
    contenders = {"all": partial(model.detect, jobs=1)}
    for label in model.labels:
        own = tuple(each for each in model.model.templates if each.label == label)
        single = detector.Detector(replace(model.model, templates=own))
        contenders[label] = partial(single.detect, jobs=1)
    together, *apart = milliseconds(contenders, frames, 2).values()
    heading("Twelve labels, ms", "One label, mean", "Ratio")
    row(together, np.mean(apart), together / np.mean(apart))


def training(data: Path, work: Path) -> None:
    annotations = public.annotations(data, "cells", "train")
    _, ours = trained(
        work / "wbc.npz", boxes=annotations, labels="WBC", jobs=2, **public.UPRIGHT_HOG
    )
    with TemporaryDirectory() as folder:
        _, peer = in_new_process(_dlib_white_cells, annotations, Path(folder))
    heading("Training on white cells", "Seconds", "Peak, MB", "× dlib")
    for name, cost in (("detector", ours), ("dlib", peer)):
        row(
            name, f"{cost.seconds:.1f}", round(cost.megabytes), f"{peer.seconds / cost.seconds:.1f}"
        )


def _dlib_white_cells(annotations: Path, folder: Path) -> None:
    peer_dlib.train(read_annotations(annotations).samples, "WBC", folder, peer_dlib.WINDOW**2)


if __name__ == "__main__":
    run_parts([frame, photographs, stages, commands, labels, training], __doc__)
