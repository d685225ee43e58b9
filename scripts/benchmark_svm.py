"""Time `detector.svm.SVC` beside scikit-learn-intelex and LIBSVM, and print Markdown tables.

    python scripts/benchmark_svm.py [--data DIR] [--sets hog patches a9a] [--without-libsvm]

All get the same float32 rows, C, γ, tolerance and cache, and may use every core. LIBSVM is
timed in two builds, and the faster counts: scikit-learn's (dense) and its makers' (sparse).
It needs scikit-learn-intelex, and the `test` extra.
"""

import argparse
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.sparse import csr_matrix
from scipy.stats import gmean

from detector.features.hog import CHANNELS, border, hog
from detector.features.pixels import standardise
from detector.io.images.files import read_image
from detector.svm import SVC
from detector.svm.libsvm.data import read_data
from detector.svm.libsvm.text import widened

TOLERANCE, CACHE_MB = 1e-3, 200
REPEATS = 3  # the best counts; LIBSVM, which is slow, runs once
COMPARED_ROWS = 500  # held-out rows on which scores are compared with LIBSVM's
CELL, COLUMNS, ROWS = 8, 6, 11


@dataclass
class Problem:
    """Rows of bytes. Times `unit`, they are the float rows."""

    rows: np.ndarray
    labels: np.ndarray
    held_out: np.ndarray
    unit: float
    cost: float
    gamma: float  # for the float rows

    @classmethod
    def of_images(cls, positives: list, negatives: list, held_out: list) -> "Problem":
        """With the detector's starting point: C = 10, and γ = 1 / mean squared distance."""
        rows, unit = np.array(positives + negatives), 1 / 128
        labels = np.repeat([1, -1], [len(positives), len(negatives)])
        gamma = 1 / (2 * rows.var(axis=0).sum() * unit**2)
        return cls(rows, labels, np.array(held_out), unit, 10.0, gamma)


def grey_images(folder: Path) -> list[np.ndarray]:
    return [read_image(path, colour=False) for path in sorted(folder.iterdir())]


def people(data: Path) -> Problem:
    """HOG of INRIA's crops, their mirror images, and random windows of its person-free scenes."""
    random = np.random.default_rng(0)
    size = COLUMNS * CELL + 2 * border(CELL), ROWS * CELL + 2 * border(CELL)

    def describe(crop: np.ndarray) -> np.ndarray:
        cells = np.zeros((ROWS, COLUMNS, CHANNELS), np.uint8)
        hog(cv2.resize(crop, size, interpolation=cv2.INTER_AREA), CELL, cells)
        return cells.ravel()

    def background(folder: Path, count: int) -> list[np.ndarray]:
        scenes, windows = grey_images(folder), []
        for number in range(count):
            scene = scenes[number % len(scenes)]
            zoom = min(random.uniform(1, 2), *np.divide(scene.shape, (160, 96)))
            height, width = int(160 * zoom), int(96 * zoom)
            top, left = random.integers(np.subtract(scene.shape, (height, width)) + 1)
            windows.append(describe(scene[top : top + height, left : left + width]))
        return windows

    crops = grey_images(data / "people/train/pos")
    positives = [describe(view) for crop in crops for view in (crop, crop[:, ::-1])]
    negatives = background(data / "people/train/neg", 9500 - len(positives))
    held_out = [describe(np.pad(c, 13, "edge")) for c in grey_images(data / "people/test/pos")]
    held_out += background(data / "people/test/neg", 5000 - len(held_out))
    return Problem.of_images(positives, negatives, held_out)


def patches(data: Path) -> Problem:
    """MIT CBCL's 19×19 faces and non-faces, normalised for contrast."""

    def normalised(folder: str) -> list[np.ndarray]:
        rows = np.array([each.ravel() for each in grey_images(data / "patches" / folder)])
        standardise(rows)
        return list(rows)

    held_out = normalised("test/pos") + normalised("test/neg")
    return Problem.of_images(normalised("train/pos"), normalised("train/neg"), held_out)


def a9a(data: Path) -> Problem:
    """Census records as 123 binary features, with LIBSVM's default C and γ."""
    rows, labels = read_data(data / "libsvm/a9a")
    held_out = widened(read_data(data / "libsvm/a9a.t")[0], rows.shape[1])
    rows, held_out = (part.toarray()[:, 1:].astype(np.uint8) for part in (rows, held_out))
    return Problem(rows, labels.astype(int), held_out, 1.0, 1.0, 1 / rows.shape[1])


SETS = {"hog": people, "patches": patches, "a9a": a9a}


