"""Annotation files as inputs, and as outputs."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from detector.cli.batch.finding import Result
from detector.data.annotations import read_annotations
from detector.data.export.detections import AnnotationWriter
from detector.data.images import image_size


def listed_images(
    annotations: Path, images: Path | None, strict: bool
) -> tuple[list[Path], list[str]]:
    """The images that the file lists, and those of them that cannot be used."""
    listed = read_annotations(annotations, images=images, strict=strict)
    return [Path(sample.name) for sample in listed.samples], list(listed.skipped)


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
