"""Follow the guides, and put what they drew in docs/images/guide-*. Run it as a module."""

from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import detector
from tests.guides import GUIDES, PROJECT, follow

IMAGES, GAP, BELT_FRAME = PROJECT / "docs/images", 12, 28


def save_side_by_side(name, *pictures):
    width = sum(each.width + GAP for each in pictures) - GAP
    sheet, left = Image.new("RGB", (width, max(each.height for each in pictures)), "white"), 0
    for each in pictures:
        sheet.paste(each, (left, 0))
        left += each.width + GAP
    sheet.save(IMAGES / f"guide-{name}.jpg", quality=85, subsampling=0, optimize=True)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        work, set_ups = Path(temporary), {}
        for page in GUIDES:
            follow(page, work / page.stem, set_ups)
        roc = Image.open(work / "crops/demo/roc.png").convert("RGB")
        roc.thumbnail((1000, 1000), Image.Resampling.LANCZOS)
        roc.save(IMAGES / "guide-crops.png", optimize=True)
        for name, files in {
            "yolo": ("checked/valid/images/tray-01-valid.jpg", "marked/tray-01-valid.jpg"),
            "kits": ("marked/1-good.jpg", "marked/4-misplaced.jpg"),
            "measuring": ("measured/a.jpg", "measured/b.jpg"),
        }.items():
            save_side_by_side(name, *(Image.open(work / name / "demo/parts" / f) for f in files))
        frames = list(detector.read_frames(work / "belt/demo/parts/marked/belt.mp4"))
        save_side_by_side("belt", Image.fromarray(frames[BELT_FRAME].pixels))
