"""What a model is, in plain data: `detector inspect` prints it."""

from typing import Any

import msgspec

from detector.evaluation.held_out import held_out_figures
from detector.model.model import Model
from detector.model.template import Template


def describe(model: Model) -> dict[str, Any]:
    return {
        "labels": list(model.labels),
        "threshold": model.threshold,
        "trained_from": "crops" if model.from_crops else "boxes",
        "training_images": len(model.fingerprints),
        "needs_colour": model.needs_colour,
        "support_vectors": sum(template.support_vectors for template in model.templates),
        "templates": [_describe_template(template) for template in model.templates],
        "held_out": [each.to_dict() for each in held_out_figures(model)],
        "settings": msgspec.to_builtins(model.settings),
        "thresholds": model.thresholds,
    }


def _describe_template(template: Template) -> dict[str, Any]:
    window, poses = template.window, template.scales.poses
    return {
        "label": template.label,
        "window": [window.columns * window.cell, window.rows * window.cell],
        "object": (window.object_size * window.cell).tolist(),
        "cell": window.cell,
        "min_size": template.scales.min_size,
        "max_size": template.scales.max_size,
        "features": list(window.features),
        "classifier": template.classifier_name,
        "support_vectors": template.support_vectors,
        "mirrored": template.mirrored,
        "fits_boxes": template.box_regressor is not None,
        "cost": template.cost,
        "gamma": template.gamma,
        "budget": template.budget and template.budget.windows,
        "angles": poses and list(poses.angles),
        "same_after_degrees": poses and poses.period,
        "backbone": window.network and window.network.backbone,
    }
