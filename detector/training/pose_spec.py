"""The poses in which a screen is to slide: near enough together for aligning to bridge them."""

import math

import numpy as np
from msgspec.structs import replace

from detector.config import Settings
from detector.errors import SettingsError
from detector.features import DEFAULT_FEATURES
from detector.features.poses import Poses
from detector.features.scales import ScaleRange
from detector.training.orientation import Orientation

_SCREEN_CELLS = 32  # on an object; with fewer, thin ones are lost
_STEP = 22.5  # degrees: one of HOG's directions
_FINE_STEP, _LONG = 15, 11  # for objects of more cells than this
_STRETCH_STEP, _MOST_STRETCHES = 2.7, 3


def with_poses(
    scales: ScaleRange, stretches: np.ndarray, orientation: Orientation, settings: Settings
) -> ScaleRange:
    """`stretches` has each object's aspect ratio, over the window's."""
    window, period = scales.window, orientation.period
    if not window.slides:
        raise SettingsError(
            f"Rotation does not work with the features {','.join(window.features)}. "
            f"Use {','.join(DEFAULT_FEATURES)}."
        )
    coarseness = max(1.0, math.sqrt(window.object_size.prod() / _SCREEN_CELLS))
    span = min(2 * settings.rotation, period)
    count = math.ceil(
        span / (_STEP if window.object_size.max() < _LONG * coarseness else _FINE_STEP)
    )
    angles = (np.arange(count) - (count // 2 if span == period else (count - 1) / 2)) * span / count
    low, high = np.percentile(stretches, [3, 97]).clip(0.1, 10).tolist()
    count = min(int(math.log(high / low, _STRETCH_STEP)) + 1, _MOST_STRETCHES)
    poses = Poses(
        angles=tuple(angles.tolist()),
        stretches=tuple(np.geomspace(low, high, 2 * count + 1)[1::2].tolist()),
        stretch_range=(low, high),
        coarseness=coarseness,
        period=period,
        roundness=orientation.roundness,
    )
    return replace(scales, poses=poses, per_octave=math.ceil(0.75 * scales.per_octave))
