"""Regions, counting across a line beside ByteTrack, and the tracker's cost in a crowd."""

import json
import pickle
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
from detector.geometry.boxes import around, as_boxes, centres, sizes
from detector.geometry.regions import Region
from detector.io.images.files import read_image

REGION_PHOTOGRAPHS = 4
MODEL = "washers.npz"  # from plain training, as the accuracy benchmark leaves it
VIEW = 320  # the camera's width in pixels
LINE = (VIEW / 2, 0, VIEW / 2, 1080)


def _washers(data: Path, work: Path) -> tuple[detector.Detector, tuple]:
    """Return the model, and the test photographs."""
    if not (path := work / MODEL).exists():
        trained(path, **public.training_arguments(data, "washers"))
    samples = read_annotations(public.annotations(data, "washers", "test")).samples
    return detector.load(path), samples


def region(data: Path, work: Path) -> None:
    """Each quarter of the image, and the quarter in its middle, where most objects lie."""
    model, samples = _washers(data, work)
    images = [read_image(each.image, True) for each in samples[:REGION_PHOTOGRAPHS]]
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
    pans = [_load_pan(model, each, work / f"pan-{n}.pickle") for n, each in enumerate(samples)]
    heading(
        *("Widths a frame", "Missed", "Detected objects", "Counted", "Distinct"),
        *("Error", "Share", "Of the first four"),
        *("ByteTrack's error", "Trusting all", "ms a frame", "ByteTrack's ms"),
    )
    for every, missed in ((1, 0), (2, 0), (2, 0.2), (4, 0)):
        random, results = np.random.default_rng(0), []
        videos = [[f[random.random(len(f)) >= missed] for f in pan[::every]] for _, pan in pans]
        peers, total = _bytetrack(videos, model, work), sum(map(len, videos))
        for (step, _), frames, peer, sample in zip(pans, videos, peers, samples, strict=True):
            counts, seconds = zip(_ours(frames), *peer, strict=True)
            detected = _crossing(frames, step * every, sample.boxes)
            results.append([detected, *counts, *seconds[:2], _count_distinct(frames, model)])
        table = np.array(results)
        differences = np.abs(table[:, 1:4] - table[:, :1]).astype(int)
        ours, *theirs = differences.sum(axis=0)
        sums = table.sum(axis=0)
        row(
            f"{every / 4:g}",
            f"{missed:.0%}",
            *sums[[0, 1, 6]].astype(int),
            ours,
            f"{ours / sums[0]:.1%}",
            f"{differences[:4, 0].sum() / table[:4, 0].sum():.1%}",
            *theirs,
            *1000 * sums[4:6] / total,
        )


def crowd(data: Path, work: Path) -> None:
    """The time to track and count a frame, with a tenth of the objects missed in each."""
    heading("Layout", "Objects", "ms a frame", "× 300", "Identities that changed")
    for layout in ("square", "strip"):
        scenes = {count: _make_crowd(count, layout) for count in (300, 3000)}
        results = {count: min(_follow_crowd(s) for _ in range(3)) for count, s in scenes.items()}
        for count, (seconds, changes) in results.items():
            row(layout, count, f"{1000 * seconds:.1f}", f"{seconds / results[300][0]:.1f}", changes)


def _make_crowd(count: int, layout: str) -> list[tuple[np.ndarray, detector.Detections]]:
    """Return each frame's objects and detections. They are 20 pixels wide, and move 5 a frame."""
    random, rows = np.random.default_rng(0), 5 if layout == "strip" else round(count**0.5)
    places = 40 * np.column_stack(np.divmod(np.arange(count), rows)) + 20.0
    places += random.uniform(-8, 8, places.shape)
    frames = []
    for number in range(20):
        seen = np.flatnonzero(random.random(count) > 0.1)
        now = places[seen] + (5 * number, 0) + random.normal(0, 0.8, (len(seen), 2))
        scores, labels = np.ones(len(seen)), np.full(len(seen), "part")
        frames.append((seen, detector.Detections(around(now, np.full(2, 20)), scores, labels)))
    return frames


def _follow_crowd(frames: list[tuple[np.ndarray, detector.Detections]]) -> tuple[float, int]:
    """Return the processor's seconds a frame, and how often an object got another identity."""
    tracker, counter = detector.Tracker(), detector.LineCounter(LINE)
    seconds, pairs = 0.0, set()
    for objects, found in frames:
        started = time.process_time()
        counter.update(tracked := tracker.update(found))
        seconds += time.process_time() - started
        pairs.update(zip(objects.tolist(), tracked.track_ids.tolist(), strict=True))
    return seconds / len(frames), len(pairs) - len(dict(pairs))


def _load_pan(
    model: detector.Detector, sample, path: Path
) -> tuple[int, list[detector.Detections]]:
    """Keep each pan's detections beside the model, since finding them takes most of the time."""
    if not path.exists() or path.stat().st_mtime < path.with_name(MODEL).stat().st_mtime:
        path.write_bytes(pickle.dumps(_pan(model, sample)))
    return pickle.loads(path.read_bytes())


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
    started = time.perf_counter()
    for found in frames:
        counter.update(tracker.update(found))
    counter.finish()
    return counter.counts.total(), time.perf_counter() - started


def _count_distinct(frames: list[detector.Detections], model: detector.Detector) -> int:
    tracker = detector.Tracker()
    counter = detector.VideoCounter(detector.Inspection(model, distinct=True))
    for found in frames:
        counter.update(tracker.update(found))
    return sum(counter.finish().counts.values())


def _bytetrack(
    videos: list[list[detector.Detections]], model: detector.Detector, work: Path
) -> list:
    python = work / "trackers/bin/python"
    if not python.exists():  # it brings another OpenCV, which would overwrite ours
        venv.create(work / "trackers", with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "trackers"], check=True)

    def as_rows(found: detector.Detections) -> list:
        labels = [model.labels.index(each) for each in found.labels]
        return np.column_stack([found.boxes, found.scores, labels]).tolist()

    command = [python, Path(__file__).with_name("peer_bytetrack.py")]
    job = {"line": LINE, "videos": [list(map(as_rows, frames)) for frames in videos]}
    return json.loads(subprocess.check_output(command, input=json.dumps(job).encode()))


if __name__ == "__main__":
    run_parts([region, belt, crowd], __doc__)
