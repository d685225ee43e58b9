"""Clocks, memory and tables, for the benchmarks."""

import argparse
import logging
import multiprocessing
import re
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from public_sets import DEFAULT_FOLDER

import detector


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float  # of all threads


def in_new_process(function: Callable, *arguments: Any, **named: Any) -> tuple[Any, Cost]:
    """The result, with the call's time and the whole process's peak memory. Needs Linux."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measured, function, arguments, named).result()


def _measured(function: Callable, arguments: tuple, named: dict) -> tuple[Any, Cost]:
    started, used = time.perf_counter(), time.process_time()
    result = function(*arguments, **named)
    return result, Cost(time.perf_counter() - started, peak_megabytes(), time.process_time() - used)


def peak_megabytes() -> float:
    """Unlike `getrusage`, this does not start from the parent's peak."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def trained(path: Path, **arguments: Any) -> tuple[detector.Detector, Cost]:
    _, cost = in_new_process(_train, path, arguments)
    return detector.load(path), cost


def _train(path: Path, arguments: dict) -> None:
    """Tell on standard error what the race between methods finds, and its CPU seconds."""

    def add_time(record: logging.LogRecord) -> bool:
        record.cpu = time.process_time()
        return True

    handler = logging.StreamHandler()
    handler.addFilter(add_time)
    handler.setFormatter(logging.Formatter("At %(cpu).0f s:\n%(message)s"))
    for name in ("race", "recipe"):
        logging.getLogger(f"detector.training.{name}").addHandler(handler)
        logging.getLogger(f"detector.training.{name}").setLevel(logging.INFO)
    detector.train(**arguments).save(path)


def milliseconds(
    contenders: Mapping[str, Callable], frames: Sequence, repeats: int = 5
) -> dict[str, float]:
    """The mean over frames of each one's best time. They take turns, and so share any noise."""
    times = np.empty((repeats + 1, len(contenders), len(frames)))
    for repeat in times:
        for row, contender in zip(repeat, contenders.values(), strict=True):
            for index, frame in enumerate(frames):
                started = time.perf_counter()
                contender(frame)
                row[index] = time.perf_counter() - started
    return dict(zip(contenders, 1000 * times[1:].min(axis=0).mean(axis=1), strict=True))


def row(*cells: object) -> None:
    """Print a row of a Markdown table. NaN is left blank."""
    texts = (f"{c:.3f}".replace("nan", "") if isinstance(c, float) else str(c) for c in cells)
    print("|", " | ".join(texts), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def run_parts(parts: Sequence[Callable], description: str) -> None:
    """A command line that runs the named parts, or all. Each gets the data and a work folder."""
    names = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(names)}")
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="the public sets")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="for models")
    arguments = parser.parse_args()
    if not arguments.data.is_dir() or set(arguments.parts) - set(names):
        parser.error(f"--data must be a folder, and the parts any of: {', '.join(names)}")
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts or names:
        names[name](arguments.data.resolve(), arguments.work.resolve())
