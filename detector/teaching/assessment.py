"""What the user needs in order to stop: how good the model is, and whether more marks help."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from detector.evaluation.held_out import HeldOutMetrics
from detector.teaching.learning_curve import FEWEST_IMAGES, LearningCurve
from detector.teaching.marks import Marks
from detector.wording import counted, first_few

_FEWEST_DONE, _FEWEST_OBJECTS = 5, 20  # for a verdict: images, and held-out objects of each label
_GOOD, _FAIR = 0.85, 0.7  # AP50 of the weakest label
_LEAST_GAIN = 0.02  # of AP50, from twice the images

_OTHER_OPTION = r"(?<![\w-])--(?!(?:boxes|config|features|jobs|marks|rotation)\b)[a-z]"


class Verdict(NamedTuple):
    level: Literal["early", "poor", "fair", "good"]
    title: str
    reason: str


def judge_model(metrics: Sequence[HeldOutMetrics], marks: Marks) -> Verdict:
    """Judge a model by its weakest label. The metrics have the labels' present names."""
    if (missing := _FEWEST_DONE - len(marks.list_done())) > 0:
        return Verdict("early", "Too early to tell", f"Finish {counted(missing, 'more image')}.")
    tested = {each.label: each.distinct_objects or each.objects for each in metrics}
    rare = [label for label in marks.counts if tested.get(label, 0) < _FEWEST_OBJECTS]
    if rare or not metrics:
        reason = f"Too few objects to test it on. Mark more of {first_few(rare) or 'them'}."
        return Verdict("early", "Too early to tell", reason)
    worst = min(metrics, key=lambda each: each.ap or 0)
    subject = f"The weakest label is {worst.label}. It" if len(metrics) > 1 else "It"
    right = f", and {worst.precision:.0%} of its finds are right" if worst.precision else ""
    reason = f"{subject} finds {worst.recall or 0:.0%} of the objects{right}."
    if (worst.ap or 0) >= _GOOD:
        return Verdict("good", "Good enough for most uses", reason)
    if (worst.ap or 0) >= _FAIR:
        return Verdict("fair", "Usable if someone checks its results", reason)
    return Verdict("poor", "Not good enough yet", reason)


def describe_curve(curve: LearningCurve | None, marks: Marks) -> str:
    if len(marks.list_done()) < FEWEST_IMAGES:
        return f"Whether more marks help is measured once {FEWEST_IMAGES} images are done."
    if not curve:
        return "Whether more marks help is measured when you pause."
    (fewer, more), (before, after) = curve.images, curve.ap50
    trial = f"Quick trials scored {before:.2f} from {fewer} images, and {after:.2f} from {more}."
    if after - before >= _LEAST_GAIN:
        return f"More marks still help. {trial}"
    advice = "Try images that differ" if after >= _FAIR else "Check that your boxes are consistent"
    return f"More marks like these help little. {trial} {advice}."


def drop_foreign_advice(message: str) -> str:
    """Remove from a message of training the clauses that name options which `teach` lacks."""
    message = message.replace("--backbone", "`backbone` in the file of --config")
    message = re.sub(rf"(?:, or|;) [^,;.]*{_OTHER_OPTION}[^;.]*", "", message)
    sentences = re.split(r"(?<=[.:])\s+", message)
    return " ".join(each for each in sentences if not re.search(_OTHER_OPTION, each))
