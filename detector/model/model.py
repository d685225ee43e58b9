"""A trained model: its settings, and a template for each label and shape."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, field
from msgspec.structs import replace

from detector.config import Settings, Share
from detector.errors import SettingsError
from detector.model.domain import Domain
from detector.model.record import Count, Record
from detector.model.refiner import Refiner
from detector.model.template import Template
from detector.wording import first_few

MAX_TEMPLATES = 1000


class HeldOutCounts(Record, frozen=True):
    """The thresholds at which one label's count is right, in each held-out image."""

    fingerprints: np.ndarray
    exact_ranges: np.ndarray  # for each image: above which threshold, and up to which

    def check(self) -> None:
        self.expect("fingerprints", np.uint64, None)
        self.expect("exact_ranges", np.float64, len(self.fingerprints), 2)


class HeldOut(Record, frozen=True):
    """How one label fared on training images that its classifier had not seen."""

    label: str
    objects: Count
    images: Count  # whole ones, not crops
    windows: Count  # of background
    hits: np.ndarray  # the score of each object that was found at all
    alarms: np.ndarray  # the scores of the strongest false detections
    window_alarms: np.ndarray  # the same before suppression, for rates per window
    # Format 1 did not record these:
    distinct_objects: Count | None = None  # counting near-copies of an image once
    training_objects: Count | None = None  # held out or not
    chose_recipe: bool | None = None  # whether these images also chose among recipes
    counts: HeldOutCounts | None = None  # only where whole images had every object annotated

    def check(self) -> None:
        for name in ("hits", "alarms", "window_alarms"):
            self.expect(name, np.float64, None)
        if len(self.hits) > self.objects:
            raise ValueError(f"{self.label!r} has more hits than objects")
        if self.counts:
            self.counts.check()


class Model(Record, frozen=True, kw_only=True):
    settings: Settings
    templates: Annotated[tuple[Template, ...], Meta(min_length=1, max_length=MAX_TEMPLATES)]
    thresholds: dict[str, Share]  # for each label
    refiners: dict[str, Refiner] = field(default_factory=dict)  # for the labels that gain by one
    from_crops: bool
    cross_class_iou: Share = 0.6  # boxes of two labels that overlap by more are one object
    needs_colour: bool = False  # whether it learned from hues; if not, images are read as grey
    exports_angles: bool = True  # not if it learned from upright boxes, and chose rotation itself
    domain: Domain | None = None  # only if it learned from whole images, in format 3 or later
    held_out: Annotated[tuple[HeldOut, ...], Meta(max_length=MAX_TEMPLATES)] = ()
    category_ids: dict[str, int] = field(default_factory=dict)  # of the training annotations
    fingerprints: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # its images

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(template.label for template in self.templates))

    @property
    def threshold(self) -> float:
        """The lowest of the labels'."""
        return min(self.thresholds.values())

    @property
    def knows_angles(self) -> bool:
        return any(template.generator.reports_angles for template in self.templates)

    @property
    def has_network(self) -> bool:
        in_refiner = any(each.network for each in self.refiners.values())
        return in_refiner or any(each.window.network for each in self.templates)

    def check_labels(self, labels: Iterable[str]) -> None:
        if unknown := [label for label in labels if label not in self.labels]:
            raise SettingsError(
                f"The model has no label {unknown[0]!r}. It finds: {first_few(self.labels)}."
            )

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Return a copy in which every label has its new name."""
        return replace(
            self,
            templates=tuple(replace(each, label=names[each.label]) for each in self.templates),
            held_out=tuple(replace(each, label=names[each.label]) for each in self.held_out),
            thresholds={names[label]: value for label, value in self.thresholds.items()},
            refiners={names[label]: each for label, each in self.refiners.items()},
        )

    def updated(self, new: "Model") -> "Model":
        """Return a copy with the labels of `new`, added or in place of its own."""
        taken = {*self.category_ids, *self.category_ids.values()}
        ids = {name: id for name, id in new.category_ids.items() if taken.isdisjoint((name, id))}
        kept = [each for each in self.templates if each.label not in new.labels]
        keeps_colour = self.needs_colour and any(each.window.reads_colour for each in kept)
        domain = self.domain and new.domain and new.domain.joined(self.domain)
        return replace(
            new,
            templates=(*kept, *new.templates),
            held_out=(*(h for h in self.held_out if h.label not in new.labels), *new.held_out),
            thresholds=self.thresholds | new.thresholds,
            refiners={k: v for k, v in self.refiners.items() if k not in new.labels} | new.refiners,
            from_crops=self.from_crops and new.from_crops,
            cross_class_iou=max(self.cross_class_iou, new.cross_class_iou),
            needs_colour=keeps_colour or new.needs_colour,
            exports_angles=any(m.exports_angles and m.knows_angles for m in (self, new)),
            domain=domain if kept else new.domain,
            category_ids=self.category_ids | ids,
            fingerprints=np.union1d(self.fingerprints, new.fingerprints),
        )

    def check(self) -> None:
        for parts in (self.templates, self.held_out, self.refiners.values()):
            for part in parts:
                part.check()
        if self.domain:
            self.domain.check()
        self.expect("fingerprints", np.uint64, None)
        labels = set(self.labels)
        if labels != set(self.thresholds) or any(h.label not in labels for h in self.held_out):
            raise ValueError("its thresholds or held-out scores are of other labels")
        rotated = {each.label for each in self.templates if each.generator.reports_angles}
        if any(k not in (rotated if v.is_rotated else labels) for k, v in self.refiners.items()):
            raise ValueError("a refiner does not fit its label")
