import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from detector.datasets.annotations import read_annotations
from detector.io.images.files import read_image
from detector.visualisation.drawing import label_colour
from tests.files import objects, regions, save_image, save_text

OUTPUTS = {"coco": "out/boxes.json", "csv": "out/boxes.csv", "yolo": "out", "voc": "out"}


def table(*rows, more=""):
    for seed, name in enumerate(dict.fromkeys(row.partition(",")[0] for row in rows)):
        save_image(Path("set", name), seed=seed)
    return save_text(Path("set/boxes.csv"), "\n".join([f"image,label,x1,y1,x2,y2{more}", *rows]))


@pytest.fixture
def with_splits(run):
    return table(
        "a.jpg,=cat,8,8,40,32,0,train",
        "a.jpg,猫 & co,46,24,78,56,0,train",
        "a.png,=cat,1,2,30,40,0,train",
        "x/a.jpg,,,,,,,train",
        "b.jpg,猫 & co,12,28,44,60,0,valid",
        "b.jpg,=cat,1,1,9,9,1,valid",
        more=",ignore,split",
    )


def test_it_counts_every_split(run, with_splits):
    found = run("data", "set", "--json").json
    assert found["format"] == "CSV" and list(found["splits"]) == ["train", "valid"]
    assert found["splits"]["train"] == {
        "images": 3, "images_without_objects": 1, "boxes": 3, "turned_boxes": 0,
        "ignored_regions": 0, "labels": {"=cat": 2, "猫 & co": 1}, "skipped": [],
    }  # fmt: skip
    assert found["labels"]["=cat"]["width"] == {"min": 29, "median": 30.5, "max": 32}
    assert not found["suspicious"] and not found["duplicates"]
    assert list(run("data", "set", "--split", "val", "--json").json["splits"]) == ["val"]
    assert "=cat 2 0 30 (29 to 32) 31 (24 to 38)" in " ".join(run("data", "set").out.split())


def test_it_names_suspicious_boxes_and_what_was_left_out(run):
    usual = [f"a.jpg,cat,{x},1,{x + 6},7" for x in range(0, 70, 7)]
    odd = ["cat,1,10,3,16", "cat,78,10,84,16", "cat,10,10,70,58", "cat,1,20,41,24", "dog,0,1,6,7"]
    table(*usual, *(f"a.jpg,{row}" for row in odd), "a.jpg,cat,5,5,5,9")
    found = run("data", "set", "--json").json
    words = ["under 4 pixels", "outside", "usual size", "usual shape", "same place as one of cat"]
    for each, word in zip(found["suspicious"], words, strict=True):
        assert word in each["reason"]
    assert "no area" in found["warnings"][0]
    assert "5 suspicious boxes:" in run("data", "set").out


def test_it_finds_duplicates_within_and_across_splits(run):
    names = {"a.png": "train", "b.png": "train", "c.png": "train", "d.jpg": "test"}
    table(*(f"{name},cat,1,2,30,40,{split}" for name, split in names.items()), more=",split")
    shutil.copy("set/a.png", "set/b.png")
    Image.open("set/c.png").save("set/d.jpg", quality=95)
    assert run("data", "set", "--json").json["duplicates"] == [
        {"kind": "identical", "splits": ["train"], "images": ["set/a.png", "set/b.png"]},
        {"kind": "alike", "splits": ["train", "test"], "images": ["set/c.png", "set/d.jpg"]},
    ]


def test_a_split_that_cannot_be_used_leaves_the_others(run, with_splits):
    Path("set/b.jpg").unlink()
    outcome = run("data", "set", "--json")
    assert list(outcome.json["splits"]) == ["train"] and "valid cannot be used" in outcome.err


def test_it_draws_the_boxes(run):
    table("a.png,cat,10,20,70,50")
    run("data", "set", "--draw", "drawn")
    assert tuple(read_image("drawn/a.png", True)[40, 10]) == label_colour("cat", ["cat"])


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("kind", OUTPUTS)
def test_what_it_converts_reads_back(run, with_splits, kind, is_zipped):
    source = shutil.make_archive("export", "zip", "set") if is_zipped else "set"
    outcome = run("data", source, "--to", kind, "-o", OUTPUTS[kind])
    assert ("became background" in outcome.err) == (kind == "yolo")
    for purpose in ("train", "evaluate"):
        before, after = (
            {each.image.read_bytes(): each for each in read_annotations(p, purpose=purpose).samples}
            for p in ("set", OUTPUTS[kind])
        )
        assert before.keys() == after.keys()
        for content, sample in after.items():
            assert objects(sample) == objects(before[content])
            assert kind == "yolo" or regions(sample) == regions(before[content])
            assert sample.image.resolve().is_relative_to(Path.cwd())
    assert (
        "may hold corrections"
        in run("data", source, "--to", kind, "-o", OUTPUTS[kind], status=1).err
    )


@pytest.mark.parametrize("kind", OUTPUTS)
def test_conversion_keeps_angles(run, kind):
    table("a.jpg,brick,20,22,60,38,30", "a.jpg,brick,1,2,10,20,0", more=",angle")
    run("data", "set", "--to", kind, "-o", OUTPUTS[kind])
    before, after = (read_annotations(path).samples[0] for path in ("set", OUTPUTS[kind]))
    assert np.allclose(after.rotated, before.rotated, atol=0.01)
    assert np.allclose(after.boxes, before.boxes, atol=0.5)


def test_other_tools_read_what_it_writes(run):
    table("a.jpg,cat,1,2,30,40.5")
    run("data", "set", "--to", "csv", "-o", "boxes.csv")
    assert Path("boxes.csv").read_text().split() == [
        "image,label,x1,y1,x2,y2", "set/a.jpg,cat,1,2,30,40.5"
    ]  # fmt: skip
    run("data", "set", "--to", "COCO", "-o", "boxes.json")
    assert COCO("boxes.json").anns[1]["bbox"] == [1, 2, 29, 38.5]


def test_to_needs_an_output(run):
    assert "--to and -o" in run("data", ".", "--to", "csv", status=1).err
