"""Pictures of what a model has learned.

A HOG cell is drawn as a star of strokes along the edges that it holds, each as bright as it is
strong. The cell's colour lies behind the star, and the pixel patch, if any, beside the cells.
"""

import os
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from detector.features.colour import CHROMA_GAIN, LIGHTNESS_GAIN
from detector.features.hog import CHANNELS, DIRECTIONS, HOG_CHANNELS
from detector.features.pixels import SAMPLES
from detector.features.window import Window
from detector.model.parts import KernelMachine
from detector.model.record import Model, Template
from detector.reporting.pictures import picture, write_plainly

MOST_TEMPLATES = 24
_VECTORS = {"object": (1, 4), "background": (-1, 2)}  # their coefficients' sign; how many
_CELL = 20  # pixels of the picture
_EDGES = DIRECTIONS // 2  # a stroke has no sign
_MIDDLE = 64  # the byte of mid-grey, and of no hue
_COLUMN_INCHES, _TITLE_INCHES, _GAP_INCHES = 1.6, 0.55, 0.08


def draw_model(model: Model, path: str | os.PathLike[str]) -> None:
    """A row for each template: the screen's weights, then the weightiest support vectors."""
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


def draw_vector(window: Window, vector: np.ndarray) -> np.ndarray:
    """A window's bytes as an RGB picture."""
    cells = vector[: window.cell_bytes].reshape(window.rows, -1, CHANNELS)
    strengths = cells[..., DIRECTIONS : DIRECTIONS + _EDGES] / 127
    return _draw(window, strengths**2, vector)


def draw_weights(window: Window, weights: np.ndarray) -> np.ndarray:
    """The edges, colours and pixels that raise a linear classifier's decision."""
    weights = weights.astype(np.float64)
    cells = weights[: window.cell_bytes].reshape(window.rows, -1, CHANNELS)
    # An edge counts in both of its signed channels and in its unsigned one.
    strengths = sum(np.split(cells[..., : 3 * _EDGES], 3, axis=-1), np.zeros(1)).clip(0)
    colours = cells[..., HOG_CHANNELS:]
    cells[..., HOG_CHANNELS:] = _MIDDLE + 40 * _unit(colours)
    weights[window.cell_bytes :] = _MIDDLE + 63 * _unit(weights[window.cell_bytes :])
    return _draw(window, _unit(strengths), weights)


def _tiles(template: Template) -> Iterator[tuple[str, np.ndarray]]:
    window, classifier = template.window, template.classifier
    yield "linear screen: for", draw_weights(window, template.screen.weights)
    yield "linear screen: against", draw_weights(window, -template.screen.weights.astype(int))
    if isinstance(classifier, KernelMachine):
        for kind, (sign, count) in _VECTORS.items():
            weights = sign * classifier.expansion.coefficients
            for index in np.argsort(-weights, kind="stable")[: min(count, (weights > 0).sum())]:
                yield (
                    f"support vector: {kind}",
                    draw_vector(window, classifier.support_window(index)),
                )


def _draw(window: Window, strengths: np.ndarray, values: np.ndarray) -> np.ndarray:
    size = (window.columns * _CELL, window.rows * _CELL)
    panels = []
    if window.cell_bytes:
        panel = np.zeros((size[1], size[0], 3))
        if "colour" in window.features:
            cells = values[: window.cell_bytes].reshape(window.rows, window.columns, CHANNELS)
            panel += _enlarged(_rgb(cells[..., HOG_CHANNELS : HOG_CHANNELS + 3]), size)
        if "hog" in window.features:
            stars = (strengths[..., None, None] * _strokes()).max(axis=2)
            ink = stars.transpose(0, 2, 1, 3).reshape(size[1], size[0], 1)
            panel = 0.65 * panel * (1 - ink) + 255 * ink  # dimmed, so that the strokes show
        panels.append(panel)
    if "pixels" in window.features:
        patch = values[window.cell_bytes :][: window.rows * window.columns * SAMPLES**2]
        grey = 2.0 * patch.reshape(window.rows * SAMPLES, -1, 1).repeat(3, axis=2)
        panels.append(_enlarged(grey, size))
    return np.hstack(panels).clip(0, 255).astype(np.uint8)


@cache
def _strokes() -> np.ndarray:
    """One line for each direction of the gradient, across it."""
    y, x = np.mgrid[:_CELL, :_CELL] - (_CELL - 1) / 2
    angles = np.pi * np.arange(_EDGES)[:, None, None] / _EDGES
    distance = abs(x * np.cos(angles) + y * np.sin(angles))
    return (1.4 - distance).clip(0, 1) * (np.hypot(x, y) < _CELL / 2)


def _rgb(lab_bytes: np.ndarray) -> np.ndarray:
    """The inverse of `colour.lab_bytes`."""
    lightness = lab_bytes[..., :1] / LIGHTNESS_GAIN
    squeezed = ((lab_bytes[..., 1:] - float(_MIDDLE)) / 63).clip(-0.99, 0.99)
    lab = np.dstack([lightness, 128 + np.arctanh(squeezed) * 63 / CHROMA_GAIN])
    return cv2.cvtColor(lab.round().clip(0, 255).astype(np.uint8), cv2.COLOR_Lab2RGB)


def _enlarged(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST)


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).max(initial=0) or 1)
