"""The same two objects, as each tool writes them, and an image without any."""

import json
import math
import random
from contextlib import suppress

import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError, DetectorError
from tests.files import by_file, regions, save_image, save_text

PAIR = [("brick", 8, 8, 40, 32), ("roof tile", 46, 24, 78, 56)]
KITTI = (
    "brick 0.00 0 -1.50 8.00 8.00 40.00 32.00 1.5 1.6 4.0 -2.0 1.7 20.0 -1.6\n"
    "roof tile 0 0 0 46 24 78 56 0 0 0 0 0 0 0 0.93\n"
)
DOTA = "imagesource:x\ngsd:0.5\n8 8 40 8 40 32 8 32 brick 0\n46 24 78 24 78 56 46 56 roof tile\n"
RECTANGLE = {"name": "rect", "x": 8, "y": 8, "width": 32, "height": 24}
CIRCLE = {"name": "circle", "cx": 62, "cy": 40, "r": 16}
POLYGON = {"name": "polygon", "all_points_x": [46, 78, 60], "all_points_y": [24, 24, 56]}


def via(second, label=lambda name: {"label": name, "note": "seen"}, listed=list):
    shapes = [(RECTANGLE, "brick"), (second, "roof tile")]
    found = [{"shape_attributes": s, "region_attributes": label(name)} for s, name in shapes]
    return {
        "a.jpg1": {"filename": "a.jpg", "regions": listed(found)},
        "b.jpg2": {"filename": "b.jpg", "regions": listed([])},
    }


def via_table():
    rows = ["#filename,file_size,region_shape_attributes,region_attributes", 'b.jpg,2,"{}","{}"']
    for region in via(POLYGON)["a.jpg1"]["regions"]:
        cells = (json.dumps(each).replace('"', '""') for each in region.values())
        rows.append('a.jpg,1,"{}","{}"'.format(*cells))
    return "\n".join(rows)


def create_ml(image="image", annotations="annotations"):
    boxes = [
        {"label": "brick", "coordinates": {"x": 24, "y": 20, "width": 32, "height": 24}},
        {"label": "roof tile", "coordinates": {"x": 62, "y": 40, "width": 32, "height": 32}},
    ]
    return [{image: "a.jpg", annotations: boxes}, {image: "b.jpg", annotations: []}]


SIZE = {"original_width": 80, "original_height": 60}
BRICK = {"x": 10, "y": 40 / 3, "width": 40, "height": 40, "rectanglelabels": ["brick"]}
TILE = {"x": 77.5, "y": 200 / 3, "radiusX": 20, "radiusY": 80 / 3, "ellipselabels": ["roof tile"]}


def label_studio(*more, key="annotations"):
    kinds = [("rectanglelabels", BRICK), ("ellipselabels", TILE), *more]
    result = [SIZE | {"type": kind, "value": value} for kind, value in kinds]
    tasks = [("a.jpg", result), ("b.jpg", [])]
    return [{"data": {"image": name}, key: [{"result": each}]} for name, each in tasks]


CVAT = """<annotations><image name="a.jpg">
<ellipse label="brick" cx="24" cy="20" rx="12" ry="16" rotation="90"/>
<polygon label="roof tile" points="46,24;50,24;46,56" group_id="1"/>
<polygon label="roof tile" points="70,24;78,24;78,56" group_id="1"/>
<points label="nail" points="1,2"/></image><image name="b.jpg"/></annotations>"""