def best_time(work: Callable[[], Any], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        time.sleep(0.2)  # the last contender's threads stop spinning
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def time_official_libsvm(problem: Problem, rows: np.ndarray) -> float:
    from libsvm.svmutil import svm_parameter, svm_problem, svm_train

    converted = svm_problem(problem.labels.astype(float), csr_matrix(rows, dtype=float))
    flags = svm_parameter(f"-q -c {problem.cost} -g {problem.gamma} -e {TOLERANCE} -m {CACHE_MB}")
    return best_time(lambda: svm_train(converted, flags), repeats=1)


def measure(problem: Problem, with_libsvm: bool) -> dict[str, float]:
    from sklearn.svm import SVC as LibsvmSVC
    from sklearnex.svm import SVC as IntelexSVC

    shared = {"C": problem.cost, "kernel": "rbf", "tol": TOLERANCE, "cache_size": CACHE_MB}
    floats = [part * np.float32(problem.unit) for part in (problem.rows, problem.held_out)]
    contenders = {
        "ours": (SVC(gamma=problem.gamma, **shared), *floats),
        "bytes": (
            SVC(gamma=problem.gamma * problem.unit**2, **shared),
            problem.rows,
            problem.held_out,
        ),
        "intelex": (IntelexSVC(gamma=problem.gamma, **shared), *floats),
    }
    if with_libsvm:
        contenders["libsvm"] = LibsvmSVC(gamma=problem.gamma, **shared), *floats
    compared = np.linspace(0, len(problem.held_out) - 1, COMPARED_ROWS).astype(int)
    figures, scores = {}, {}

    def run(name: str, model: Any, rows: np.ndarray, held_out: np.ndarray) -> None:
        repeats = 1 if name == "libsvm" else REPEATS
        figures[f"fit {name}"] = best_time(lambda: model.fit(rows, problem.labels), repeats)
        scores[name] = model.decision_function(held_out[compared])
        if name != "libsvm":
            figures[f"predict {name}"] = best_time(lambda: model.decision_function(held_out))

    for name, contender in contenders.items():
        run(name, *contender)
    if with_libsvm:
        builds = figures["fit libsvm"], time_official_libsvm(problem, floats[0])
        print("LIBSVM: {:.1f} s dense, {:.1f} s sparse".format(*builds), file=sys.stderr)
        figures["fit libsvm"] = min(builds)
    for name in ("ours", "bytes", "intelex"):
        figures[f"error {name}"] = np.abs(scores[name] - scores.get("libsvm", np.nan)).max()
    return {"fit libsvm": np.nan, "vectors": len(contenders["ours"][0].support_), **figures}


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(cells), "|")
    print(flush=True)


def print_times(results: dict[str, dict[str, float]], task: str, peers: list[str]) -> None:
    names = ["ours", "bytes", *peers]
    ratios = [(peer, ours) for ours in ("ours", "bytes") for peer in peers]
    times = np.array([[result[f"{task} {name}"] for name in names] for result in results.values()])
    gains = np.column_stack(
        [times[:, names.index(a)] / times[:, names.index(b)] for a, b in ratios]
    )
    rows = [
        [title, *(f"{t:.3f}" for t in seconds), *(f"{g:.1f}×" for g in gain)]
        for title, seconds, gain in zip(results, times, gains, strict=True)
    ]
    rows.append(["geometric mean", *[""] * len(names), *(f"{g:.2f}×" for g in gmean(gains))])
    print_table([f"{task}, seconds", *names, *(f"{a} / {b}" for a, b in ratios)], rows)


def print_memory() -> None:
    """What a fit of 100,000 rows allocates, beyond the rows themselves."""
    random = np.random.default_rng(0)
    rows = random.standard_normal((100_000, 50), np.float32)
    labels = rows[:, 0] + rows[:, 1] ** 2 / 2 > 2
    SVC().fit(rows[:1000], labels[:1000])  # loading compiled code allocates too
    tracemalloc.start()
    start = time.perf_counter()
    model = SVC(C=10, cache_size=CACHE_MB).fit(rows, labels)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print_table(
        ["random rows", "vectors", "seconds", "data, MB", "cache, MB", "peak allocation, MB"],
        [
            ["100,000 × 50", f"{len(model.support_):,}", f"{seconds:.1f}"]
            + [f"{size / 2**20:.0f}" for size in (rows.nbytes, CACHE_MB * 2**20, peak)]
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    default_data = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser.add_argument("--data", type=Path, default=default_data)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--without-libsvm", action="store_true", help="it takes most of the time")
    arguments = parser.parse_args()
    results = {}
    for name in arguments.sets:
        problem = SETS[name](arguments.data)
        title = "{}, {:,} × {:,}".format(name, *problem.rows.shape)
        results[title] = measure(problem, not arguments.without_libsvm)
    print_times(results, "fit", ["intelex", "libsvm"])
    print_times(results, "predict", ["intelex"])
    names = ["ours", "bytes", "intelex"]
    print_table(
        ["largest difference from LIBSVM's scores", "vectors", *names],
        [
            [title, f"{result['vectors']:,}", *(f"{result[f'error {name}']:.1e}" for name in names)]
            for title, result in results.items()
        ],
    )
    print_memory()


if __name__ == "__main__":
    main()
