"""The headers of earlier formats, rewritten as the present one's. Detections stay the same."""

from typing import Any

import msgspec
import numpy as np

from detector.features.window import Window
from detector.model.archive import Archive

Json = dict[str, Any]


def from_version_2(old: Json) -> Json:
    """Return version 3's model. In version 2, optional fields implied a template's kind."""
    model = {key.replace("rival_iou", "cross_class_iou"): value for key, value in old.items()}
    return model | {"templates": [_with_generator(dict(each)) for each in old["templates"]]}


def _with_generator(template: Json) -> Json:
    """Move the fields that belong to the proposal generator into one."""
    scales, linear = template.pop("scales"), template.pop("screen")
    head, cascade = template.pop("proposer", None), template.pop("aligners", [])
    generator = _picked(scales, "window", "min_size", "max_size") | {
        "threshold": template.pop("screen_threshold"),
        "low_threshold": template.pop("rescore_threshold"),
        "peak_tolerance": template.pop("peak_tolerance"),
        "top_k": template.pop("budget", None),
        "weight": template.pop("proposer_weight", 0.0),
    }
    if head:
        generator |= {"type": "kernel ridge", "output": head.pop("row"), "head": head}
        network = generator["window"]["network"]
        named = {"type": "name", "name": network["backbone"], "checksum": network.pop("checksum")}
        network["backbone"] = named
    else:
        generator |= {
            "type": "sliding",
            "linear": linear,
            "levels_per_octave": scales["per_octave"],
        }
    if scales.get("poses"):
        generator |= {"type": "rotated", "orientations": scales["poses"]}
    return template | {"generator": generator | ({"regressors": cascade} if cascade else {})}


def from_version_1(header: Json, arrays: Archive) -> Json:
    """Return version 2's model. Version 1 had one threshold, and named arrays by their place."""
    settings, templates = header["settings"], header["templates"]
    curves = ("hits", "alarms", "window_alarms")
    return _picked(
        header, "settings", "from_crops", "rival_iou", "needs_colour", "category_ids"
    ) | {
        "templates": [_template(old, settings, n, arrays) for n, old in enumerate(templates)],
        "thresholds": {old["label"]: header["threshold"] for old in templates},
        "held_out": [
            old | {name: f"held_out.{n}.{name}" for name in curves}
            for n, old in enumerate(header["held_out"])
        ],
        "fingerprints": "fingerprints",
    }


def _template(old: Json, settings: Json, n: int, arrays: Archive) -> Json:
    calibration = _picked(old, "slope", "offset")
    prior, biases = old["size_prior"], old["box_fit_biases"]
    classifier = {"type": "plane", "weights": f"{n}.weights", "bias": old["bias"]}
    of_windows = ["screen", "weights"]
    if old["kernel"]:
        classifier = _picked(old, "kernel", "bias") | {
            "type": "kernel",
            "transform": {"type": "weights", "weights": f"{n}.emphasis"},
            "vectors": f"{n}.vectors",
            "coefficients": f"{n}.weights",
        }
        of_windows = ["screen", "emphasis", "vectors"]
    for name in of_windows + ["box_fit"] * bool(biases):
        _regroup_patch(msgspec.convert(old["window"], Window), arrays[f"{n}.{name}"])
    return _picked(old, "label", "mirrored") | {
        "scales": _picked(old, "window", "min_size", "max_size")
        | {"per_octave": settings["levels_per_octave"]},
        "screen": {
            "weights": f"{n}.screen",
            "scale": old["screen_scale"],
            "bias": old["screen_bias"],
        },
        "screen_threshold": old["cut"],
        "rescore_threshold": old["floor"],
        "peak_tolerance": old["slack"],
        "classifier_name": old["classifier"],
        "classifier": classifier,
        "box_regressor": biases and {"weights": f"{n}.box_fit", "biases": biases},
        "size_prior": prior and prior | {"calibration": calibration},
        "calibration": calibration,
        "overlap": {"iou": old["overlap_iou"], "cover": old["overlap_cover"]},
    }


def _regroup_patch(window: Window, vectors: np.ndarray) -> None:
    """Reorder a normalised block from line by line to cell by cell, in squares of 2×2."""
    for each, span in window.blocks:
        if each.normalise:
            lines = vectors[..., span].reshape(-1, window.rows, 2, window.columns, 2)
            vectors[..., span] = lines.swapaxes(2, 3).copy().reshape(vectors[..., span].shape)


def _picked(entry: Json, *keys: str) -> Json:
    return {key: entry[key] for key in keys}
