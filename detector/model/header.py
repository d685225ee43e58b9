"""The JSON inside a model file, version 1. Each field's range is checked as it is decoded."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from detector.config import Classifier, Settings, Share
from detector.features.window import Window

FORMAT = "detector"
VERSION = 1
MAX_TEMPLATES = 1000

Number = Annotated[float, Meta(ge=-1e30, le=1e30)]
Size = Annotated[float, Meta(ge=0.01, le=1e9)]
Count = Annotated[int, Meta(ge=0, le=2**62)]


class Stamp(msgspec.Struct):
    """What every version begins with."""

    format: Literal["detector"]
    version: int


class Part(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class KernelEntry(Part):
    name: Literal["linear", "poly", "gaussian", "sigmoid"]
    gamma: Annotated[float, Meta(ge=0, le=1e9)]
    degree: Annotated[int, Meta(ge=0, le=10)]
    coef0: Annotated[float, Meta(ge=-1e9, le=1e9)]


class SizePriorEntry(Part):
    width: Size
    height: Size
    spread: Annotated[float, Meta(ge=0.01, le=100)]
    pull: Share
    penalty: Share


class TemplateEntry(Part):
    """Its arrays are `N.screen` and `N.weights`; with a kernel, `N.vectors` and `N.emphasis`;
    and with a box fit, `N.box_fit`."""

    label: str
    window: Window
    min_size: Size
    max_size: Size | None
    screen_scale: Number
    screen_bias: Number
    cut: Number
    floor: Number
    slack: Annotated[float, Meta(ge=0, le=1e30)]
    classifier: Classifier
    kernel: KernelEntry | None
    bias: Number
    slope: Annotated[float, Meta(gt=0, le=1e30)]
    offset: Number
    box_fit_biases: tuple[Number, Number, Number, Number] | None
    size_prior: SizePriorEntry | None
    overlap_iou: Share
    overlap_cover: Share
    mirrored: bool


class HeldOutEntry(Part):
    """Its arrays are `held_out.N.hits`, `.alarms` and `.window_alarms`."""

    label: str
    objects: Count
    images: Count
    windows: Count


class Header(Part):
    format: str
    version: int
    settings: Settings
    threshold: Share
    from_crops: bool
    rival_iou: Share
    needs_colour: bool
    category_ids: dict[str, int]
    templates: Annotated[list[TemplateEntry], Meta(min_length=1, max_length=MAX_TEMPLATES)]
    held_out: Annotated[list[HeldOutEntry], Meta(max_length=MAX_TEMPLATES)]
