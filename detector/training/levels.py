"""Scan only the pyramid levels that pay on held-out images."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import structs

from detector.config import Settings
from detector.detection.plan import BAND_PIXELS, count_windows, plan
from detector.features.scales import ScaleRange
from detector.model.template import Template
from detector.runtime.threads import map_on_threads
from detector.training.calibration import hits_and_score
from detector.training.effort import Effort
from detector.training.validation import Attempt, ValidationResult

_PIXELS_PER_WINDOW = 4  # of a level, whose features take as long as screening a window
_WORTH_A_RISK = 0.1  # of the model's windows. Among many small savings, luck would do the choosing


class _Scan(NamedTuple):
    label: str
    scales: ScaleRange
    loss: float  # of its label's score, allowing for chance


def with_fewest_levels(attempts: Sequence[Attempt]) -> list[ValidationResult]:
    """Each label may lose a little of its score. That is spent where it saves the most time."""
    results, settings = [each.result for each in attempts], attempts[0].cache.settings
    upright = [each for each in results if each.objects and not each.spec.aligns]
    if not upright:
        return results
    size, objects = upright[0].sources[0].sample.size, Counter[str]()
    for result in upright:
        objects[result.spec.label] += result.objects
    allowance = Effort.of(settings).loss_for_speed
    least_saving = _WORTH_A_RISK * sum(count_windows(size, each.spec.scales) for each in results)

    def scans(attempt: Attempt) -> list[_Scan]:
        """The whole scan, then each that is much cheaper."""
        result, template = attempt.result, attempt.template
        label, whole = result.spec.label, result.spec.scales
        share = result.objects / max(objects[label], 1)
        if not template or result not in upright or share * result.noise >= allowance:
            return [_Scan(label, whole, 0)]
        most = count_windows(size, whole) - least_saving
        fewer = [s for s in _cheaper(whole, size, settings) if count_windows(size, s) <= most]
        losses = (share * loss for loss in _losses(result, fewer, template))
        return [_Scan(label, whole, 0), *map(partial(_Scan, label), fewer, losses)]

    chosen = _within(allowance, map_on_threads(scans, attempts), partial(_work, size))
    return [result.within(scan.scales) for result, scan in zip(results, chosen, strict=True)]


def _work(size: tuple[int, int], scans: Sequence[_Scan]) -> float:
    """In windows. A level's features are saved only when no template scans it."""
    ranges = tuple(each.scales for each in scans)
    pixels = sum(band.pixels for band in plan(*size, ranges, BAND_PIXELS))
    return pixels / _PIXELS_PER_WINDOW + sum(count_windows(size, each) for each in ranges)


def _within(
    allowance: float, choices: Sequence[Sequence[_Scan]], work: Callable[[Sequence[_Scan]], float]
) -> list[_Scan]:
    """Start from each template's first scan, and keep making the best trade that is allowed."""
    chosen = [scans[0] for scans in choices]
    while True:
        before, trades = work(chosen), []
        for index, own in enumerate(chosen):
            left = allowance - sum(each.loss for each in chosen if each.label == own.label)
            for other in choices[index][1:]:
                changed = [*chosen[:index], other, *chosen[index + 1 :]]
                if other.loss - own.loss <= left and (saved := before - work(changed)) > 0:
                    trades.append(((other.loss - own.loss) / saved, changed))
        if not trades:
            return chosen
        chosen = min(trades, key=lambda trade: trade[0])[1]


def _losses(
    result: ValidationResult, fewer: Sequence[ScaleRange], template: Template
) -> Iterator[float]:
    """Each object that is no longer found adds to the uncertainty."""
    hits, score = hits_and_score(result, template)
    for scales in fewer:
        own_hits, own_score = hits_and_score(result.within(scales), template)
        yield max(score - own_score, 0) + result.noise * math.sqrt(max(hits - own_hits, 1))


def _cheaper(scales: ScaleRange, size: tuple[int, int], settings: Settings) -> Iterator[ScaleRange]:
    """Without some of the levels that enlarge the image, or with every other level, or both.

    The rest of the range stays, since new objects may be smaller than any that was held out.
    """
    strides, window = scales.strides(*size), scales.window
    enlarging = sum(stride < window.cell for stride in strides) * (not settings.min_size)
    for stride in strides[: enlarging + 1]:
        smallest = max(stride * window.object_height, scales.min_size)
        if smallest > (scales.max_size or smallest):
            return
        trimmed = structs.replace(scales, min_size=smallest) if stride > strides[0] else scales
        if trimmed is not scales:
            yield trimmed
        if settings.levels_per_octave == Settings().levels_per_octave:
            coarser = structs.replace(trimmed, per_octave=scales.per_octave // 2)
            if coarser.strides(*size)[:1] == [stride]:
                yield coarser
