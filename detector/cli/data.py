"""`detector data`"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from detector.cli import options
from detector.cli.messages import reporting, say
from detector.cli.tables import print_facts, print_json, print_table
from detector.errors import SettingsError
from detector.export import Format, convert
from detector.runtime.logs import collect_warnings
from detector.wording import counted, first_few, printable

if TYPE_CHECKING:
    from detector.export.files import Splits

_MOST_ROWS = 10


def data(
    path: Annotated[Path, Argument(metavar="PATH", help="Annotations, as for --boxes.")],
    images: options.Images = None,
    split: options.Split = None,
    as_json: options.AsJson = False,
    draw: Annotated[
        Path | None, Option(metavar="DIR", help="Write each image with its boxes drawn.")
    ] = None,
    to: Annotated[
        Format | None, Option(case_sensitive=False, help="Convert to this format.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="PATH", help="A file for coco or csv; else a folder."),
    ] = None,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Show how annotations are understood, and what looks wrong. Also draws and converts them."""
    from detector.datasets.annotations import read_splits
    from detector.datasets.skipping import readable
    from detector.datasets.survey import survey
    from detector.export.staging import check_unused
    from detector.runtime.files import check_writable
    from detector.runtime.libraries import single_threaded_opencv
    from detector.runtime.threads import limit_threads

    if (to is None) != (output is None):
        raise SettingsError("Give --to and -o together, as in: --to coco -o boxes.json")
    if output:
        check_unused(output)
    if draw:
        check_writable(draw / "a.png")
    with (
        reporting(quiet),
        collect_warnings() as warnings,
        limit_threads(jobs),
        single_threaded_opencv,
    ):
        format_name, splits = read_splits(path, images, split)
        splits = {name: readable(dataset) for name, dataset in splits.items()}
        found = survey(format_name, splits)
        if to and output:
            convert(splits, to, output)
        if draw:
            _draw(splits, draw)
    (print_json if as_json else _print_survey)(found | {"warnings": warnings})
    for written in () if quiet else filter(None, (output, draw)):
        say(f"Saved {written}")


def _draw(splits: "Splits", folder: Path) -> None:
    from detector.datasets.sample import draw_sample
    from detector.export.files import list_labels, list_samples
    from detector.io.outputs import output_paths, save_picture
    from detector.runtime.progress import track
    from detector.runtime.threads import map_in_order

    samples = {Path(each.name): each for each in list_samples(splits)}
    labels, paths = list_labels(splits), output_paths(list(samples), folder)
    done = map_in_order(lambda p: save_picture(paths[p], draw_sample(samples[p], labels)), paths)
    for _ in track(done, "Drawing", len(paths)):
        pass


def _print_survey(found: Mapping[str, Any]) -> None:
    splits, sizes = found["splits"], found["image_sizes"]
    print_facts({"format": found["format"]} | {f"image {k}": _range(v) for k, v in sizes.items()})
    print()
    counts = {name: each | {"skipped": len(each["skipped"])} for name, each in splits.items()}
    keys = [key for key in next(iter(counts.values())) if key != "labels"]
    rows = ([name, *(f"{each[key]:,}" for key in keys)] for name, each in counts.items())
    print_table([["split", *(key.replace("_", " ") for key in keys)], *rows])
    if found["labels"]:
        print()
        heading = ["label", *(splits if len(splits) > 1 else ["boxes"]), "width", "height"]
        print_table([heading, *(_label_row(found, label) for label in found["labels"])])
    print()
    line = "{image}: {label} at {0:.0f},{1:.0f},{2:.0f},{3:.0f} is {reason}"
    _print_some("suspicious box", [line.format(*row["box"], **row) for row in found["suspicious"]])
    for where, is_across in ((" across splits", True), (" within a split", False)):
        groups = [each for each in found["duplicates"] if (len(each["splits"]) > 1) == is_across]
        if not is_across or len(splits) > 1:
            lines = [
                f"{each['kind']}, in {' and '.join(each['splits'])}: {first_few(each['images'])}"
                for each in groups
            ]
            _print_some("group", lines, f" of duplicates{where * (len(splits) > 1)}")


def _label_row(found: Mapping[str, Any], label: str) -> list[str]:
    counts = (f"{each['labels'].get(label, 0):,}" for each in found["splits"].values())
    return [label, *counts, *(_range(found["labels"][label][side]) for side in ("width", "height"))]


def _range(figures: Mapping[str, float]) -> str:
    low, middle, high = (f"{value:.0f}" for value in figures.values())
    return middle if low == high else f"{middle} ({low} to {high})"


def _print_some(noun: str, lines: list[str], ending: str = "") -> None:
    print(f"{counted(len(lines), noun)}{ending}{':' if lines else '.'}")
    for line in lines[:_MOST_ROWS]:
        print(f"  {printable(line)}")
    if len(lines) > _MOST_ROWS:
        print(f"  and {len(lines) - _MOST_ROWS} more, which --json lists")
