"""What a model is, in plain data: `detector inspect` prints it."""

from typing import Any

import msgspec
import numpy as np

from detector.evaluation.held_out import held_out_metrics
from detector.model.domain import Domain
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
        "held_out": [each.to_dict() for each in held_out_metrics(model)],
        "settings": msgspec.to_builtins(model.settings),
        "thresholds": model.thresholds,
        "refined_labels": list(model.refiners),
        "expects": model.domain and _describe_domain(model.domain),
    }


def _describe_domain(domain: Domain) -> dict[str, Any]:
    by_area = domain.sizes[domain.sizes.prod(axis=1).argsort()].tolist()
    levels = np.expm1(domain.lights).round().astype(int)
    return {
        "smallest_size": by_area[0],
        "usual_size": domain.usual_size.round().astype(int).tolist(),
        "largest_size": by_area[-1],
        "darkest_light": levels[levels.sum(axis=1).argmin()].tolist(),
        "usual_light": np.median(levels, axis=0).astype(int).tolist(),
        "brightest_light": levels[levels.sum(axis=1).argmax()].tolist(),
    }


def _describe_template(template: Template) -> dict[str, Any]:
    window, generator = template.window, template.generator
    return {
        "label": template.label,
        "window": [window.columns * window.cell, window.rows * window.cell],
        "object": (window.object_size * window.cell).tolist(),
        "cell": window.cell,
        "min_size": generator.min_size,
        "max_size": generator.max_size,
        "features": list(window.features),
        "classifier": template.classifier_name,
        "support_vectors": template.support_vectors,
        "mirrored": template.mirrored,
        "fits_boxes": template.box_regressor is not None,
        "cost": template.cost,
        "gamma": template.gamma,
        "budget": generator.top_k and generator.top_k.windows,
        **dict.fromkeys(("angles", "same_after_degrees", "backbone")),
        **generator.summary(),
    }
