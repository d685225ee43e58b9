"""Deep models beside YOLO11n on one core: the time to detect and to train, and accuracy.

    python scripts/benchmark_deep.py --peer PYTHON [SET...] [--backbones fast accurate]

PYTHON is that of an environment for `peer_yolo.py`.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import public_sets as public
from benchmark_accuracy import label_metrics
from measuring import heading, milliseconds, row, trained

import detector
from detector.datasets.annotations import read_annotations
from detector.networks.sessions import Sessions
from detector.runtime.threads import limit_threads

SETS = ("aquarium", "potholes", "raccoon", "solar")
TIMED_IMAGES = 12


def time_beside(model: detector.Detector, yolo: Sessions, images: list[np.ndarray]) -> list[float]:
    """Return the milliseconds of our whole `detect`, and of YOLO's network alone at 640×480."""
    blank = np.random.default_rng(0).random((1, 3, 480, 640), np.float32)
    with limit_threads(1):
        return list(
            milliseconds(
                {"ours": model.detect, "YOLO": lambda _: yolo.run(blank)}, images, 2
            ).values()
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--peer", required=True, help="a Python that has Ultralytics")
    parser.add_argument("--backbones", nargs="+", default=["fast", "accurate"])
    parser.add_argument("--data", type=Path, default=public.DEFAULT_FOLDER, help="the public sets")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="for models")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    command = options.peer, Path(__file__).with_name("peer_yolo.py"), options.work / "yolo11n.onnx"
    pass_seconds = float(subprocess.check_output(command, text=True).split()[-1])
    yolo = Sessions(command[-1].read_bytes())
    heading(
        *("Set", "Backbone", "AP50", "mAP50-95", "F1", "Oriented AP50", "ms an image", "× YOLO11n"),
        *("Training, CPU s", "× YOLO11n's passes", "Peak, MB", "File, MB"),
    )
    for name in options.sets:
        training, test = (
            read_annotations(public.annotations(options.data, name, part))
            for part in ("train", "test")
        )
        images = [
            each.pixels(True) for each in test.samples[:: len(test.samples) // TIMED_IMAGES + 1]
        ]
        for backbone in options.backbones:
            with tempfile.TemporaryDirectory() as os.environ["DETECTOR_CACHE_DIR"]:  # no maps yet
                path = options.work / f"{name}-{backbone}.npz"
                model, cost = trained(path, boxes=training, backbone=backbone, jobs=1)
            metrics = np.mean(list(label_metrics(model, test).values()), axis=0)[:4].tolist()
            ours, theirs = time_beside(model, yolo, images)
            passes = cost.cpu_seconds / (pass_seconds * len(training.samples))
            row(
                *(name, backbone, *metrics, round(ours), f"{ours / theirs:.2f}"),
                *(round(cost.cpu_seconds), f"{passes:.2f}", round(cost.megabytes)),
                round(path.stat().st_size / 1e6),
            )


if __name__ == "__main__":
    main()
