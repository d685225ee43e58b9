"""A 40×16 brick, centred on 48,32 and turned 30° clockwise, as each tool writes it."""

import json
import math

import numpy as np
import pytest
from PIL import Image

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError

BRICK = [28, 24, 68, 40, 30]
CORNERS = np.array([[34.679, 15.072], [69.321, 35.072], [61.321, 48.928], [26.679, 28.928]])
FLAT = CORNERS.ravel().tolist()
BOX = "<xmin>28</xmin><ymin>24</ymin><xmax>68</xmax><ymax>40</ymax>"


def voc(body):
    return f"<annotation><object><name>brick</name>{body}</object></annotation>"


def cvat(shape):
    return f'<annotations><image name="a.png" width="96" height="64">{shape}</image></annotations>'


def coco(**annotation):
    return json.dumps({
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "brick"}],
        "annotations": [{"image_id": 1, "category_id": 1, **annotation}],
    })  # fmt: skip


def label_studio(kind, name="/data/upload/1/0a1b2c3d-a.png", **value):
    region = {"type": kind, "original_width": 96, "original_height": 64}
    result = [region | {"value": value | {kind: ["brick"]}}]
    waiting = {"data": {"image": "b.png"}, "annotations": []}
    return json.dumps([{"data": {"image": name}, "annotations": [{"result": result}]}, waiting])


def with_angle(angle):
    """Each format that has one, with this as its angle in degrees."""
    radians = math.radians(angle) if isinstance(angle, int) else angle
    rotation = f"<attribute><name>rotation</name><value>{angle}</value></attribute>"
    turned = f"<cx>48</cx><cy>32</cy><w>40</w><h>16</h><angle>{radians}</angle>"
    x, y = CORNERS[0] / (0.96, 0.64)
    return [
        ("a.xml", voc(f"<bndbox>{BOX}</bndbox><attributes>{rotation}</attributes>")),
        ("a.xml", voc(f"<robndbox>{turned}</robndbox>")),
        (
            "all.xml",
            cvat(f'<box label="brick" xtl="28" ytl="24" xbr="68" ybr="40" rotation="{angle}"/>'),
        ),
        ("all.json", coco(bbox=[28, 24, 40, 16], attributes={"rotation": angle})),
        (
            "all.json",
            label_studio("rectanglelabels", x=x, y=y, width=40 / 0.96, height=25, rotation=angle),
        ),
        ("all.csv", f"image,label,cx,cy,width,height,angle\na.png,brick,48,32,40,16,{angle}"),
        ("all.csv", f"File;Class;X1;Y1;X2;Y2;Angle (deg)\r\na.png;brick;28;24;68;40;{angle}°"),
        ("all.csv", f"image,label,cx,cy,w,h,angle_rad\na.png,brick,48,32,40,16,{radians}"),
    ]


def as_row(values):
    return " ".join(map(str, np.ravel(values)))


POLYGONS = [
    ("a.txt", f"0 {as_row(CORNERS / (96, 64))}"),
    ("a.txt", f"0 {as_row(CORNERS / (96, 64))} 0.91"),
    ("a.txt", f"\ufeffimagesource:drawn\r\ngsd:null\r\n{as_row(CORNERS)} brick 0\r\n"),
    ("a.txt", f"{as_row(CORNERS)} brick"),
    ("all.json", coco(segmentation=[[*FLAT, 30, 24]])),
    ("all.json", coco(segmentation=[FLAT], bbox=[26.679, 15.072, 42.642, 33.856])),
    ("a.json", json.dumps({"shapes": [{"label": "brick", "points": CORNERS.tolist()}]})),
    (
        "all.xml",
        cvat(f'<polygon label="brick" points="{";".join(f"{x},{y}" for x, y in CORNERS)}"/>'),
    ),
    (
        "all.json",
        label_studio(
            "polygonlabels",
            "/data/local-files/?d=x/a.png",
            points=(CORNERS / (0.96, 0.64)).tolist(),
        ),
    ),
]


def read(folder, name, text, **saving):
    Image.new("RGB", saving.pop("size", (96, 64))).save(folder / "a.png", **saving)
    (folder / name).write_text(text, encoding="utf-8", newline="")
    if text.startswith("0 "):
        (folder / "classes.txt").write_text("brick")
    [sample] = read_annotations(folder).samples
    return sample


@pytest.mark.parametrize(("name", "text"), with_angle(30) + POLYGONS)
def test_every_format_gives_the_same_brick(tmp_path, name, text):
    sample = read(tmp_path, name, text)
    assert sample.labels == ("brick",)
    assert sample.rotated[0] == pytest.approx(BRICK, abs=0.01)
    assert sample.boxes[0] == pytest.approx([26.68, 15.07, 69.32, 48.93], abs=0.01)


@pytest.mark.parametrize("angle", ["nan", "left"])
@pytest.mark.parametrize("which", range(len(with_angle(0))))
def test_an_angle_that_is_not_a_number_is_named_and_left_out(tmp_path, caplog, which, angle):
    sample = read(tmp_path, *with_angle(angle)[which])
    assert (len(sample.boxes), len(sample.ignored)) == (0, 1)
    assert "angle that is not a number" in caplog.text
    assert str(tmp_path) in caplog.text


@pytest.mark.parametrize("text", ["0 .1 .1 .2 .2 .4 .4", "8 8 9 9 20 20 30 30 brick 0"])
def test_a_polygon_on_one_line_is_named_and_left_out(tmp_path, caplog, text):
    assert not len(read(tmp_path, "a.txt", text).boxes)
    assert "no area" in caplog.text


def test_the_angle_turns_and_scales_with_the_image(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # shown a quarter turn clockwise
    sample = read(tmp_path, *with_angle(30)[2], size=(192, 128), exif=exif)
    assert sample.rotated[0] == pytest.approx([24, 80, 104, 112, 120], abs=0.01)


def test_a_difficult_object_of_dota_is_ignored(tmp_path):
    sample = read(tmp_path, "a.txt", f"{as_row(CORNERS)} small vehicle 1")
    assert (sample.labels, sample.ignored_labels) == ((), ("small vehicle",))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("all.xml", "<annotations><track/></annotations>", "CVAT for video"),
        ("all.xml", cvat('<polygon label="a" points="1,2;3"/>'), "x,y;x,y"),
        ("all.json", '[{"data": {"text": "a"}, "annotations": [{}]}]', "names no image"),
        ("a.txt", f"{as_row(CORNERS)} brick\n1 2 3", "line 2"),
    ],
)
def test_a_fault_is_named(tmp_path, name, text, cause):
    with pytest.raises(AnnotationError, match=cause):
        read(tmp_path, name, text)


def test_a_typeset_minus_is_a_minus(tmp_path):
    assert read(tmp_path, *with_angle("\N{MINUS SIGN}30")[5]).rotated[0, 4] == pytest.approx(-30)
