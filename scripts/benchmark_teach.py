"""`detector teach`, with a user who is played from the true boxes."""

import json
import logging
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import msgspec
import numpy as np
from measuring import heading, milliseconds, row, run_parts
from public_sets import annotations

import detector
from detector.datasets.annotations import read_annotations
from detector.datasets.sample import Sample
from detector.evaluation.matching import match
from detector.geometry.boxes import as_boxes
from detector.teaching.edits import Edit
from detector.teaching.marks import Box, assign_ids, rows
from detector.teaching.session import MODEL_NAME, Session

CHECKPOINTS = (10, 20)  # finished images
ACCEPTED_IOU = 0.7
PATIENT = 10  # images, after each of which the user waits for training; later, after every fifth
FEW = 3  # boxes that are drawn before the user waits for proposals
MORE = 1.6**2  # two steps of the page's slider


def copied(data: Path, name: str, work: Path) -> tuple[Path, dict[str, Sample]]:
    """A folder of the training images alone, and the truth about each."""
    samples = read_annotations(annotations(data, name, "train")).samples
    folder = emptied(work / f"teach-{name}")
    return folder, {Path(shutil.copy(each.image, folder)).name: each for each in samples}


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def wait_until(condition: Callable[[], Any], pause: float = 0.02) -> None:
    while not condition():
        time.sleep(pause)


