"""The arguments that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from detector.errors import SettingsError
from detector.features import FEATURES

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model from `detector train`.")]

Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT",
        help="Images, videos, folders or a COCO file; or camera:0, or an RTSP or HTTP address.",
    ),
]
Watch = Annotated[
    bool, Option("--watch", help="Go on with the files that are added to the INPUT folder.")
]
Region = Annotated[
    list[str] | None,
    Option(
        metavar="[NAME=]POINTS",
        help="Look only here: X1,Y1,X2,Y2, or the X,Y of a polygon's corners. Repeat for more.",
    ),
]
PixelSize = Annotated[
    str | None,
    Option(metavar="LENGTH", help="Measure each object, with a pixel of 0.25um or 50mm/412px."),
]
Every = Annotated[int, Option(metavar="N", min=1, help="In video, take only each Nth frame.")]
Draw = Annotated[Path | None, Option(metavar="DIR", help="Write a marked copy of each input.")]
FORMAT = Option(
    "--format", case_sensitive=False, help="How to list them.  [default: table; jsonl if live]"
)

POSITIVES = Option("--pos", metavar="DIR", help="Crops that each show one object.")
NEGATIVES = Option("--neg", metavar="DIR", help="Crops or whole images without the object.")
Positives = Annotated[Path | None, POSITIVES]
Negatives = Annotated[Path | None, NEGATIVES]
Margin = Annotated[
    str | None,
    Option(metavar="X,Y", help="Pixels of background on each side of the object in the crops."),
]
Boxes = Annotated[
    list[Path] | None,
    Option(
        metavar="PATH", help="Annotations: COCO, YOLO, Pascal VOC, CSV or others. Repeat for more."
    ),
]
Images = Annotated[
    Path | None, Option(metavar="DIR", help="The annotated images, if they are not found.")
]
Split = Annotated[
    str | None, Option(metavar="NAME", help="A part of the annotations: train, val, test...")
]
Labels = Annotated[
    list[str] | None, Option("--label", metavar="NAME", help="Only this label. Repeat for more.")
]

Config = Annotated[
    Path | None, Option(metavar="FILE.toml", help="Settings. The flags here override them.")
]
Features = Annotated[
    str | None, Option(metavar="LIST", help=f"Any of {', '.join(FEATURES)}, joined by commas.")
]
Tune = Annotated[bool, Option("--tune", help="Search for C and gamma by cross-validation.")]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same result.")]

Threshold = Annotated[
    float | None, Option(metavar="T", help="The lowest score to report, in place of the model's.")
]
MinSize = Annotated[float | None, Option(metavar="PX", help="The smallest object's height.")]
MaxSize = Annotated[float | None, Option(metavar="PX", help="The largest object's height.")]
Scale = Annotated[
    str,
    Option(metavar="auto|FACTOR", help="How many times as large objects are as in training."),
]
Iou = Annotated[
    float, Option("--iou", metavar="IOU", help="The overlap with a true box that counts as right.")
]
Exhaustive = Annotated[
    bool, Option("--exhaustive", help="Give every window to the classifier: a slow reference.")
]

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", metavar="N", help="Threads.  [default: every core]")
]
Strict = Annotated[bool, Option("--strict", help="Stop at an image that cannot be read.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress, only warnings.")]


def refuse_swapped(command: str, model: Path, inputs: Sequence[str]) -> None:
    """Explain the order of the arguments, if the model seems to come after an input."""
    from detector.io.destinations import MODEL
    from detector.io.video.sources import is_stream

    later = next((each for each in inputs if each.lower().endswith(".npz")), None)
    if is_stream(model) or (later and model.suffix.lower() != ".npz" and not MODEL.matches(model)):
        first = "ADDRESS" if is_stream(model) else model
        raise SettingsError(f"The model comes first: detector {command} {later or 'MODEL'} {first}")