SETS = {
    "KITTI": {"a.txt": KITTI, "b.txt": "", "README.txt": "Made in May."},
    "DOTA": {"a.txt": DOTA, "b.txt": "\n", "classes.txt": "brick"},
    "VIA 2": {"via.json": via(POLYGON)},
    "VIA 1": {"via.json": via(CIRCLE, listed=lambda items: dict(enumerate(items)))},
    "VIA project": {"via.json": {"_via_settings": {}, "_via_img_metadata": via(CIRCLE)}},
    "VIA check boxes": {"via.json": via(CIRCLE, lambda name: {"part": {name: True, "x": False}})},
    "VIA CSV": {"via.csv": via_table()},
    "Create ML": {"all.json": create_ml()},
    "Create ML, Apple's": {"all.json": create_ml("imagefilename", "annotation")},
    "Create ML, labelImg's": {"a.json": create_ml()[:1], "b.json": create_ml()[1:]},
    "Label Studio": {"all.json": label_studio(("keypointlabels", {"x": 1, "y": 2}))},
    "Label Studio 0": {"all.json": label_studio(key="completions")},
    "Label Studio JSON-MIN": {
        "all.json": [
            {"image": "/data/upload/1/a.jpg", "box": [BRICK | SIZE, TILE | SIZE], "annotator": 1},
            {"image": "b.jpg", "annotator": 1},
        ]
    },
    "CVAT": {"annotations.xml": CVAT},
}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("case", [str, str.upper])
@pytest.mark.parametrize("name", SETS)
def test_each_gives_the_pair(folder, name, case, saved):
    for file, content in SETS[name].items():
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        save_text(folder / case(file), saved(text))
    assert by_file(read_annotations(folder)) == {"a.jpg": PAIR, "b.jpg": []}


def test_kittis_own_layout(tmp_path):
    for name in ("000000", "000001"):
        save_image(tmp_path / "training" / "image_2" / f"{name}.png")
        save_text(tmp_path / "training" / "calib" / f"{name}.txt", "P0:" + " 7.2e+02" * 12)
        dont_care = "DontCare -1 -1 -10 8 44 24 60 -1 -1 -1 -1000 -1000 -1000 -10"
        save_text(tmp_path / "training" / "label_2" / f"{name}.txt", KITTI + dont_care)
    save_image(tmp_path / "testing" / "image_2" / "000000.png")
    for source in ("", "training", "training/label_2"):
        dataset = read_annotations(tmp_path / source)
        assert by_file(dataset) == {"000000.png": PAIR, "000001.png": PAIR}
        assert regions(dataset.samples[0]) == [(None, 8, 44, 24, 60)]
    save_text(tmp_path / "ImageSets" / "val.txt", "000001")
    assert by_file(read_annotations(tmp_path, split="val")) == {"000001.png": PAIR}


def test_dota_beside_a_data_yaml(tmp_path):
    for split in ("train", "valid"):
        save_image(tmp_path / split / "images" / f"{split}.jpg")
        save_text(tmp_path / split / "labelTxt" / f"{split}.txt", DOTA)
    save_text(tmp_path / "data.yaml", "train: train/images\nval: valid/images\nnames: [brick]")
    for source in (tmp_path, tmp_path / "data.yaml"):
        assert by_file(read_annotations(source)) == {"train.jpg": PAIR}


@pytest.mark.parametrize("name", ["annotations.txt", "info.dat"])
def test_opencvs_list(folder, name):
    save_image(folder / "my photos" / "c 1.PNG")
    text = "a.jpg 2 8 8 32 24  46 24 32 32\r\n\r\nb.jpg 0\nmy photos\\c 1.PNG\t1\t1 2 3 4"
    for source in (save_text(folder / name, text), folder):
        assert by_file(read_annotations(source)) == {
            "a.jpg": [("object", *box) for _, *box in PAIR],
            "b.jpg": [],
            "c 1.PNG": [("object", 1, 2, 4, 6)],
        }


def test_vias_ellipse_turns_in_radians(folder):
    ellipse = {"name": "ellipse", "cx": 40, "cy": 30, "rx": 20, "ry": 8, "theta": math.pi / 6}
    sample = read_annotations(save_text(folder / "via.json", via(ellipse))).samples[0]
    assert sample.rotated[1] == pytest.approx([20, 22, 60, 38, 30], abs=1e-3)
    assert sample.boxes[1, 2] == pytest.approx(40 + math.sqrt(300 + 16))


