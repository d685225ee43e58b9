"""`--save-yolo` and `--save-voc`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from detector.cli.batch.finding import Result
from detector.export.detections import AnnotationWriter
from detector.io.images.files import image_size


def annotated(
    results: Iterable[Result],
    paths: Sequence[Path],
    labels: Sequence[str],
    yolo: Path | None,
    voc: Path | None,
) -> Iterator[Result]:
    """The same results, each saved as it passes. The folders are checked at once."""
    writers = [AnnotationWriter(yolo, "yolo", paths, labels)] if yolo else []
    writers += [AnnotationWriter(voc, "voc", paths, labels)] if voc else []

    def saved(result: Result) -> Result:
        for writer in writers:
            writer.write(Path(result.name), image_size(result.name), result.found)
        return result

    return map(saved, results)
