"""Training settings, and the reading of them."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from detector.errors import SettingsError
from detector.features import DEEP, FEATURES, GREY_FEATURES, Feature

ClassifierName = Literal[
    "gaussian", "linear", "poly", "sigmoid", "fisher", "perceptron", "logistic", "lp"
]
CLASSIFIERS: tuple[ClassifierName, ...] = get_args(ClassifierName)
EffortName = Literal["quick", "normal", "thorough"]
MAX_FILE_BYTES = 1 << 20
_CHOICES = {
    "features": FEATURES,
    "classifier": CLASSIFIERS,
    "effort": get_args(EffortName),
    "rotation": ("none", "any", "or degrees from 0 to 180"),
}
ANY_ANGLE = 180.0

Positive = Annotated[float, Meta(gt=0, le=1e9)]
_Margin = Annotated[float, Meta(ge=0, le=1e6)]
_PixelValue = Annotated[float, Meta(ge=-1e30, le=1e30)]
Share = Annotated[float, Meta(ge=0, le=1)]
_WindowCount = Annotated[int, Meta(ge=100, le=1_000_000)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Everything that shapes a model. Whatever is None is worked out from the data.

    Args:
        features: any of "hog", "colour" and "pixels"; and "deep", which is tried beside those.
        classifier: one of `CLASSIFIERS`; by default "gaussian", or "linear" where that is better.
        mirror: whether an object's mirror image is an object too.
        fit_boxes: whether boxes are corrected by regression and the refiner; only with boxes.
        margin: pixels of background on each side of the object, in x and y; only with crops.
        cell: pixels along a cell's side.
        object_cells: how many cells cover an object. More see finer detail, and cost time.
        min_size: the smallest object's height that is scanned, in source pixels.
        max_size: the largest.
        levels_per_octave: pyramid levels for each doubling of size.
        cost: the kernel SVM's C.
        gamma: its γ, times the mean squared distance between examples.
        degree: of the "poly" kernel.
        tune: search around `cost` and `gamma` by cross-validation.
        rounds: passes over the images in search of hard negatives.
        max_positives: the most windows of objects that a template learns from, copies included.
        max_negatives: the most windows of background.
        cache_mb: the solver's cache of kernel rows.
        threshold: the model's default threshold; by default each label's best on held-out images.
        seed: the same seed and images give the same model.
        effort: "quick", "normal" or "thorough": how much is copied, mined, held out and compared.
        rotation: "none", "any", or the most degrees that an object may be rotated each way.
        backbone: for "deep": "fast", "accurate", a name on Hugging Face, a folder or an ONNX file.
        partial: only some objects are marked, so what looks like one is not learned as background.
        pixel_range: the values that become black and white, in images that are not 8-bit.
    """

    features: Annotated[tuple[Feature, ...], Meta(min_length=1)] | None = None
    classifier: ClassifierName | None = None
    mirror: bool | None = None
    fit_boxes: bool | None = None
    margin: tuple[_Margin, _Margin] = (0.0, 0.0)

    cell: Literal[2, 4, 6, 8, 10, 12, 16] | None = None
    object_cells: Annotated[int, Meta(ge=4, le=400)] | None = None
    min_size: Positive | None = None
    max_size: Positive | None = None
    levels_per_octave: Annotated[int, Meta(ge=1, le=12)] = 4

    cost: Positive = 3.0
    gamma: Positive = 1.5
    degree: Annotated[int, Meta(ge=1, le=10)] = 3
    tune: bool = False

    rounds: Annotated[int, Meta(ge=0, le=20)] = 2
    max_positives: _WindowCount = 16_000
    max_negatives: _WindowCount = 16_000
    cache_mb: Annotated[int, Meta(ge=10, le=1_000_000)] = 80
    threshold: Share | None = None
    seed: Annotated[int, Meta(ge=0)] = 0
    effort: EffortName = "normal"
    rotation: Annotated[float, Meta(ge=0, le=ANY_ANGLE)] | None = None
    backbone: Annotated[str, Meta(min_length=1, max_length=4096)] | None = None
    partial: bool = False
    pixel_range: tuple[_PixelValue, _PixelValue] | None = None

    @property
    def is_deep(self) -> bool:
        """Whether deep features were asked for."""
        return DEEP in (self.features or ()) or self.backbone is not None

    def without_deep(self) -> "Settings | None":
        """Return the settings for templates that slide, if those are allowed."""
        if not self.is_deep:
            return self
        rest = tuple(name for name in self.features or () if name != DEEP)
        features = None if rest == GREY_FEATURES else rest  # "hog,deep" leaves colour open
        return replace(self, features=features, backbone=None) if rest else None


def make_settings(
    base: Settings | Mapping[str, Any] | str | os.PathLike[str] | None = None, **changes: Any
) -> Settings:
    """Checked settings: `base`, which may be a TOML file, with each change that is not None."""
    if isinstance(base, str | os.PathLike):
        base = _checked(_read_toml(Path(base)), f"{base}: ")
    elif isinstance(base, Mapping):
        base = _checked(dict(base), "")
    elif not isinstance(base, Settings | None):
        raise SettingsError(
            f"config is a {type(base).__name__}; give Settings, a mapping or a file."
        )
    given = {name: value for name, value in changes.items() if value is not None}
    return _checked(msgspec.structs.asdict(base or Settings()) | given, "")


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SettingsError(f"{path} is over 1 MB, so it is not a settings file.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read the settings {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.") from error


def _checked(given: dict[str, Any], source: str) -> Settings:
    fields = {field.name: field.type for field in msgspec.structs.fields(Settings)}
    values: dict[str, Any] = {}
    for typed, value in given.items():
        name = typed.strip().lower().replace("-", "_")
        if name not in fields:
            close = difflib.get_close_matches(name, fields, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(fields)}."
            raise SettingsError(f"{source}unknown setting {typed!r}. {hint}")
        if name in values:
            raise SettingsError(f"{source}the setting {name!r} is given twice.")
        try:
            values[name] = msgspec.convert(_tidied(name, value), fields[name], strict=False)
        except msgspec.ValidationError as error:
            choices = _CHOICES.get(name)
            reason = f"Choose from {', '.join(choices)}" if choices else error
            raise SettingsError(f"{source}{name} cannot be {value!r}. {reason}.") from error
    settings = Settings(**values)
    if settings.min_size and settings.max_size and settings.min_size > settings.max_size:
        raise SettingsError(f"{source}min_size is larger than max_size.")
    if settings.pixel_range and settings.pixel_range[0] >= settings.pixel_range[1]:
        raise SettingsError(f"{source}pixel_range must be the lower value, and then the higher.")
    return settings


def _tidied(name: str, value: Any) -> Any:
    """Values as people type them: "HOG, color" for a list, one number for both margins."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if name == "backbone":
        return os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, str):
        value = value.strip().lower()
        if name in ("features", "margin", "pixel_range"):
            value = value.replace(",", " ").split()
    if name == "rotation" and isinstance(value, str):
        return {"none": 0, "any": ANY_ANGLE}.get(value, value.removeprefix("±").removesuffix("°"))
    if name == "features" and isinstance(value, list | tuple):
        return sorted({str(word).lower().replace("color", "colour") for word in value})
    if name == "margin":
        sides = list(value) if isinstance(value, list | tuple) else [value]
        return sides * 2 if len(sides) == 1 else sides
    return value
