"""`detector inspect`"""

import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import detector
from detector.cli import options
from detector.cli.messages import say
from detector.cli.metrics import print_held_out
from detector.cli.tables import print_facts, print_json, print_table
from detector.io.destinations import check_destinations
from detector.wording import brief, span


def inspect(
    model: options.ModelFile,
    as_json: options.AsJson = False,
    picture: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the learned template and some support vectors."),
    ] = None,
) -> None:
    """Show what a model finds, and how it was trained."""
    from detector.reporting.description import describe
    from detector.reporting.glyphs import MOST_TEMPLATES, draw_model

    record = detector.load(model).model
    if picture:
        check_destinations([picture], [model])
        draw_model(record, picture)
        if len(record.templates) > MOST_TEMPLATES:
            say(f"The picture shows the first {MOST_TEMPLATES} of the templates.")
    (print_json if as_json else _print_description)(describe(record))


def _print_description(model: Any) -> None:
    print_facts(
        {
            "labels": ", ".join(model["labels"]),
            "threshold": span(model["thresholds"].values()),
            "trained from": f"{model['trained_from']}, in {model['training_images']:,} images",
            "refined boxes": ", ".join(model["refined_labels"]) or "none",
            "needs colour": _yes_or_no(model["needs_colour"]),
            **_list_expected(model["expects"]),
        }
    )
    print()
    heading = ("label", "window", "cell", "heights", "features", "classifier")
    heading_end = ("support vectors", "mirrored", "box fit", "C", "γ", "top-k", "angles")
    print_table([heading + heading_end, *map(_template_row, model["templates"])], "<<><<<><<>")
    print()
    print_held_out(model["held_out"], model["thresholds"])
    settings = (f"{name}={_typed(value)}" for name, value in model["settings"].items())
    print("\n" + textwrap.fill(f"Settings: {'  '.join(settings)}", 100, subsequent_indent="  "))


def _list_expected(expects: dict[str, list[int]] | None) -> dict[str, str]:
    if not expects:
        return {"expects images": "of any size and light, which are scanned as they are"}

    def around(form: str, *keys: str) -> str:
        least, usual, most = (form.format(*expects[key]) for key in keys)
        return usual if least == most else f"{usual}; from {least} to {most}"

    return {
        "expects images": around("{}×{}", "smallest_size", "usual_size", "largest_size"),
        "expects light, RGB": around("{},{},{}", "darkest_light", "usual_light", "brightest_light"),
    }


def _template_row(template: dict[str, Any]) -> tuple[object, ...]:
    largest = f"to {template['max_size']:.0f}" if template["max_size"] else "and up"
    return (
        template["label"],
        "{}×{}".format(*template["window"]),
        template["cell"],
        f"{template['min_size']:.0f} {largest}",
        ",".join(template["features"]),
        template["classifier"],
        template["support_vectors"],
        _yes_or_no(template["mirrored"]),
        _yes_or_no(template["fits_boxes"]),
        *(brief(template[key]) for key in ("cost", "gamma", "budget")),
        len(template["angles"] or [0]),
    )


def _typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_typed, value))
    return "auto" if value is None else str(value).lower().removesuffix(".0")


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"
