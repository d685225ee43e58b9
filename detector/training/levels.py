"""Scan only the pyramid levels that pay on held-out images."""

import math
from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from detector.config import Settings
from detector.detection.plan import count_windows
from detector.features.scales import ScaleRange
from detector.model.template import Template
from detector.training.calibration import score
from detector.training.effort import Effort
from detector.training.validation import Attempt, ValidationResult


def with_fewest_levels(attempt: Attempt, template: Template) -> Attempt:
    """With the cheapest scan whose loss is slight, even allowing for chance."""
    cache, result, _ = attempt
    tolerance = Effort.of(cache.settings).loss_for_speed
    if cache.spec.aligns or tolerance <= result.noise:
        return attempt
    size, least = result.sources[0].sample.size, score(result, template) - tolerance
    rivals, hits = _cheaper(cache.spec.scales, size, cache.settings), _hits(result, template)
    for scales in sorted(rivals, key=lambda each: count_windows(size, each)):
        fewer = result.within(scales)
        # Each object that is no longer found adds to the uncertainty of the loss.
        chance = result.noise * math.sqrt(max(hits - _hits(fewer, template), 1))
        if score(fewer, template) - chance >= least:
            return attempt._replace(cache=replace(cache, spec=fewer.spec), result=fewer)
    return attempt


def _hits(result: ValidationResult, template: Template) -> int:
    [judgement] = result.judged(template.unscreened(), 0.5)
    return int(judgement.correct.sum())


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
