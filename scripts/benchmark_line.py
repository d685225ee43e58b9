"""Regions, and counting across a line beside ByteTrack, on the washers photographs."""

import json
import subprocess
import time
import venv
from functools import partial
from pathlib import Path

import numpy as np
import public_sets as public
from measuring import heading, milliseconds, row, run_parts, trained

import detector
from detector.datasets.annotations import read_annotations
from detector.evaluation.matching import match
from detector.geometry.boxes import as_boxes, centres, sizes
from detector.geometry.regions import Region
from detector.io.images.files import read_image

PHOTOGRAPHS = 4
VIEW = 320  # the camera's width in pixels
LINE = (VIEW / 2, 0, VIEW / 2, 1080)


def _washers(data: Path, work: Path) -> tuple[detector.Detector, tuple]:
    """The model, and the first few test photographs."""
    if not (path := work / "washers-line.npz").exists():
        trained(path, **public.training_arguments(data, "washers"))
    samples = read_annotations(public.annotations(data, "washers", "test")).samples
    return detector.load(path), samples[:PHOTOGRAPHS]


def region(data: Path, work: Path) -> None:
    """Each quarter of the image, and the quarter in its middle, where most objects lie."""
    model, samples = _washers(data, work)
    images = [read_image(each.image, True) for each in samples]
    regions = {f"from {x}, {y}": (x, y, x + 960, y + 540) for x in (0, 960) for y in (0, 540)}
    regions = {"whole": None} | regions | {"middle": (480, 270, 1440, 810)}
    contenders = {name: partial(model.detect, jobs=1, region=r) for name, r in regions.items()}
    times, whole = milliseconds(contenders, images, 2), [model.detect(each) for each in images]
    heading("Region", "ms", "× whole", "Objects", "The whole image's there", "With the same score")
    for name, points in regions.items():
        area = Region.of(points or (0, 0, 1920, 1080))
        there = np.concatenate([each.scores[area.contains(centres(each.boxes))] for each in whole])
        own = np.concatenate([contenders[name](each).scores for each in images])
        ratio = times[name] / times["whole"]
        row(name, round(times[name]), ratio, len(own), len(there), np.isin(own, there).sum())


def belt(data: Path, work: Path) -> None:
    """Each photograph pans past the camera. An error is a sum of differences, by photograph."""
    model, samples = _washers(data, work)
    pans = [_pan(model, each) for each in samples]
    heading(
        *("Widths a frame", "Missed", "Detected objects", "Counted", "Error"),
        *("ByteTrack's error", "Trusting all", "ms a frame", "ByteTrack's ms"),
    )
    for every, missed in ((1, 0), (2, 0), (2, 0.2), (4, 0)):
        random, results, total = np.random.default_rng(0), [], 0
        for (step, frames), sample in zip(pans, samples, strict=True):
            frames = [each[random.random(len(each)) >= missed] for each in frames[::every]]
            counts, seconds = zip(_ours(frames), *_bytetrack(frames, model, work), strict=True)
            detected = _crossing(frames, step * every, sample.boxes)
            results.append([detected, *counts, *seconds[:2]])
            total += len(frames)
        table = np.array(results)
        errors = np.abs(table[:, 1:4] - table[:, :1]).sum(axis=0).astype(int)
        sums = table.sum(axis=0)
        row(
            f"{every / 4:g}",
            f"{missed:.0%}",
            *sums[:2].astype(int),
            *errors,
            *1000 * sums[4:] / total,
        )


def _pan(model: detector.Detector, sample) -> tuple[int, list[detector.Detections]]:
    """At a quarter of the median object's width a frame, with a sensor's noise."""
    random, step = np.random.default_rng(0), round(np.median(sizes(sample.boxes)[:, 0]) / 4)
    pixels = read_image(sample.image, True)
    views = (pixels[:, x : x + VIEW] for x in range(0, pixels.shape[1] - VIEW, step))
    noisy = (
        (each + random.normal(0, 3, each.shape)).clip(0, 255).astype(np.uint8) for each in views
    )
    return step, list(model.detect_batch(noisy))


def _crossing(frames: list[detector.Detections], step: int, objects: np.ndarray) -> int:
    """How many objects were detected on both sides of the line.

    The known pan lays each detection on the annotated `objects`. One that claims none of them
    adds an object, since a false alarm that lasts is as much for a tracker to count.
    """
    before, after = set(), set()
    for number, found in enumerate(frames):
        boxes = found.boxes + np.tile((number * step, 0), 2)
        claims = match(boxes, objects, as_boxes(), 0.3)
        is_new, is_before = claims < 0, centres(found.boxes)[:, 0] > LINE[0]
        claims[is_new] = len(objects) + np.arange(is_new.sum())
        objects = np.vstack([objects, boxes[is_new]])
        before.update(claims[is_before])
        after.update(claims[~is_before])
    return len(before & after)


def _ours(frames: list[detector.Detections]) -> tuple[int, float]:
    tracker, counter = detector.Tracker(), detector.LineCounter(LINE)
    detector.Tracker().update(frames[0])  # loads the compiled code
    started = time.perf_counter()
    for found in frames:
        counter.update(tracker.update(found))
    counter.finish()
    return counter.counts.total(), time.perf_counter() - started


def _bytetrack(frames: list[detector.Detections], model: detector.Detector, work: Path) -> list:
    python = work / "trackers/bin/python"
    if not python.exists():  # it brings another OpenCV, which would overwrite ours
        venv.create(work / "trackers", with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "trackers"], check=True)
    rows = [
        np.column_stack([f.boxes, f.scores, [model.labels.index(n) for n in f.labels]]).tolist()
        for f in frames
    ]
    command, job = (
        [python, Path(__file__).with_name("peer_bytetrack.py")],
        {"line": LINE, "frames": rows},
    )
    return json.loads(subprocess.check_output(command, input=json.dumps(job).encode()))


if __name__ == "__main__":
    run_parts([region, belt], __doc__)
