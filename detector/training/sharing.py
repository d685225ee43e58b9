"""Make windows alike where that costs little, so that their templates can share work."""

import numpy as np

from detector.features.window import Window
from detector.training.template_spec import TemplateSpec


def sharing_levels(specs: list[TemplateSpec]) -> list[TemplateSpec]:
    """A window gives up its larger cell where a pyramid of its own would be dear."""

    def enlargement(spec: TemplateSpec) -> float:
        return spec.window.cell * spec.window.object_height / spec.scales.min_size

    finest = min(specs, key=lambda spec: (spec.window.cell, -enlargement(spec)))
    return [
        spec.with_window(cell=finest.window.cell)
        if enlargement(spec) > enlargement(finest) / 2
        else spec
        for spec in specs
    ]


def sharing_grids(specs: list[TemplateSpec]) -> list[TemplateSpec]:
    """Upright windows of nearly one shape take the same grid, and so can share a projection."""

    def suited(grid: Window, rest: list[TemplateSpec]) -> list[TemplateSpec]:
        sides = grid.columns, grid.rows
        return [
            spec
            for spec in rest
            if spec.window.cell == grid.cell
            if (np.abs(sides - spec.window.object_size - 2) <= 1).all()  # about a cell of context
        ]

    rest = [spec for spec in specs if not spec.aligns]
    shared: dict[TemplateSpec, TemplateSpec] = {}
    while rest:
        grids = sorted((spec.window for spec in rest), key=lambda window: window.length)
        grid = max(grids, key=lambda each: len(suited(each, rest)))
        if len(members := suited(grid, rest)) < 2:
            break
        shared |= {spec: spec.with_window(columns=grid.columns, rows=grid.rows) for spec in members}
        rest = [spec for spec in rest if spec not in shared]
    return [shared.get(spec, spec) for spec in specs]
