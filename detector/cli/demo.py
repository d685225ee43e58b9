"""`detector demo`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from detector.cli import options
from detector.cli.messages import reporting
from detector.cli.metrics import print_folder_evaluation
from detector.cli.tables import print_facts, print_table
from detector.runtime.threads import limit_threads


def demo(
    out: Annotated[
        Path, Option(metavar="DIR", help="Where to leave the data, the model and the pictures.")
    ] = Path("demo"),
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Train a small face detector and try it. Needs no download."""
    from detector.demo import run_demo

    with reporting(quiet), limit_threads(jobs):
        outcome = run_demo(out)
    print("On images that training has not seen:")
    print_folder_evaluation(outcome.evaluation)
    found = outcome.found
    print("\nFound in the photograph:")
    rows = zip(found.labels, found.scores, found.boxes, strict=True)
    cells = [(label, f"{score:.4f}", *(f"{x:.0f}" for x in box)) for label, score, box in rows]
    print_table([("label", "score", "x1", "y1", "x2", "y2"), *cells])
    print("\nLeft for you to look at:")
    print_facts(outcome.files)
