"""The training recipe, top to bottom."""

import logging
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from detector.config import Classifier, Settings
from detector.errors import DetectorError
from detector.model.record import Template
from detector.runtime.cluster import spread
from detector.runtime.progress import track
from detector.svm.tuning import search
from detector.training.calibration import SLACK, screen_limits
from detector.training.classifiers import KERNELS, fit_classifier, kernel_for
from detector.training.examples import Quota, look_at
from detector.training.holdout import hold_out
from detector.training.learner import Learner
from detector.training.mining import mine, refit_screens
from detector.training.sources import Kind, Source
from detector.training.target import Target
from detector.training.trials import Outcome, choose

log = logging.getLogger(__name__)


def learn(
    targets: Sequence[Target], sources: Sequence[Source], settings: Settings, jobs: int | None
) -> tuple[list[Template], list[Outcome]]:
    """A template for each target, and what its recipe made of held-out images."""
    learners = collect_examples(targets, sources, settings, jobs)
    if settings.tune:
        for learner in learners:
            learner.settings = tuned(learner, learner.recipe.classifier, jobs)

    folds = hold_out(learners, sources, jobs)
    trials = (choose(learner, folds[learner], jobs) for learner in learners)
    outcomes = list(track(trials, "Testing on held-out images", len(learners)))

    pairs = zip(learners, outcomes, strict=True)
    templates = []
    for learner, outcome in track(pairs, "Fitting to all images", len(learners)):
        log.info("%s: chose %s.", learner.target.label, outcome.recipe)
        templates.append(finish(learner, outcome, jobs))
    return templates, outcomes


def collect_examples(
    targets: Sequence[Target], sources: Sequence[Source], settings: Settings, jobs: int | None
) -> list[Learner]:
    """Cut the objects and some background, then mine what the screens get wrong."""
    real = [source for source in sources if source.kind is not Kind.MOSAIC]
    from_crops = any(source.kind is Kind.CROP for source in real)
    wanted = [(target, Quota.of(target, real, settings)) for target in targets]
    looks = spread(partial(look_at, wanted=wanted, settings=settings), real, jobs)
    by_target = list(zip(*track(looks, "Cutting examples", len(real)), strict=True))
    learners = [Learner.start(*each, by_target.pop(0), settings, from_crops) for each in wanted]
    for learner in learners:
        if not len(learner.negatives) or not len(learner.positives):
            raise DetectorError(
                f"The images give no {'background' if len(learner.positives) else 'whole object'} "
                f"to learn {learner.target.label} from. Add images, some of them without it."
            )
    for number in range(1, settings.rounds + 1):
        refit_screens(learners, jobs)
        added = mine(learners, sources, f"Mining, round {number} of {settings.rounds}", jobs)
        log.info("Round %d found %d hard negatives.", number, added)
    refit_screens(learners, jobs)
    return learners


def tuned(learner: Learner, name: Classifier, jobs: int | None) -> Settings:
    """Search around the settings' C and γ, keeping each image on one side of every split."""
    settings = learner.settings
    if name not in KERNELS:
        log.warning("There is nothing to tune for the %s classifier.", name)
        return settings
    table = learner.table(learner.recipe)
    kernel = kernel_for(name, table.vectors, settings)
    costs = [settings.cost * factor for factor in (0.1, 0.3, 1, 10)]
    gammas = [kernel.gamma * factor for factor in (0.25, 0.5, 1, 2)]
    best = search(*table, kernel, costs, gammas, seed=settings.seed, jobs=jobs)
    gamma = settings.gamma * best.gamma / kernel.gamma
    log.info("%s: tuning chose cost %g and gamma %g.", learner.target.label, best.C, gamma)
    return replace(settings, cost=best.C, gamma=gamma)


def finish(learner: Learner, outcome: Outcome, jobs: int | None) -> Template:
    """Fit each stage of the chosen recipe to every fold."""
    target, recipe, name = learner.target, outcome.recipe, outcome.recipe.classifier
    window, screen = learner.window(recipe.features), learner.screen(recipe)
    background = screen.decide(learner.background & window.mask)
    cut, floor = screen_limits(outcome.screened_objects(least_score=0.4), background)
    if outcome.shortlists and name in KERNELS:  # the screen has had its own mistakes already
        learner.add_negatives(outcome.mistakes(learner.quota.negatives // 2))
    vectors, signs, _ = learner.table(recipe)
    return Template(
        label=target.label,
        window=window,
        min_size=target.sweep.min_size,
        max_size=target.sweep.max_size,
        screen=screen,
        cut=cut,
        floor=floor,
        slack=SLACK,
        classifier_name=name,
        classifier=fit_classifier(name, vectors, signs, learner.settings, jobs, prune=True),
        calibration=outcome.calibration,
        box_fit=learner.box_fit(recipe),
        size_prior=recipe.size_prior,
        overlap=target.overlap,
        mirrored=recipe.mirror,
    )
