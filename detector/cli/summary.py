"""What a run found and wrote, in a line for standard error, and its exit status."""

from collections.abc import Sequence
from pathlib import Path

from detector.cli.exits import FAILED, SOME_SKIPPED
from detector.cli.messages import say
from detector.detection.views import describe_views
from detector.model.model import Model
from detector.pipeline.results import Tally
from detector.wording import counted, listed, span


def summarise(tally: Tally, objects: int, folders: Sequence[Path | None]) -> str:
    inputs = listed(counted(count, kind) for kind, count in sorted(tally.kinds.items()))
    written = listed(str(folder) for folder in dict.fromkeys(folders) if folder)
    left_out = f"; left out {counted(len(tally.left_out), 'file')}" if tally.left_out else ""
    found = f"{counted(objects, 'object')} in {inputs}{left_out}{written and f'; wrote {written}'}"
    return "\n".join([*describe_views(tally.views), found])


def report_failures(tally: Tally) -> int:
    """Say how many inputs were not examined or cannot be trusted, and return the exit status."""
    if len(tally.warned) > 1:
        say(f"{len(tally.warned):,} inputs are too unlike the training images to be trusted.")
    if tally.is_complete:
        return 0
    failed = len(tally.failed)
    say(f"Could not examine {failed} of {counted(failed + tally.examined, 'input')}.")
    return SOME_SKIPPED if tally.kinds else FAILED


def explain_no_detections(model: Model) -> str:
    smallest = min(template.generator.min_size for template in model.templates)
    limits = [template.generator.max_size or 0 for template in model.templates]
    largest = f"to {max(limits):.0f} pixels high" if all(limits) else "pixels high or more"
    return (
        f"Nothing was found. The model looks for objects {smallest:.0f} {largest}, that score "
        f"at least {span(model.thresholds.values())}.\n"
        "For other heights give --scale, --min-size or --max-size; for fainter objects, a lower "
        "--threshold."
    )
