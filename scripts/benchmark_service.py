"""`detector serve` beside the same calls in Python. The clients share its cores. Needs Linux."""

import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import public_sets as public
from measuring import heading, milliseconds, row, run_parts, trained

import detector

CLIENTS = 16
REQUESTS = 10_000
IMAGES = {"cars": "cars/test", "cells": "cells/JPEGImages"}  # small ones, and 640×480


def _prepared(data: Path, work: Path, name: str) -> tuple[Path, list[bytes]]:
    if not (path := work / f"{name}-service.npz").exists():
        method = public.UPRIGHT_HOG if name in public.ANNOTATED_SETS else {}
        trained(path, **public.training_arguments(data, name), **method)
    return path, [each.read_bytes() for each in sorted((data / IMAGES[name]).iterdir())[:20]]


@contextmanager
def _serving(model: Path) -> Iterator[tuple[str, int]]:
    command = [sys.executable, "-m", "detector", "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.stderr.readline().split("http://")[1].strip(), process.pid
        finally:
            process.terminate()


def _post(connection: HTTPConnection, body: bytes) -> int:
    connection.request("POST", "/detect", body)
    with connection.getresponse() as answer:
        answer.read()
        return answer.status


def _post_together(place: str, bodies: Sequence[bytes]) -> Counter[int]:
    """How often each status came. A request that is lost raises."""

    def client(first: int) -> Counter[int]:
        with closing(HTTPConnection(place)) as connection:
            return Counter(_post(connection, body) for body in bodies[first::CLIENTS])

    with ThreadPoolExecutor(CLIENTS) as clients:
        return sum(clients.map(client, range(CLIENTS)), Counter())


def speed(data: Path, work: Path) -> None:
    """A lone request should be within its limit, and many at 1.7 times one core's rate or more."""
    heading(
        *("Set", "Python, ms", "Request, ms", "1.2× + 2 ms"),
        *("One core, a second", f"{CLIENTS} clients", "× one core", "Python's threads, × one core"),
    )
    for name in IMAGES:
        path, images = _prepared(data, work, name)
        model = detector.load(path)
        with _serving(path) as (place, _):
            with closing(HTTPConnection(place)) as connection:
                contenders = {"python": model.detect, "http": partial(_post, connection)}
                direct, served = milliseconds(contenders, images).values()
            many = list(islice(cycle(images), CLIENTS * round(2000 / CLIENTS / direct)))
            seconds = np.empty((3, 3))
            for repeat in seconds:
                marks = [time.perf_counter()]
                for jobs in (1, None):
                    list(model.detect_batch(many, jobs=jobs))
                    marks.append(time.perf_counter())
                assert _post_together(place, many) == {200: len(many)}
                repeat[:] = np.diff([*marks, time.perf_counter()])
        one, threads, rate = len(many) / seconds.min(axis=0)
        row(
            name,
            direct,
            served,
            1.2 * direct + 2,
            round(one),
            round(rate),
            rate / one,
            threads / one,
        )


def endurance(data: Path, work: Path) -> None:
    """Every tenth request is junk: random bytes, half an image, or nothing."""
    path, images = _prepared(data, work, "cars")
    junk = cycle([np.random.default_rng(0).bytes(50_000), images[0][: len(images[0]) // 2], b""])
    bodies = [next(junk) if n % 10 == 0 else images[n % len(images)] for n in range(REQUESTS // 5)]
    heading("Requests", "200", "400", "Other", "Memory, MB")
    with _serving(path) as (place, pid):
        statuses: Counter[int] = Counter()
        for _ in range(5):
            statuses += _post_together(place, bodies)
            memory = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
            total, good, refused = statuses.total(), statuses[200], statuses[400]
            row(total, good, refused, total - good - refused, round(int(memory[1]) / 1024))


if __name__ == "__main__":
    run_parts([speed, endurance], __doc__)
