"""`detector threshold`"""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import detector
from detector.cli import options
from detector.cli.messages import reporting, say
from detector.cli.tables import print_facts, print_json, print_table
from detector.errors import SettingsError
from detector.io.destinations import check_model_destination
from detector.runtime.cluster import cluster
from detector.wording import brief, percent, span

if TYPE_CHECKING:
    from detector.evaluation.tally import OperatingPoint


def threshold(
    model: options.ModelFile,
    false_alarm_rate: Annotated[
        float | None, Option(metavar="R", help="At most this share of negative windows.")
    ] = None,
    false_alarms_per_image: Annotated[
        float | None, Option(metavar="N", help="At most this many, on average.")
    ] = None,
    precision: Annotated[
        float | None, Option(metavar="P", help="At least this share of detections is right.")
    ] = None,
    recall: Annotated[
        float | None, Option(metavar="R", help="At least this share of objects is found.")
    ] = None,
    value: Annotated[float | None, Option(metavar="T", help="This very threshold.")] = None,
    count_error: Annotated[
        bool, Option("--count-error", help="The least error in each image's counts; needs --boxes.")
    ] = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write a copy, and leave MODEL as it is."),
    ] = None,
    positives: options.Positives = None,
    negatives: options.Negatives = None,
    margin: options.Margin = None,
    boxes: options.Boxes = None,
    images: options.Images = None,
    split: options.Split = None,
    labels: options.Labels = None,
    iou: options.Iou = 0.5,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    scale: options.Scale = "auto",
    as_json: options.AsJson = False,
    jobs: options.Jobs = None,
    strict: options.Strict = False,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
    per_label: Annotated[
        bool, Option("--per-label", help="Give each label, or each --label, its own threshold.")
    ] = False,
) -> None:
    """Choose a model's threshold by a target, and store it.

    Give one target. It is met on --pos and --neg, on --boxes, or else on the held-out scores that
    training stored in the model.
    """
    from detector.evaluation.thresholds import choose_threshold, choose_thresholds

    targets = false_alarm_rate, false_alarms_per_image, precision, recall, value
    if sum(each is not None for each in targets) + count_error != 1:
        raise SettingsError(
            "Give exactly one of --false-alarm-rate, --false-alarms-per-image, --precision, "
            "--recall, --count-error and --value."
        )
    if labels and boxes is None and not per_label:
        raise SettingsError(
            "--label picks objects from annotations, so it needs --boxes. To set the "
            "threshold of that label alone, add --per-label."
        )
    before, output = detector.load(model), output or model
    check_model_destination(output, inputs=[boxes])
    choose = choose_thresholds if per_label else choose_threshold
    with reporting(quiet), cluster(scheduler):
        chosen = choose(
            before,
            false_alarm_rate=false_alarm_rate, false_alarms_per_image=false_alarms_per_image,
            precision=precision, recall=recall, value=value, count_error=count_error,
            positives=positives, negatives=negatives, margin=margin,
            boxes=boxes, images=images, split=split, labels=labels,
            iou=iou, min_size=min_size, max_size=max_size, scale=scale, jobs=jobs, strict=strict,
        )  # fmt: skip
    if isinstance(chosen, dict):
        before.with_threshold({label: p.threshold for label, p in chosen.items()}).save(output)
        if as_json:
            print_json({label: point.to_dict() for label, point in chosen.items()})
        else:
            rows = {label: _facts(p, [before.thresholds[label]]) for label, p in chosen.items()}
            names = list(dict.fromkeys(name for row in rows.values() for name in row))
            cells = [(label, *(row.get(n, "–") for n in names)) for label, row in rows.items()]
            print_table([("label", *names), *cells], align="<")
    else:
        before.with_threshold(chosen.threshold).save(output)
        if as_json:
            print_json(chosen.to_dict())
        else:
            print_facts(_facts(chosen, before.thresholds.values()))
    if not quiet:
        say(f"Saved {output}")


def _facts(point: "OperatingPoint", earlier: Collection[float]) -> dict[str, str]:
    facts = {"threshold": f"{point.threshold} (it was {span(earlier)})"}
    if point.objects:
        facts["recall"] = f"{percent(point.recall)} ({point.detected:,} of {point.objects:,})"
        facts["precision"] = percent(point.precision)
    if point.false_alarms_per_image is not None:
        facts["false alarms per image"] = brief(point.false_alarms_per_image)
    if point.false_alarm_rate is not None:
        facts["false alarms per window"] = brief(point.false_alarm_rate)
    if "count_error" in point:
        facts["count error"] = brief(point["count_error"])
    if point.seen_left_out:
        facts["training images left out"] = f"{point.seen_left_out:,}"
    return facts
