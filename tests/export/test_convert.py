import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from PIL import Image

from detector.datasets.annotations import read_annotations, read_splits
from detector.export import Format, convert
from tests.files import regions, save_image, save_text


def table(root, *rows, more=""):
    for seed, name in enumerate(dict.fromkeys(row.partition(",")[0] for row in rows)):
        save_image(root / "set" / name, seed=seed)
    return save_text(root / "set/all.csv", "\n".join([f"image,label,x1,y1,x2,y2{more}", *rows]))


def export(source, form, output, split=None):
    convert(read_splits(source, None, split)[1], Format(form), output)
    return output


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


def settings(folder):
    return yaml.safe_load((folder / "data.yaml").read_bytes())


def test_a_polygon_becomes_its_upright_box_unless_angles_are_asked_for(tmp_path):
    save_image(tmp_path / "a.png")
    points = [[40, 10], [54, 16], [60, 30], [54, 44], [40, 50], [26, 44], [20, 30], [26, 16]]
    source = save_text(tmp_path / "a.json", {"shapes": [{"label": "coin", "points": points}]})
    row = np.loadtxt(export(source, "yolo", tmp_path / "boxes") / "labels/train/a.txt")
    assert row == pytest.approx([0, 0.5, 0.5, 40 / 80, 40 / 60])
    assert len(np.loadtxt(export(source, "yolo-obb", tmp_path / "obb") / "labels/train/a.txt")) == 9


def test_val_takes_a_fifth_with_its_near_copies(tmp_path):
    source = table(tmp_path, *(f"{n // 2}{'ab'[n % 2]}.png,cat,1,2,30,40" for n in range(20)))
    for number in range(10):
        shutil.copy(tmp_path / f"set/{number}a.png", tmp_path / f"set/{number}b.png")
    out = export(source, "yolo", tmp_path / "out")
    assert settings(out) == {"train": "images/train", "val": "images/val", "names": ["cat"]}
    train, val = (files(out / "images" / name) for name in ("train", "val"))
    assert (len(train), len(val)) == (16, 4)
    assert {name[0] for name in train}.isdisjoint(name[0] for name in val)


@pytest.mark.parametrize(
    ("names", "split", "train", "val"),
    [
        (["", ""], None, "images/train", None),
        (["default", "test"], None, "images/default", "images/test"),
        (["may", "valid"], None, "images/may", "images/valid"),
        (["train", "test"], "test", None, "images/test"),
    ],
)
def test_train_and_val_never_share_a_folder(tmp_path, names, split, train, val):
    source = table(
        tmp_path, *(f"{n}.png,cat,1,2,9,9,{s}" for n, s in enumerate(names)), more=",set"
    )
    written = settings(export(source, "yolo", tmp_path / "out", split))
    assert (written["train"], written["val"]) == (train, val)


def test_coco_has_no_category_0_and_no_path_out_of_its_folder(tmp_path):
    save_image(tmp_path / "set/a.png")
    save_text(tmp_path / "set/classes.txt", "nut\nbolt")
    save_text(tmp_path / "set/a.txt", "0 .5 .5 .2 .2\n1 .2 .2 .2 .2")
    for output, name in (("x/out.json", "out_images/a.png"), ("out.json", "set/a.png")):
        path = export(tmp_path / "set", "coco", tmp_path / output)
        content = json.loads(path.read_bytes())
        assert content["categories"] == [{"id": 1, "name": "nut"}, {"id": 2, "name": "bolt"}]
        assert content["images"][0]["file_name"] == name and (path.parent / name).is_file()


def test_copies_lie_in_one_folder_in_formats_that_other_tools_read(tmp_path):
    names = ["a.png", "a.jfif", "c.gif", "d.pgm", "e.jpg", "x/images/a.TIF", "classes.bmp"]
    source = table(tmp_path, *(f"{name},nut,1,2,30,40" for name in names))
    shutil.copy(tmp_path / "set/c.gif", tmp_path / "set/e.jpg")
    out = export(source, "voc", tmp_path / "out")
    assert {name: Image.open(out / name).format for name in files(out) if name[-3:] != "xml"} == {
        "a.png": "PNG", "a.2.jpg": "JPEG", "c.png": "PNG", "d.png": "PNG", "e.png": "PNG",
        "x_images_a.TIF": "TIFF", "classes.2.bmp": "BMP",
    }  # fmt: skip
    assert np.array_equal(Image.open(out / "d.png"), Image.open(tmp_path / "set/d.pgm"))
    assert len(read_annotations(out, strict=True).samples) == len(names)


def test_voc_names_a_region_that_is_ignored_for_every_label(tmp_path):
    rows = "a.png,nut,1,2,9,9,0", "a.png,bolt,1,2,20,20,0", "a.png,,30,30,40,40,1"
    out = export(table(tmp_path, *rows, more=",ignore"), "voc", tmp_path / "out")
    [sample] = read_annotations(out).samples
    assert regions(sample) == [("nut", 30, 30, 40, 40), ("bolt", 30, 30, 40, 40)]
    assert ElementTree.parse(out / "a.xml").findtext("path") == str(out / "a.png")


@pytest.mark.parametrize("form", Format)
def test_an_interruption_leaves_nothing(tmp_path, monkeypatch, form):
    table(tmp_path, "a.png,nut,1,2,9,9", "b.png,nut,1,2,9,9")
    source = shutil.make_archive(tmp_path / "export", "zip", tmp_path / "set")
    copy = shutil.copyfile

    def copy_once(image, target):
        if target.stem == "b":
            raise KeyboardInterrupt
        copy(image, target)

    monkeypatch.setattr(shutil, "copyfile", copy_once)
    with pytest.raises(KeyboardInterrupt):
        export(tmp_path / source, form, tmp_path / "new" / "out")
    assert not list((tmp_path / "new").iterdir())
