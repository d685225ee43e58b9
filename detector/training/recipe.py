"""The training recipe, top to bottom."""

import logging
from collections.abc import Sequence
from functools import partial

from detector.config import Settings
from detector.errors import DetectorError
from detector.model.record import Model, Template
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.training.calibration import SLACK, best_threshold, screen_limits
from detector.training.classifiers import KERNELS, emphasis_of, fit_classifier
from detector.training.examples import Quota, look_at
from detector.training.holdout import hold_out
from detector.training.learner import Learner
from detector.training.lessons import Lesson
from detector.training.mining import mine, refit_screens
from detector.training.outcome import Outcome
from detector.training.sources import Kind, Source
from detector.training.summary import held_out_figures, warn_if_poor
from detector.training.target import Target
from detector.training.trials import choose
from detector.training.tuning import tuned

log = logging.getLogger(__name__)


def learn(lesson: Lesson, settings: Settings) -> Model:
    learners = collect_examples(lesson.targets, lesson.sources, settings)
    if settings.tune:
        for learner in learners:
            learner.settings = tuned(learner, learner.recipe.classifier)

    folds = hold_out(learners, lesson.sources)
    templates, outcomes = [], []
    for learner in track(learners, "Choosing and fitting", len(learners)):
        outcome = choose(learner, folds.pop(learner))
        log.info("%s: chose %s.", learner.target.label, outcome.recipe)
        templates.append(finish(learner, outcome))
        outcomes.append(outcome)

    held_out = held_out_figures(templates, outcomes, lesson.rival_iou)
    model = Model(
        settings=settings,
        templates=tuple(templates),
        threshold=best_threshold(held_out) if settings.threshold is None else settings.threshold,
        from_crops=lesson.from_crops,
        rival_iou=lesson.rival_iou,
        needs_colour=any(each.window.reads_colour for each in templates) and lesson.has_colour(),
        held_out=held_out,
        category_ids=lesson.category_ids,
        fingerprints=lesson.fingerprints(),
    )
    warn_if_poor(model.labels, held_out, model.threshold)
    return model


def collect_examples(
    targets: Sequence[Target], sources: Sequence[Source], settings: Settings
) -> list[Learner]:
    """Cut the objects and some background, then mine what the screens get wrong."""
    real = [source for source in sources if source.kind is not Kind.MOSAIC]
    from_crops = any(source.kind is Kind.CROP for source in real)
    wanted = [(target, Quota.of(target, real, settings)) for target in targets]
    looks = map_on_cluster(partial(look_at, wanted=wanted, settings=settings), real)
    by_target = list(zip(*track(looks, "Cutting examples", len(real)), strict=True))
    learners = _able([Learner.start(*w, by_target.pop(0), settings, from_crops) for w in wanted])
    for number in range(1, settings.rounds + 1):
        refit_screens(learners)
        added = mine(learners, sources, f"Mining, round {number} of {settings.rounds}")
        log.info("Round %d kept the %d hardest negatives.", number, added)
    refit_screens(learners)
    return learners


def finish(learner: Learner, outcome: Outcome) -> Template:
    """Fit each stage of the chosen recipe to every fold. Adds to the learner's negatives."""
    target, recipe, name = learner.target, outcome.recipe, outcome.recipe.classifier
    window, screen = learner.window(recipe.features), learner.screen(recipe)
    background = screen.decide(learner.background & window.mask)
    cut, floor = screen_limits(list(outcome.screened_objects(least_score=0.4)), background)
    if outcome.images and name in KERNELS:  # the screen has had its own mistakes already
        learner.add_negatives(outcome.mistakes(learner.quota.negatives // 2))
    vectors, signs, _ = learner.table(recipe)
    emphasis = emphasis_of(window, screen)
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
        classifier=fit_classifier(name, vectors, signs, emphasis, learner.settings, prune=True),
        calibration=outcome.calibration,
        box_fit=learner.box_fit(recipe),
        size_prior=recipe.size_prior,
        overlap=target.overlap,
        mirrored=recipe.mirror,
    )


def _able(learners: list[Learner]) -> list[Learner]:
    """Those that have examples of both kinds. The others are named and left out."""
    able = [each for each in learners if len(each.positives) and len(each.negatives)]
    for learner in (each for each in learners if each not in able):
        message = (
            f"The images give no {'background' if len(learner.positives) else 'whole object'} "
            f"to learn {learner.target.label} from. Add images, some of them without it."
        )
        if not able:
            raise DetectorError(message)
        log.warning("%s It is left out.", message)
    return able
