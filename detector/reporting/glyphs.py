"""Pictures of what a model has learned."""

import os
from collections.abc import Iterator

import numpy as np

from detector.features.window import Window
from detector.model.kernel_machine import KernelMachine
from detector.model.model import Model
from detector.model.plane import Plane
from detector.model.template import Template
from detector.runtime.libraries import single_threaded_blas
from detector.visualisation.figures import picture, write_plainly

MOST_TEMPLATES = 24
_VECTORS = {"object": (1, 4), "background": (-1, 2)}  # their coefficients' sign; how many
_CELL = 20  # pixels of the picture
_COLUMN_INCHES, _TITLE_INCHES, _GAP_INCHES = 1.6, 0.55, 0.08


@single_threaded_blas  # on a busy machine, BLAS's threads take minutes to wait for each other
def draw_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Draw a row for each template: its linear weights, then the weightiest support vectors."""
    templates = model.templates[:MOST_TEMPLATES]
    rows = [list(_tiles(template)) for template in templates]
    shapes = [row[0][1].shape[0] / row[0][1].shape[1] for row in rows]
    heights = [_COLUMN_INCHES * min(shape, 2) for shape in shapes]
    width = max(map(len, rows)) * (_COLUMN_INCHES + _GAP_INCHES) + _GAP_INCHES
    top = height = sum(heights) + len(rows) * _TITLE_INCHES + _GAP_INCHES
    with picture(path, width, height) as figure:
        for template, row, tall in zip(templates, rows, heights, strict=True):
            heading = figure.text(_GAP_INCHES / width, (top - 0.27) / height, "", weight="bold")
            write_plainly(heading, template.label)
            top -= _TITLE_INCHES + tall
            for column, (title, tile) in enumerate(row):
                left = _GAP_INCHES + column * (_COLUMN_INCHES + _GAP_INCHES)
                place = (left / width, top / height, _COLUMN_INCHES / width, tall / height)
                axes = figure.add_axes(place, anchor="NW")
                axes.imshow(tile)
                axes.set_title(title, fontsize=8, loc="left", pad=3)
                axes.set_axis_off()


def draw_vector(window: Window, vector: np.ndarray, are_weights: bool = False) -> np.ndarray:
    """A window's bytes, or what raises a linear decision, as RGB: a panel for each map."""
    grids, shape = window.grids(vector.astype(float)), (window.rows * _CELL, window.columns * _CELL)
    panels = {each: np.zeros((*shape, 3)) for each in grids}
    for extractor in reversed(window.extractors):  # the first ends up on top
        values = grids[extractor.map][..., extractor.channels]
        values = values / (np.abs(values).max() or 1) if are_weights else values
        panels[extractor.map] = extractor.draw(values, panels[extractor.map], are_weights)
    return np.hstack(list(panels.values())).clip(0, 255).astype(np.uint8)


def _tiles(template: Template) -> Iterator[tuple[str, np.ndarray]]:
    window, classifier = template.window, template.classifier
    linear = template.generator.linear_weights
    if (weights := classifier.weights if isinstance(classifier, Plane) else linear) is not None:
        yield "linear weights: for", draw_vector(window, weights, are_weights=True)
        yield "linear weights: against", draw_vector(window, -weights, are_weights=True)
    if isinstance(classifier, KernelMachine):
        for kind, (sign, count) in _VECTORS.items():
            weights = sign * classifier.coefficients
            for index in np.argsort(-weights, kind="stable")[: min(count, (weights > 0).sum())]:
                yield (
                    f"support vector: {kind}",
                    draw_vector(window, classifier.support_window(index)),
                )