@contextmanager
def command(folder: Path) -> Iterator[Callable]:
    """Runs `detector teach`, and gives a function that asks what the page asks."""
    line = [sys.executable, "-m", "detector", "teach", folder, "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        url = process.stdout.readline().decode().strip()

        def ask(path: str, body: dict | None = None, **query: str) -> Any:
            address, data = (
                f"{url}/api/{path}?{urlencode(query)}",
                body and msgspec.json.encode(body),
            )
            request = Request(address, data, {"Content-Type": "application/json"})
            with build_opener(ProxyHandler({})).open(request) as response:
                return response.read() if path == "picture" else json.load(response)

        try:
            yield ask
        finally:
            process.terminate()


def first(data: Path, work: Path) -> None:
    """From saving three boxes of the commonest label to their proposals, in five images."""
    heading("Set", "First proposals, s", "One detect, s", "Limit, s", "Share of it", "Slowest")
    for name in ("washers", "cells"):
        results = []
        for index in range(5):
            folder, truth = copied(data, name, work)
            image, sample = list(truth.items())[index * len(truth) // 5]
            [(label, _)] = Counter(sample.labels).most_common(1)
            edit = {"add": assign_ids(Box.of(box, label) for box in sample.boxes_of(label)[:FEW])}
            with command(folder) as ask:
                ask("labels/add", {"id": label, "name": label})
                photo = ask("marks", image=image)["photo"]
                wait_until(lambda: ask("status")["activity"] == "idle")  # while the user draws
                started = time.perf_counter()
                ask("marks", {"photo": photo, "edit": edit}, image=image)
                wait_until(lambda: ask("status")["model"], 0.12)  # as often as the page asks
                assert ask("proposals", image=image)
                seconds = time.perf_counter() - started
                wait_until(lambda: ask("status")["model"]["is_saved"])
            detect = detector.load(folder / MODEL_NAME).detect
            once = milliseconds({"detect": detect}, [folder / image], 2)["detect"] / 1000
            results.append([seconds, once, 3 * once + 2, seconds / (3 * once + 2)])
        row(name, *np.median(results, axis=0), np.max(results, axis=0)[-1])


class User:
    """Accepts a proposal, as it is, if it has the right label and an IoU of 0.7. Draws the rest."""

    def __init__(self, session: Session, truth: dict[str, Sample]) -> None:
        self.session, self.truth, self.counts = session, truth, Counter[str]()

    def wait(self) -> None:
        """Wait for the quick round, and for the choice of the next image."""
        wait_until(lambda: self.session.learner.activity not in ("starting", "training", "looking"))

    def finish(self, name: str, is_patient: bool) -> None:
        sample = self.truth[name]
        left = list(map(Box.of, sample.boxes, sample.labels))
        left = self._answer(name, left)
        if is_patient and len(left) > len(sample.boxes) / 2:  # it does badly here: show it a few
            labels = dict.fromkeys(box.label for box in left)
            few = [box for each in labels for box in [b for b in left if b.label == each][:FEW]]
            self._draw(name, few, done=None)
            self.wait()
            left = self._answer(name, [box for box in left if box not in few])
        self._draw(name, left, done=True)

    def _draw(self, name: str, boxes: list[Box], done: bool | None) -> None:
        self.counts["drawn"] += len(boxes)
        self.session.edit(name, Edit.of(boxes, done))

    def _answer(self, name: str, left: list[Box]) -> list[Box]:
        """Before drawing, the user asks for more proposals, and takes only the right ones."""
        offered = [each for each in self.session.proposals(name) if each.score >= each.usual / MORE]
        answers, found = [], set()
        for label in dict.fromkeys(each.box.label for each in offered):
            own = [each for each in offered if each.box.label == label]
            wanted = [box for box in left if box.label == label]
            claims = match(rows([each.box for each in own]), rows(wanted), as_boxes(), ACCEPTED_IOU)
            for proposal, claim in zip(own, claims, strict=True):
                if claim >= 0:
                    found.add(wanted[claim])
                    answers.append(proposal.box)
                    self.counts["accepted"] += 1
                    self.counts["on asking"] += proposal.score < proposal.usual
                elif proposal.score >= proposal.usual:
                    answers.append(msgspec.structs.replace(proposal.box, kind="rejected"))
                    self.counts["rejected"] += 1
        self.session.edit(name, Edit.of(answers))
        return [box for box in left if box not in found]


def play(data: Path, name: str, work: Path) -> None:
    """From the first image on, always to the one that is offered next."""
    folder, truth = copied(data, name, work)
    test = {"boxes": annotations(data, name, "test")}
    everything = detector.evaluate(detector.train(boxes=annotations(data, name, "train")), **test)
    heading(name, "AP50", "On everything", "Boxes", "Drawn", "Without asking for more", "Rejected")
    with Session(folder) as session:
        user, image = User(session, truth), session.folder.names[0]
        for count in range(1, max(CHECKPOINTS) + 1):
            user.finish(image, count <= PATIENT)
            if count <= PATIENT or count % 5 == 0:
                user.wait()
            if count in CHECKPOINTS:
                wait_until(lambda: session.learner.activity in ("measuring", "idle"))
                assert not session.learner.status.error, session.learner.status.error
                ap50 = detector.evaluate(detector.load(session.output), **test).ap50
                drawn, asked = user.counts["drawn"], user.counts["on asking"]
                boxes = drawn + user.counts["accepted"]
                shares = drawn / boxes, (drawn + asked) / boxes
                images = f"{count} of {len(truth)} images"
                row(images, ap50, everything.ap50, boxes, *shares, user.counts["rejected"])
            image = session.suggestions.after(image, session.marks())


def washers(data: Path, work: Path) -> None:
    play(data, "washers", work)


def cells(data: Path, work: Path) -> None:
    play(data, "cells", work)


def raccoon(data: Path, work: Path) -> None:
    play(data, "raccoon", work)


def opening(data: Path, work: Path) -> None:
    """From starting the command to all that the page needs for its first image. Best of five."""
    folder, truth = copied(data, "cells", work)
    folders = {count: emptied(work / f"teach-{count}") for count in (50, 5000)}
    for count, each in folders.items():
        for number, name in enumerate(np.resize(list(truth), count)):
            os.link(folder / name, each / f"{number}.jpg")
    times: dict[int, list[float]] = {count: [] for count in folders}
    for count in [*folders] * 5:
        started = time.perf_counter()
        with command(folders[count]) as ask:
            for path in ("folder", "overview", "status", "marks", "picture"):
                ask(path, image="0.jpg")
            times[count].append(time.perf_counter() - started)
    few, many = map(min, times.values())
    heading("50 images, s", "5,000 images, s", "Ratio")
    row(few, many, many / few)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    run_parts([first, opening, cells, washers, raccoon], __doc__)
