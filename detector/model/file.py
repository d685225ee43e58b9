"""A model as one `.npz` file: a JSON header, and plain arrays."""

import os
import zipfile
from dataclasses import asdict
from pathlib import Path

import msgspec
import numpy as np

from detector.errors import ModelError
from detector.geometry.suppression import Overlap
from detector.model.archive import Archive
from detector.model.header import (
    FORMAT,
    VERSION,
    Header,
    HeldOutEntry,
    KernelEntry,
    SizePriorEntry,
    Stamp,
    TemplateEntry,
)
from detector.model.parts import (
    FULL_EMPHASIS,
    BoxFit,
    Calibration,
    KernelMachine,
    Plane,
    Screen,
    SizePrior,
)
from detector.model.record import HeldOut, Model, Template
from detector.runtime.files import replacing
from detector.svm.expansion import Expansion
from detector.svm.kernels import Kernel

MAX_HEADER_BYTES = 4 << 20
_CURVES = ("hits", "alarms", "window_alarms")


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """The same model always gives the same bytes."""
    header = Header(
        format=FORMAT,
        version=VERSION,
        settings=model.settings,
        threshold=model.threshold,
        from_crops=model.from_crops,
        rival_iou=model.rival_iou,
        needs_colour=model.needs_colour,
        category_ids=model.category_ids,
        templates=[_entry(template) for template in model.templates],
        held_out=[
            HeldOutEntry(label=h.label, objects=h.objects, images=h.images, windows=h.windows)
            for h in model.held_out
        ],
    )
    text = msgspec.json.encode(header, enc_hook=lambda number: number.item())
    arrays = {"header": np.frombuffer(text, np.uint8), "fingerprints": model.fingerprints}
    for index, template in enumerate(model.templates):
        arrays |= {f"{index}.{name}": array for name, array in _arrays(template).items()}
    for index, figures in enumerate(model.held_out):
        arrays |= {f"held_out.{index}.{name}": getattr(figures, name) for name in _CURVES}
    with replacing(path) as stream:
        np.savez(stream, allow_pickle=False, **arrays)  # unpacking would slow every start


def _entry(template: Template) -> TemplateEntry:
    classifier, box_fit, prior = template.classifier, template.box_fit, template.size_prior
    function = classifier.expansion if isinstance(classifier, KernelMachine) else classifier
    return TemplateEntry(
        label=template.label,
        window=template.window,
        min_size=template.min_size,
        max_size=template.max_size,
        screen_scale=template.screen.scale,
        screen_bias=template.screen.bias,
        cut=template.cut,
        floor=template.floor,
        slack=template.slack,
        classifier=template.classifier_name,
        kernel=KernelEntry(**asdict(function.kernel)) if isinstance(function, Expansion) else None,
        bias=function.bias,
        slope=template.calibration.slope,
        offset=template.calibration.offset,
        box_fit_biases=tuple(plane.bias for plane in box_fit.planes) if box_fit else None,  # type: ignore[arg-type]
        size_prior=SizePriorEntry(**asdict(prior)) if prior else None,
        overlap_iou=template.overlap.iou,
        overlap_cover=template.overlap.cover,
        mirrored=template.mirrored,
    )


def _arrays(template: Template) -> dict[str, np.ndarray]:
    arrays = {"screen": template.screen.weights}
    if isinstance(template.classifier, KernelMachine):
        arrays["emphasis"] = template.classifier.emphasis
        arrays["vectors"] = template.classifier.expansion.vectors
        arrays["weights"] = template.classifier.expansion.coefficients
    else:
        arrays["weights"] = template.classifier.weights
    if template.box_fit:
        arrays["box_fit"] = np.stack([plane.weights for plane in template.box_fit.planes])
    return arrays


def read_model(path: str | os.PathLike[str]) -> Model:
    """Every value and shape is checked here, before compiled code can see it."""
    try:
        stream = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise ModelError(f"Cannot open the model {path}: {error.strerror}.") from error
    try:
        with stream, zipfile.ZipFile(stream) as files:
            archive = Archive(files)
            return _model(_header(archive, path), archive)
    except (ModelError, MemoryError):
        raise
    except Exception as error:  # zipfile and its codecs report damage through many types
        raise ModelError(
            f"{path} is damaged, or is not a detector model: {error}. Copy it or train it again."
        ) from error


