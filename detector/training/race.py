"""Choose each label's method, by quick trials on the same few images."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from time import process_time
from timeit import repeat
from typing import NamedTuple

import numpy as np
from msgspec import structs

from detector.config import Settings
from detector.datasets.detections import Detections
from detector.detection.forward import forward
from detector.errors import DetectorError, DownloadError
from detector.features.pyramid import Pyramid
from detector.runtime.logs import mute_loggers
from detector.runtime.threads import run_single_threaded
from detector.training.dataset import FOLDS, Source, TrainingSet
from detector.training.held_out import Trained, detect_held_out
from detector.training.hyperparameters import (
    FAILED_AP50,
    GOOD_AP50,
    HARD_MEAN_AP,
    LIGHT_NETWORK_SLACK,
    SECOND_METHOD_HANDICAP,
)
from detector.training.matches import Matches
from detector.training.methods import Method, Stage, list_methods
from detector.training.overlaps import cross_class_iou
from detector.training.selection import choose_for_labels
from detector.wording import first_few

log = logging.getLogger(__name__)

_MOST_IMAGES, _FEWEST_IMAGES = 70, 15
_MOST_OBJECTS, _MOST_PIXELS = 450, 5e7  # past either, it takes fewer images
_MOST_LABELS = 12  # of more, this many stand for all
_FEWEST_HELD_OUT = 4  # objects
_IS_HELD_OUT = (False, True, False, True, False)  # in turn


class Trial(NamedTuple):
    """How one method fared on the held-out images of the race."""

    method: Method
    matches: dict[str, Matches]  # for each label that has held-out objects
    milliseconds: float  # for an image, on one core

    @property
    def ap50s(self) -> list[float]:
        return [float(each.precisions().mean()) for each in self.matches.values()]

    @property
    def mean_ap(self) -> float:
        return float(np.mean([each.merits().mean() for each in self.matches.values()]))


class Race(NamedTuple):
    winners: dict[Method, list[str]]  # with their labels
    trials: Sequence[Trial] = ()

    def log_table(self) -> None:
        if not self.trials:
            return
        width = max(len(each.method.name) for each in self.trials)
        rows = [f"{'Tried on a few images':{width}}   AP50  mAP50-95  ms an image  Kept for"]
        for each in self.trials:
            labels = self.winners.get(each.method, [])
            kept = "all" if labels and len(self.winners) == 1 else first_few(labels)
            name, ap50 = each.method.name.ljust(max(width, 21)), np.mean(each.ap50s)
            rows.append(
                f"{name}  {ap50:5.3f}  {each.mean_ap:8.3f}  {each.milliseconds:11.0f}  {kept}"
            )
        log.info("%s", "\n".join(row.rstrip() for row in rows))


def run_race(data: TrainingSet, settings: Settings) -> Race:
    """Try the methods that are open, cheapest first, until little is left to gain."""
    methods = list_methods(data, settings)
    few = _choose_few(data, settings.seed) if len(methods) > 1 else None
    trials: list[Trial] = []
    for method in methods:
        if few and _is_worth_trying(method, trials):
            try:
                trials.append(_run_trial(method, few))
            except DownloadError:
                if method is methods[0]:
                    raise
                log.warning("Not tried: the %s, since it could not be downloaded.", method.name)
    if not trials:
        return Race({methods[0]: data.labels})
    return Race(_choose_winners(trials, data.labels), trials)


def _choose_few(data: TrainingSet, seed: int) -> TrainingSet | None:
    """Return a small set with two images in five held out, unless those have too few objects."""
    random = np.random.default_rng(seed)
    counts = Counter(label for each in data.sources for label in each.sample.labels)
    ranked = sorted(data.labels, key=lambda label: -counts[label])
    chosen = ranked[:: math.ceil(len(ranked) / _MOST_LABELS)]
    labels = [label for label in data.labels if label in chosen]
    # One image stands for its near-copies. Each label's images take turns, so rare ones get in.
    distinct = {
        s.group: s for s in (data.sources[k] for k in random.permutation(len(data.sources)))
    }
    by_label = defaultdict(list)
    for source in distinct.values():
        own = [label for label in source.sample.labels if label in labels]
        by_label[min(own, key=counts.__getitem__, default=None)].append(source)
    by_label[None] = by_label[None][: _MOST_IMAGES // 10]
    sources, objects, pixels, taken = list[Source](), 0, 0, Counter[str | None]()
    turns = zip_longest(*([(key, each) for each in own] for key, own in by_label.items()))
    for key, source in filter(None, chain.from_iterable(turns)):
        is_full = objects > _MOST_OBJECTS or pixels > _MOST_PIXELS
        if len(sources) == _MOST_IMAGES or (is_full and len(sources) >= _FEWEST_IMAGES):
            break
        is_held, taken[key] = _IS_HELD_OUT[taken[key] % len(_IS_HELD_OUT)], taken[key] + 1
        sources.append(replace(source, fold=0 if is_held else 1 + len(sources) % (FOLDS - 1)))
        objects += sum(label in labels for label in source.sample.labels)
        pixels += math.prod(source.sample.size)
    held, rest = (
        [label for s in sources if (s.fold == 0) == is_held for label in s.sample.labels]
        for is_held in (True, False)
    )
    labels = [label for label in labels if label in rest]
    if sum(label in labels for label in held) < _FEWEST_HELD_OUT:
        return None
    sources.sort(key=lambda source: source.index)
    return replace(data, labels=labels, sources=sources, is_trial=True, strict=False)


def _is_worth_trying(method: Method, trials: Sequence[Trial]) -> bool:
    if not trials or method.stage is Stage.FIRST:
        return True
    if method.stage is Stage.RESCUE:
        return bool(np.max([each.ap50s for each in trials], axis=0).min() < FAILED_AP50)
    if max(np.mean(each.ap50s) for each in trials) >= GOOD_AP50:
        return False
    light = max((each.mean_ap for each in trials if each.method.settings.is_deep), default=-1)
    best = max(each.mean_ap for each in trials)
    return method.stage is Stage.LATER or light >= best - LIGHT_NETWORK_SLACK


def _run_trial(method: Method, few: TrainingSet) -> Trial:
    """Train quickly and score on fold 0. A method that cannot learn from so few finds nothing."""
    log.info("Trying %s on %d images.", method.name, len(few.sources))
    quick = structs.replace(method.settings, effort="quick", tune=False, rounds=1)
    held, trained = [each for each in few.sources if each.fold == 0], list[Trained]()
    with mute_loggers("detector.training", "detector.datasets"):
        try:
            trained, _ = method._replace(settings=quick).train(few)
        except DetectorError as error:
            if type(error) is not DetectorError:  # its kinds are no fault of the small set
                raise
    found = detect_held_out(trained, cross_class_iou([each.sample for each in few.sources], False))
    found = {source: found.get(source, Detections.empty()) for source in held}
    matches = {
        label: Matches.of_label(label, {s: own[own.labels == label] for s, own in found.items()})
        for label in few.labels
        if any(label in source.sample.labels for source in held)
    }
    return Trial(method, matches, run_single_threaded(_time_detection, trained, held[0]))


def _time_detection(trained: Sequence[Trained], source: Source) -> float:
    templates = [t.with_generator(low_threshold=t.generator.threshold) for t, _ in trained]
    pixels = source.sample.pixels(True)
    # Twice, since the first scan loads compiled code and opens any network.
    times = repeat(
        lambda: forward(Pyramid(pixels), templates), timer=process_time, repeat=2, number=1
    )
    return 1000 * min(times)


def _choose_winners(trials: Sequence[Trial], labels: Sequence[str]) -> dict[Method, list[str]]:
    """Give all labels the best method overall, but for those that another suits clearly better."""
    share = min(max(each.mean_ap for each in trials) / HARD_MEAN_AP, 1)
    best = max(trials, key=lambda each: each.mean_ap - share * each.method.handicap)
    merits = {}
    for each in trials if len(labels) <= _MOST_LABELS else [best]:
        handicap = each.method.handicap
        if each is not best:
            handicap += SECOND_METHOD_HANDICAP
        elif each.method.stage is not Stage.RESCUE:  # whose lack of angles costs every label
            handicap = 0  # its time is spent anyway
        merits[each.method] = {k: own.merits() - handicap for k, own in each.matches.items()}
    choices, winners = choose_for_labels(merits, best.method), defaultdict(list)
    for label in labels:
        winners[choices.get(label, best.method)].append(label)
    return dict(winners)
