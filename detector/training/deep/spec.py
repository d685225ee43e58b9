"""How a template on a pretrained network is trained."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from detector.config import Settings
from detector.datasets.sample import Sample
from detector.features import DEEP_FEATURES
from detector.features.window import Window
from detector.geometry.boxes import sizes
from detector.model.dense_head import BOX_OUTPUTS, DenseHead
from detector.model.linear_stage import LinearStage
from detector.model.proposals import Dense, Generator
from detector.training.dataset import TrainingSet
from detector.training.deep.head import fit_heads
from detector.training.deep.network import fit_network
from detector.training.hyperparameters import BLUR, CASCADE_STAGES, DENSE, HEAD_WEIGHT
from detector.training.overlaps import overlap_limits
from detector.training.regression import jitter_boxes
from detector.training.spec import FitRegressor, TemplateSpec, round_randomly

_GRID = 6  # cells along a box, whatever its shape
_FAINT_PEAK, _NO_PEAK = -0.8, -0.95  # a head's decision means the same for every label


@dataclass(frozen=True, eq=False)
class DenseSpec(TemplateSpec):
    generator: Dense
    heads: Mapping[int | None, DenseHead] = field(default_factory=dict)  # by the fold left out

    parameters, family, is_pretrained = DENSE, "deep", True

    def fit_generator(
        self, linear: LinearStage, fit_regressor: FitRegressor, without: int | None
    ) -> Generator:
        regressor = fit_regressor("jittered")
        cascade = (regressor,) * CASCADE_STAGES if regressor else ()
        head = self.heads.get(without, self.generator.head)
        return structs.replace(self.generator, head=head, regressors=cascade)

    def mining_generator(self, generator: Generator, fold: int) -> Generator:
        """A head that has seen an image makes too few mistakes in it."""
        return structs.replace(generator, head=self.heads.get(fold, self.generator.head))

    def choose_thresholds(
        self, generator: Dense, on_objects: np.ndarray, background: np.ndarray
    ) -> tuple[float, float]:
        return _FAINT_PEAK, _NO_PEAK

    def sample_background(
        self, sample: Sample, expected: float, random: np.random.Generator
    ) -> np.ndarray:
        """Add near misses, such as parts and pairs: a head proposes too few to learn from."""
        boxes = super().sample_background(sample, expected, random)
        if not len(objects := self.objects(sample)):
            return boxes
        near = random.choice(objects, round_randomly(3 * expected, random))
        near = jitter_boxes(near, self.window.object_size, random.normal(0, 2.5, (len(near), 5)))
        return np.vstack([boxes[::2], near[self.is_background(near, sample)]])

    @property
    def most_blur(self) -> float:
        return BLUR  # it has no smallest size to speak of


def add_specs(data: TrainingSet, settings: Settings) -> TrainingSet:
    """Fit a network's reduction and a dense head, and add a spec on them for each label."""
    if not settings.is_deep:
        return data
    network, side, specs = fit_network(data, settings), _GRID + 2, []
    window = Window(DEEP_FEATURES, settings.cell or 6, side, side, _GRID, _GRID, network=network)
    heads = fit_heads(network, data.sources, data.labels, settings)
    for output, label in enumerate(data.labels, BOX_OUTPUTS):
        per_image = [source.sample.boxes_of(label) for source in data.sources]
        generator = Dense(
            window=window,
            min_size=float(sizes(np.concatenate(per_image))[:, 1].min().clip(2)) / 2,
            max_size=None,
            weight=HEAD_WEIGHT,
            head=heads[None],
            output=output,
        ).with_sizes(settings.min_size, settings.max_size)
        specs.append(DenseSpec(label, generator, overlap_limits(per_image), heads=heads))
    return replace(data, specs=[*data.specs, *specs])
