"""The search for C and γ, around the settings' own."""

import logging

from msgspec.structs import replace

from detector.config import Classifier, Settings
from detector.errors import DetectorError
from detector.model.parts import emphasised
from detector.svm.tuning import search
from detector.training.classifiers import KERNELS, emphasis_of, kernel_for
from detector.training.learner import Learner

log = logging.getLogger(__name__)


def tuned(learner: Learner, name: Classifier) -> Settings:
    """Each image stays on one side of every split."""
    settings, label = learner.settings, learner.target.label
    if name not in KERNELS:
        log.warning("There is nothing to tune for the %s classifier.", name)
        return settings
    vectors, signs, sources = learner.table(learner.recipe)
    screen = learner.screens[learner.recipe.features]
    vectors = emphasised(vectors, emphasis_of(learner.target.window, screen))
    kernel = kernel_for(name, vectors, settings)
    costs = [settings.cost * factor for factor in (0.1, 0.3, 1, 10)]
    gammas = [kernel.gamma * factor for factor in (0.25, 0.5, 1, 2)]
    try:
        best = search(vectors, signs, sources, kernel, costs, gammas, seed=settings.seed)
    except DetectorError as error:
        log.warning("%s is not tuned, for want of images. %s", label, error)
        return settings
    gamma = settings.gamma * best.gamma / kernel.gamma
    log.info("%s: tuning chose cost %g and gamma %g.", label, best.C, gamma)
    return replace(settings, cost=best.C, gamma=gamma)
