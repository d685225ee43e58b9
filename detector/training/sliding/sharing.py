"""Make windows alike where that costs little, so that their templates can share work."""

import numpy as np

from detector.features.window import Window
from detector.training.spec import TemplateSpec


def share_levels(specs: list[TemplateSpec]) -> list[TemplateSpec]:
    """Give a window the finest one's cell, where a pyramid of its own would be dear."""

    def enlargement(spec: TemplateSpec) -> float:
        return spec.window.cell * spec.window.object_height / spec.generator.min_size

    finest = min(specs, key=lambda spec: (spec.window.cell, -enlargement(spec)))
    return [
        spec.with_window(cell=finest.window.cell)
        if enlargement(spec) > enlargement(finest) / 2
        else spec
        for spec in specs
    ]


def share_grids(specs: list[TemplateSpec]) -> list[TemplateSpec]:
    """Give windows of nearly one shape the same grid, so that they can share a projection."""

    def suited(grid: Window, rest: list[TemplateSpec]) -> list[TemplateSpec]:
        sides = grid.columns, grid.rows
        return [
            spec
            for spec in rest
            if spec.window.cell == grid.cell
            if (np.abs(sides - spec.window.object_size - 2) <= 1).all()  # about a cell of context
        ]

    shared: dict[TemplateSpec, TemplateSpec] = {}
    while rest := [spec for spec in specs if spec not in shared]:
        grids = sorted((spec.window for spec in rest), key=lambda window: window.length)
        grid = max(grids, key=lambda each: len(suited(each, rest)))
        if len(members := suited(grid, rest)) < 2:
            break
        shared |= {spec: spec.with_window(columns=grid.columns, rows=grid.rows) for spec in members}
    return [shared.get(spec, spec) for spec in specs]