def _header(archive: Archive, path: str | os.PathLike[str]) -> Header:
    if "header" not in archive:
        raise ModelError(f"{path} is not a detector model: it has no header.")
    text = archive.array("header", np.uint8, None, most_bytes=MAX_HEADER_BYTES).tobytes()
    version = msgspec.json.decode(text, type=Stamp).version
    if version > VERSION:
        raise ModelError(
            f"{path} is in format version {version}, newer than this release reads ({VERSION}). "
            "Upgrade detector."
        )
    if version < 1:
        raise ValueError(f"there is no format version {version}")
    return msgspec.json.decode(text, type=Header)


def _model(header: Header, archive: Archive) -> Model:
    return Model(
        settings=header.settings,
        templates=tuple(_template(entry, archive, n) for n, entry in enumerate(header.templates)),
        threshold=header.threshold,
        from_crops=header.from_crops,
        rival_iou=header.rival_iou,
        needs_colour=header.needs_colour,
        held_out=tuple(_held_out(entry, archive, n) for n, entry in enumerate(header.held_out)),
        category_ids=header.category_ids,
        fingerprints=archive.array("fingerprints", np.uint64, None),
    )


def _template(entry: TemplateEntry, archive: Archive, index: int) -> Template:
    length = entry.window.length
    weights = archive.array(f"{index}.screen", np.int8, length)
    if weights.min() < -127 or entry.floor > entry.cut:
        raise ValueError(f"the screen of {entry.label!r} is out of range")
    if entry.max_size is not None and entry.max_size < entry.min_size:
        raise ValueError(f"the size range of {entry.label!r} is empty")
    box_fit, prior = None, entry.size_prior
    if entry.box_fit_biases:
        rows = archive.array(f"{index}.box_fit", np.float32, 4, length)
        box_fit = BoxFit(tuple(map(Plane, rows, entry.box_fit_biases)))
    return Template(
        label=entry.label,
        window=entry.window,
        min_size=entry.min_size,
        max_size=entry.max_size,
        screen=Screen(weights, entry.screen_scale, entry.screen_bias),
        cut=entry.cut,
        floor=entry.floor,
        slack=entry.slack,
        classifier_name=entry.classifier,
        classifier=_classifier(entry, archive, index),
        calibration=Calibration(entry.slope, entry.offset),
        box_fit=box_fit,
        size_prior=SizePrior(**msgspec.structs.asdict(prior)) if prior else None,
        overlap=Overlap(entry.overlap_iou, entry.overlap_cover),
        mirrored=entry.mirrored,
    )


def _classifier(entry: TemplateEntry, archive: Archive, index: int) -> KernelMachine | Plane:
    if entry.kernel is None:
        return Plane(archive.array(f"{index}.weights", np.float32, entry.window.length), entry.bias)
    vectors = archive.array(f"{index}.vectors", np.uint8, None, entry.window.length)
    emphasis = archive.array(f"{index}.emphasis", np.uint8, entry.window.length)
    if not len(vectors) or vectors.max() > 127 or emphasis.max() > FULL_EMPHASIS:
        raise ValueError(f"the support vectors of {entry.label!r} are out of range")
    coefficients = archive.array(f"{index}.weights", np.float64, len(vectors))
    kernel = Kernel(**msgspec.structs.asdict(entry.kernel))
    return KernelMachine(emphasis, Expansion(kernel, vectors, coefficients, entry.bias))


def _held_out(entry: HeldOutEntry, archive: Archive, index: int) -> HeldOut:
    curves = [archive.array(f"held_out.{index}.{name}", np.float64, None) for name in _CURVES]
    if len(curves[0]) > entry.objects:
        raise ValueError(f"{entry.label!r} has more hits than objects")
    return HeldOut(entry.label, entry.objects, entry.images, entry.windows, *curves)
