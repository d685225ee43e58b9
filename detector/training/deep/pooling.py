"""The last pass over the views: propose, pool and project the boxes for the classifiers."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs

from detector.features.warping import warp_windows
from detector.model.kernel_machine import Projection
from detector.model.proposals.dense import Dense, to_decisions
from detector.model.template import Candidates
from detector.training.deep.plan import Plan
from detector.training.deep.regions import (
    Regions,
    assign_signs,
    jitter_objects,
    objects_of,
    scatter_boxes,
)
from detector.training.deep.views import View

_UNMARKED = to_decisions(0.05)  # in a partly marked image, a proposal above this may be an object
_NEAR, _FAR = 0.5, 2.2  # the spreads of jittered positives, and of near misses


def pool_view(
    plan: Plan, generators: Mapping[int | None, Dense], projection: Projection, view: View
) -> tuple[Regions, Candidates | None]:
    """Return a view's boxes to learn from and, if it is held out, what `detect` would classify."""
    (pyramid, sample), source = view.open(), view.source
    generator = generators.get(source.fold, generators[None])
    generator = structs.replace(generator, window=view.window(plan.window))
    objects, kinds = objects_of(sample, plan.labels, plan.is_rotated)
    count = plan.proposals + 3 * len(objects)
    is_held_out = source.fold in generators and not view.number

    [[proposals]] = generator.propose([generator], pyramid)
    assert generator.top_k
    cutoff = generator.top_k.cutoff(proposals.decisions, generator.count_windows(sample.size))
    proposals = proposals[proposals.decisions > cutoff] if is_held_out else proposals[:count]
    vectors, windows = proposals.extract()
    projected, found = projection.apply(vectors), None
    if is_held_out:
        boxes, none = generator.regressors[0].apply(vectors, windows), np.zeros(len(windows))
        found = Candidates(windows, boxes, proposals.decisions, none, none, none > 0, projected)

    # A head proposes too few near misses, such as parts and pairs, and too little background.
    random, copies = view.random(plan.seed + 1), plan.copies[kinds]
    drawn = [jitter_objects(objects, copies, spread, random)[0] for spread in (_NEAR, _FAR)]
    extents = random.choice(plan.extents, max(count - len(windows), 0) // 2 + 1)
    more = np.vstack([*drawn, scatter_boxes(extents, sample.size, plan.is_rotated, random)])
    is_likely = np.append(proposals.decisions[:count] > _UNMARKED, np.zeros(len(more), bool))
    signs = assign_signs(np.vstack([windows[:count], more]), is_likely, sample, plan.labels)
    more_projected = projection.apply(warp_windows(pyramid, generator.window, more))
    origin = (np.full(len(signs), each) for each in (source.fold, source.group, view.is_mirrored))
    return Regions(np.vstack([projected[:count], more_projected]), signs, *origin), found
