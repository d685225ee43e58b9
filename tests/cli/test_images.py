"""However an image is stored, the commands see the same picture."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from detector.geometry.boxes import as_boxes
from detector.geometry.overlap import iou
from tests.cli.helpers import by_image, corners, save
from tests.files import exif


def with_alpha(pixels):
    return np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])


def save_deep(pixels, name):
    # Left to itself, OpenCV 4.11 compresses a colour TIFF of floats with loss.
    options = [cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_NONE]
    stored = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    assert cv2.imwrite(name, stored, options if pixels.dtype == np.float32 else [])


def save_forms(pixels, folder):
    """Copies that lose nothing. Returns how many."""
    Path(folder).mkdir(parents=True)
    for name in ("plain.PNG", "plain.ppm", "plain.BMP", "plain.tiff"):
        save(pixels, f"{folder}/{name}")
    save(pixels, f"{folder}/plain.webp", lossless=True)
    save(pixels, f"{folder}/really-png.jpg", format="PNG")
    save(with_alpha(pixels), f"{folder}/alpha.png")
    save(np.rot90(pixels), f"{folder}/turned.png", exif=exif(6))
    save(pixels[::-1, ::-1], f"{folder}/upside-down.tif", exif=exif(3))
    save_deep(pixels.astype(np.uint16) * 257, f"{folder}/16-bit.png")
    save_deep(pixels.astype(np.uint16) * 16, f"{folder}/12-bit.tif")
    save_deep(pixels.astype(np.float32) / 255, f"{folder}/float.tif")
    image = Image.fromarray(pixels)
    if pixels.ndim == 3:
        image.convert("CMYK").save(f"{folder}/cmyk.tif")
    else:
        image.convert("P").save(f"{folder}/palette.png")
        image.save(f"{folder}/palette.gif")
    return len(list(Path(folder).iterdir()))


@pytest.fixture(params=["colour", "grey"])
def model_and_pixels(request, box_model_file, crop_model_file, picture):
    if request.param == "colour":
        return box_model_file, picture
    return crop_model_file, cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def test_detect_finds_the_same_in_every_lossless_form(run, model_and_pixels):
    model, pixels = model_and_pixels
    count = save_forms(pixels, "forms")
    outputs = ("--format", "json", "--threshold", 0.1, "--draw", "marked")
    found = by_image(run("detect", model, save(pixels, "clean.png"), "forms", *outputs).json)
    clean = found.pop("clean.png")
    assert len(found) == count and found == dict.fromkeys(found, clean)
    marked = [Image.open(path).size for path in Path("marked/forms").iterdir()]
    assert marked == [pixels.shape[1::-1]] * count


def test_evaluate_scores_every_lossless_form_alike(run, model_and_pixels):
    model, pixels = model_and_pixels
    count = save_forms(pixels, "forms")
    best = run("detect", model, save(pixels, "clean.png"), "--format", "json").json[0]
    rows = [[path, best["label"], *corners(best)] for path in Path("forms").iterdir()]
    lines = ["image,label,x1,y1,x2,y2", *(",".join(map(str, row)) for row in rows)]
    Path("truth.csv").write_text("\n".join(lines))
    options = ("--iou", 0.999, "--threshold", best["score"], "--report", "report.html", "--json")
    assert run("evaluate", model, "--boxes", "truth.csv", *options).json["detected"] == count


def test_train_makes_the_same_model_from_every_lossless_form(run, crop_folders):
    Path("mixed").mkdir()
    for index, path in enumerate(sorted((crop_folders / "train/pos").iterdir())[:13]):
        pixels = np.asarray(Image.open(path))
        save(pixels, f"clean/{index}.png")
        save_forms(pixels, f"forms/{index}")
        form = sorted(Path(f"forms/{index}").iterdir())[index]
        shutil.copy(form, f"mixed/{index}{form.suffix}")
    found = []
    for folder in ("clean", "mixed"):
        run("train", "--pos", folder, "--neg", crop_folders / "train/neg", "-o", "model.npz")
        found.append(run("detect", "model.npz", crop_folders / "test/pos", "--format", "json").json)
    assert found[0] == found[1] != []


def test_lossy_forms_give_the_same_objects(run, box_model_file, picture):
    pytest.importorskip("pillow_heif").from_pillow(Image.fromarray(picture)).save(
        "a.heic", quality=95
    )
    save(picture, "a.JPEG", quality=95)
    save(np.rot90(picture, -1), "turned.jpg", quality=95, exif=exif(8))
    Image.fromarray(picture).convert("CMYK").save("cmyk.jpg", quality=95)
    save(picture, "a.gif")
    save(picture, "clean.png")
    found = by_image(run("detect", box_model_file, ".", "--format", "json").json)
    assert len(found) == 6
    for records in found.values():
        boxes = (as_boxes(list(map(corners, each))) for each in (found["clean.png"], records))
        assert iou(*boxes).max(axis=1).min() > 0.7


def test_tiny_and_blank_images_give_an_empty_result(run, box_model_file, picture):
    names = save(picture[:1, :1], "dot.png"), save(picture[:9], "strip.png")
    blank = save(np.full_like(picture, 90), "blank.png")
    options = ("--threshold", 0, "--draw", "marked", "--format", "json")
    assert run("detect", box_model_file, *names, blank, *options).json == []


def test_grey_input_to_a_colour_model_works_or_is_explained(
    run, box_model, box_model_file, picture
):
    grey = save(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), "grey.png")
    outcome = run("detect", box_model_file, grey, "--format", "json", "--quiet")
    assert "image is grey" in outcome.err if box_model.model.needs_colour else outcome.json


def test_boxes_drawn_before_exif_rotation_are_turned_with_the_image(run, box_model_file, box_files):
    content = json.loads(box_files[1].read_text())
    for entry in content["images"]:
        pixels = np.asarray(Image.open(box_files[1].parent / entry["file_name"]))
        save(np.rot90(pixels), entry["file_name"], exif=exif(6))
        entry["height"], entry["width"] = entry["width"], entry["height"]
    for entry in content["annotations"]:
        x, y, width, height = entry["bbox"]
        entry["bbox"] = [y, pixels.shape[1] - x - width, height, width]
    Path("turned.json").write_text(json.dumps(content))
    turned, upright = (
        run("evaluate", box_model_file, "--boxes", boxes, "--json")
        for boxes in ("turned.json", box_files[1])
    )
    assert turned.json == upright.json and "EXIF" in turned.err


def test_files_that_opencv_cannot_read(run, crop_model_file, shared_data):
    run("detect", crop_model_file, shared_data / "odd", "--strict", "--draw", "marked")
    assert len(list(Path("marked").iterdir())) == 3