@pytest.mark.parametrize("kind", ["brushlabels", "magicwand"])
def test_a_brush_mask_of_label_studio_is_never_background(folder, kind):
    path = save_text(folder / "all.json", label_studio((kind, {"rle": [0, 1]})))
    dataset = read_annotations(path)
    assert (by_file(dataset), dataset.skipped) == ({"b.jpg": []}, ("a.jpg",))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": KITTI + "brick 0 0 0 1 2 3 4"}, r"a\.txt, line 3.*14 or 15"),
        ({"a.txt": KITTI, "b.txt": "brick 0 0 0 1 2 3 4"}, r"b\.txt, line 1"),
        ({"a.txt": DOTA, "b.txt": "1 2 3 4 5 6 brick"}, r"b\.txt, line 1"),
        ({"list.txt": "a.jpg 2 1 2 3 4"}, "line 1.*number of boxes"),
        ({"via.json": via(CIRCLE, lambda name: {"a": name, "b": "c"})}, "attributes a, b"),
        ({"via.json": via(POLYGON | {"all_points_y": [1]})}, "region 2"),
        ({"all.json": [{"image": "a.jpg", "annotations": [{"coordinates": {}}]}]}, "x is missing"),
    ],
)
def test_faults_name_the_place(folder, files, message):
    for name, content in files.items():
        save_text(folder / name, content)
    with pytest.raises(AnnotationError, match=message):
        read_annotations(folder)


def places_in(content):
    keys = content if isinstance(content, dict) else range(len(content))
    for key in list(keys):
        yield content, key
        if isinstance(content[key], dict | list):
            yield from places_in(content[key])


@pytest.mark.parametrize(
    "name", [name for name in SETS if {"via.json", "all.json"} & {*SETS[name]}]
)
def test_any_value_anywhere_raises_nothing_but_our_own_errors(folder, name):
    rng = random.Random(name)
    values = [None, True, -1, 1e300, 10**30, "", "x", "nan", [], [[]], [1, "a"], {}, {"a": {}}]
    [content] = json.loads(json.dumps(list(SETS[name].values())))
    for parent, key in places_in(content):
        original = parent[key]
        for parent[key] in rng.sample(values, 2):
            with suppress(DetectorError):
                read_annotations(save_text(folder / "set.json", content))
        parent[key] = original


@pytest.mark.parametrize(
    ("name", "row", "label"),
    [
        ("a.txt", "8 8 40 8 40 32 8 32 {} 0", "10mm"),
        ("a.txt", "8 8 40 8 40 32 8 32 {}", "3/8"),
        ("labelTxt/a.txt", "8 8 40 8 40 32 8 32 {} 0", "10"),
        ("a.txt", "{} 0 0 0 8 8 40 32 0 0 0 0 0 0 0", "10mm"),
    ],
)
def test_a_label_may_begin_with_a_digit(folder, name, row, label):
    save_text(folder / name, row.format(label))
    assert by_file(read_annotations(folder)) == {"a.jpg": [(label, 8, 8, 40, 32)]}


@pytest.mark.parametrize("text", [DOTA, "0 .5 .5 .5 .5"])
def test_several_sets_of_labels_for_one_image_are_named(tmp_path, text):
    save_image(tmp_path / "images" / "a.jpg")
    folders = (
        ["labelTxt-v1.0/labelTxt", "labelTxt-v1.5/obb"]
        if text == DOTA
        else ["labels/1", "labels/2"]
    )
    for name in folders:
        save_text(tmp_path / name / "a.txt", text)
    with pytest.raises(AnnotationError, match=f"Give one: .*{folders[0]}, .*{folders[1]}"):
        read_annotations(tmp_path)
    for name in folders:
        assert by_file(read_annotations(tmp_path / name))["a.jpg"]
