"""Speed beside release 1.0 on the hard sets, on one core. Needs the project's git history.

The two versions run side by side, each in a process of its own, so that they share any noise.
"""

import json
import os
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import public_sets as public
from measuring import heading, peak_megabytes, row, run_parts

import detector
from detector.datasets.annotations import read_annotations

RELEASE = "0b5ee37"
PROJECT = Path(__file__).resolve().parents[1]
IMAGES = {
    "pcb": 8,
    "washers": 3,
    "solar": 3,
    "aquarium": 3,
}  # timed: the release takes seconds each


def _release(work: Path) -> Path:
    if not (work / RELEASE).exists():
        subprocess.run(
            ["git", "archive", "-o", work / "release.tar", RELEASE], cwd=PROJECT, check=True
        )
        with tarfile.open(work / "release.tar") as archive:
            archive.extractall(work / RELEASE, filter="data")
    return work / RELEASE


def _measure(package: Path, *arguments: object, **environment: str) -> dict:
    """Calls a function of this file, with `detector` imported from that folder."""
    function, *rest = map(str, arguments)
    code = f"import json, {Path(__file__).stem} as own; print(json.dumps(own.{function}(*{rest})))"
    environment |= {"PYTHONPATH": os.pathsep.join(map(str, (package, Path(__file__).parent)))}
    options = {"env": os.environ | environment, "cwd": package, "check": True}
    return json.loads(
        subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, **options).stdout
    )


def train_and_time(data: str, name: str, path: str, effort: str = "") -> dict:
    """Uses only what the release has too."""
    boxes, test = (public.annotations(Path(data), name, part) for part in ("train", "test"))
    started = time.process_time()
    detector.train(boxes=boxes, jobs=1, **({"effort": effort} if effort else {})).save(path)
    figures = {"train": time.process_time() - started, "memory": peak_megabytes()}
    model, samples = detector.load(path), read_annotations(test).samples
    images = [each.image for each in samples[:: len(samples) // IMAGES[name]][: IMAGES[name]]]
    for measure, threshold in (("detect", None), ("evaluate", 0)):
        started = time.process_time()
        for image in images:
            model.detect(image, threshold, jobs=1)
        figures[measure] = (time.process_time() - started) / len(images)
    if effort:
        figures["ap50"] = detector.evaluate(model, boxes=test, jobs=1).ap50
    return figures | {"file": Path(path).stat().st_size / 1e6}


def _part(name: str):
    def part(data: Path, work: Path) -> None:
        release = _release(work)
        for package in (release, PROJECT):
            _measure(package, "first_calls", data, work / "first.npz", "train")  # to compile
        with ThreadPoolExecutor(1) as thread:
            old = thread.submit(_measure, release, "train_and_time", data, name, work / "old.npz")
            new, quick = (
                _measure(
                    PROJECT, "train_and_time", data, name, work / f"{name}-{effort}.npz", effort
                )
                for effort in ("normal", "quick")
            )
        heading(name, "Release", "Normal", "Ratio", "Quick", "Ratio")
        for key, before in old.result().items():
            row(key, before, *(x for now in (new, quick) for x in (now[key], before / now[key])))
        row("AP50", "", new["ap50"], "", quick["ap50"], "")

    part.__name__ = name
    return part


def first_calls(data: str, path: str, call: str) -> float:
    """Seconds for a job so small that, with an empty cache, compiling is nearly all of it."""
    cars, started = Path(data, "cars"), time.process_time()
    if call == "train":
        crops = (sorted((cars / "train" / kind).iterdir())[:20] for kind in ("pos", "neg"))
        detector.train(*crops, jobs=1).save(path)
    else:
        detector.load(path).detect(next((cars / "test").iterdir()), jobs=1)
    return time.process_time() - started


def compiling(data: Path, work: Path) -> None:
    heading("First call, less the second", "Release, s", "Now, s", "Ratio")
    for call in ("train", "detect"):
        seconds = []
        for index, package in enumerate((_release(work), PROJECT)):
            with TemporaryDirectory() as cache:
                arguments = package, "first_calls", data, work / f"first-{index}.npz", call
                cold, warm = (_measure(*arguments, NUMBA_CACHE_DIR=cache) for _ in range(2))
            seconds.append(cold - warm)
        row(call, *seconds, seconds[0] / seconds[1])


if __name__ == "__main__":
    run_parts([*map(_part, IMAGES), compiling], __doc__)
