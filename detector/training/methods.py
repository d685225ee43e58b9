"""The methods of training that the settings leave open, cheapest first."""

from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from detector.config import ANY_ANGLE, Settings
from detector.errors import SettingsError
from detector.features import DEEP
from detector.networks import ACCURATE, FAST
from detector.training.dataset import TrainingSet
from detector.training.deep.recipe import train_deep
from detector.training.held_out import Trained
from detector.training.hyperparameters import HANDICAPS, NO_ANGLES_HANDICAP
from detector.training.rotated.alignment import has_rotated_boxes, may_rotation_help
from detector.training.sliding.recipe import train_sliding


class Stage(Enum):
    """When a method is tried."""

    FIRST = auto()  # always
    LATER = auto()  # if the methods so far leave something to gain
    LAST = auto()  # and if a light network does about as well as any of them
    RESCUE = auto()  # if some label has failed so far


class Method(NamedTuple):
    name: str
    settings: Settings  # with the features, the rotation and any backbone pinned
    stage: Stage
    handicap: float  # the mAP50-95 by which it must beat upright HOG

    def train(self, data: TrainingSet) -> tuple[list[Trained], TrainingSet]:
        """Return its templates, and the data with any rotated boxes that it found."""
        return (train_deep if self.settings.is_deep else train_sliding)(data, self.settings)


def check_settings(settings: Settings) -> None:
    """Refuse a contradiction, or a backbone that cannot be had, before any image is read."""
    if settings.backbone and settings.features and DEEP not in settings.features:
        raise SettingsError(
            "A backbone is for deep features. Add `deep` to the features, or drop it."
        )
    if settings.backbone:
        from detector.networks.building import build_backbone

        build_backbone(settings.backbone)


def wanted_rotation(data: TrainingSet, settings: Settings) -> float | None:
    """Return the rotation that the settings or rotated annotations ask for; None if it is open."""
    is_drawn = has_rotated_boxes([each.sample for each in data.sources], data.labels)
    return ANY_ANGLE if settings.rotation is None and is_drawn else settings.rotation


def list_methods(data: TrainingSet, settings: Settings) -> list[Method]:
    """Return those that the settings allow and the annotations make plausible."""
    samples, is_of_crops = [each.sample for each in data.sources], data.from_crops or data.pasted
    rotation = wanted_rotation(data, settings)
    methods = []
    if own := settings.without_deep():
        can_rotate = "pixels" not in (own.features or ())
        upright = Method("HOG", replace(own, rotation=0), Stage.FIRST, HANDICAPS["HOG"])
        turned = replace(own, rotation=rotation or ANY_ANGLE)
        rotated = Method("HOG at any angle", turned, Stage.FIRST, HANDICAPS["rotated"])
        if settings.rotation or (rotation and can_rotate):
            methods.append(rotated)
            if not is_of_crops:
                methods.append(upright._replace(stage=Stage.RESCUE, handicap=NO_ANGLES_HANDICAP))
        else:
            methods.append(upright)
            is_open = rotation is None and can_rotate and not is_of_crops
            if is_open and may_rotation_help(samples, data.labels):
                methods.append(rotated)
    if settings.is_deep or not (settings.features or is_of_crops):
        deep = replace(settings, features=(DEEP,), rotation=rotation or 0)
        is_single = settings.effort == "quick" or is_of_crops
        names = (
            [settings.backbone] if settings.backbone else [FAST, ACCURATE][: 2 - bool(is_single)]
        )
        for name, stage in zip(names, (Stage.LATER, Stage.LAST), strict=False):
            own, handicap = replace(deep, backbone=name), HANDICAPS.get(name, HANDICAPS[FAST])
            methods.append(Method(f"backbone {name}", own, stage, handicap))
    return sorted(methods, key=lambda method: method.stage.value)
