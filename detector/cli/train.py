"""`detector train`"""

from pathlib import Path
from typing import Annotated

from typer import Option

import detector
from detector.cli import options
from detector.cli.messages import reporting, say
from detector.cli.metrics import print_held_out
from detector.io.destinations import check_model_destination
from detector.runtime.cluster import cluster


def train(
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    positives: options.Positives = None,
    negatives: options.Negatives = None,
    margin: options.Margin = None,
    boxes: options.Boxes = None,
    images: options.Images = None,
    split: options.Split = None,
    labels: options.Labels = None,
    config: options.Config = None,
    features: options.Features = None,
    classifier: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="gaussian, linear, poly, sigmoid, fisher, perceptron, logistic or lp.",
        ),
    ] = None,
    effort: Annotated[
        str | None, Option(metavar="NAME", help="quick, normal (the default) or thorough.")
    ] = None,
    tune: options.Tune = False,
    mirror: Annotated[
        bool | None, Option("--mirror/--no-mirror", help="Whether mirror images are objects too.")
    ] = None,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="The default threshold to store in the model.")
    ] = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    strict: options.Strict = False,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
    rotation: Annotated[
        str | None,
        Option(metavar="none|any|DEGREES", help="How far objects may be rotated, each way."),
    ] = None,
    backbone: Annotated[
        str | None,
        Option(metavar="fast|accurate|NAME|FILE.onnx", help="The network of deep features."),
    ] = None,
    partial: Annotated[
        bool, Option("--partial", help="Only some of the objects in each image are marked.")
    ] = False,
    start_from: Annotated[
        Path | None, Option("--from", metavar="MODEL", help="Keep this model's other labels.")
    ] = None,
    pixel_range: Annotated[
        str | None,
        Option(metavar="LOW,HIGH", help="The values of black and white, in images over 8 bits."),
    ] = None,
) -> None:
    """Train a detector from crops or from annotated images.

    Give --pos and --neg, or --boxes. Whatever is not set is worked out from the data.
    """
    from detector.evaluation.held_out import held_out_metrics

    check_model_destination(output, inputs=[boxes, config, positives, negatives])
    with reporting(quiet), cluster(scheduler):
        model = detector.train(
            positives=positives,
            negatives=negatives,
            boxes=boxes,
            images=images,
            split=split,
            labels=labels,
            config=config,
            jobs=jobs,
            strict=strict,
            margin=margin,
            features=features,
            classifier=classifier,
            effort=effort,
            tune=tune or None,
            mirror=mirror,
            min_size=min_size,
            max_size=max_size,
            threshold=threshold,
            seed=seed,
            rotation=rotation,
            backbone=backbone,
            partial=partial or None,
            start_from=start_from,
            pixel_range=pixel_range,
        )
    model.save(output)
    print_held_out([each.to_dict() for each in held_out_metrics(model.model)], model.thresholds)
    if not quiet:
        say(f"Saved {output}")
