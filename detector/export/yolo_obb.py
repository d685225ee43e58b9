"""YOLO-OBB: as YOLO, but with the four corners of a rotated box on every row."""

from functools import partial

from detector.export import yolo

write = partial(yolo.write, rotated=True)
