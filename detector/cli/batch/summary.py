"""What a run found and wrote, in a line for standard error, and its exit status."""

from collections.abc import Sequence
from pathlib import Path

from detector.cli.batch.finding import Batch
from detector.cli.exits import FAILED, SOME_SKIPPED
from detector.cli.messages import say
from detector.model.model import Model
from detector.wording import counted, listed, span


def summary(batch: Batch, objects: int, folders: Sequence[Path | None]) -> str:
    kinds = [kind for kind in ("image", "video", "stream") if batch.read[kind]]
    read = listed([counted(batch.read[kind], kind) for kind in kinds])
    written = listed([str(folder) for folder in dict.fromkeys(folders) if folder])
    return f"{counted(objects, 'object')} in {read}" + (written and f"; wrote {written}")


def report_failures(batch: Batch) -> int:
    """Say how many inputs could not be read, if any. Gives the exit status."""
    if not batch.failed:
        return 0
    say(f"Could not read {batch.failed} of {batch.tried} files.")
    return SOME_SKIPPED if batch.read else FAILED


def advice_on_nothing(model: Model) -> str:
    smallest = min(template.scales.min_size for template in model.templates)
    limits = [template.scales.max_size or 0 for template in model.templates]
    largest = f"to {max(limits):.0f} pixels high" if all(limits) else "pixels high or more"
    return (
        f"Nothing was found. The model looks for objects {smallest:.0f} {largest}, that score "
        f"at least {span(model.thresholds.values())}.\n"
        "For other heights give --min-size or --max-size; for fainter objects, a lower --threshold."
    )
