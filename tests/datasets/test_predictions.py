import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detector.datasets.annotations import read_annotations
from detector.datasets.predictions import load_predictions
from detector.errors import AnnotationError

# Two images of 200×100. The first has a cat and a dog, and the second a dog.
OBJECTS = [
    (0, "cat", [10, 20, 50, 60]),
    (0, "dog", [100, 10, 180, 90]),
    (1, "dog", [20, 10, 60, 50]),
]
SCORES = [0.9, 0.75, 0.5]
NAMES = ("007.png", "b.rf.1.png")


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def make_truth(categories=(("cat", 1), ("dog", 2)), scale=1):
    Path("test").mkdir(exist_ok=True)
    for name in NAMES:
        Image.new("RGB", (200, 100)).save(f"test/{name}")
    size = {"width": 200 * scale, "height": 100 * scale}
    content = {
        "images": [{"id": 40 + n, "file_name": name} | size for n, name in enumerate(NAMES)],
        "categories": [{"id": number, "name": name} for name, number in categories],
        "annotations": results(dict(categories), scale=scale),
    }
    return read_annotations(write("test/boxes.json", content))


def results(ids=None, images=(40, 41), scale=1):
    return [
        {
            "image_id": images[image],
            "category_id": (ids or {"cat": 1, "dog": 2})[label],
            "bbox": [scale * value for value in (x1, y1, x2 - x1, y2 - y1)],
            "score": score,
        }
        for (image, label, (x1, y1, x2, y2)), score in zip(OBJECTS, SCORES, strict=True)
    ]


def records(folder="test/"):
    return [
        {"image": folder + NAMES[image], "label": label, "score": score}
        | dict(zip(("x1", "y1", "x2", "y2"), box, strict=True))
        for (image, label, box), score in zip(OBJECTS, SCORES, strict=True)
    ]


def as_csv(rows, separator=","):
    return "\n".join(separator.join(map(str, row)) for row in [rows[0], *map(dict.values, rows)])


def write_yolo(numbers=(0, 1), ending=""):
    cat, dog = numbers
    write("run/labels/007.txt", f"{dog} .7 .5 .4 .8 .75{ending}\n{cat} .15 .4 .2 .4 .9{ending}\n")
    return write("run/labels/b.rf.1.txt", f"{dog} .2 .3 .2 .4 .5{ending}").parents[1]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a/b")


def assert_right(path, truth=None):
    found = load_predictions(path, truth or make_truth())
    assert list(found) == [str(Path("test", name)) for name in NAMES]
    assert [each.labels.tolist() for each in found.values()] == [["cat", "dog"], ["dog"]]
    assert [score for each in found.values() for score in each.scores] == SCORES
    boxes = np.vstack([each.boxes for each in found.values()])
    np.testing.assert_allclose(boxes, [box for *_, box in OBJECTS])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.json", results()),
        ("p.json", results()[::-1]),
        ("p.json", results(images=("40", "41"))),
        ("p.json", results(images=(7, "b.rf.1"))),  # as Ultralytics names images
        ("p.json", [r | {"file_name": NAMES[r["image_id"]]} for r in results(images=(0, 1))]),
        ("p.json", records()),
        ("p.json", [records()[0] | {"remark": "faint"}, *records()[1:]]),
        ("p.json", records("C:\\elsewhere\\")),
        ("p.jsonl", "\n".join(map(json.dumps, records()))),
        ("p.csv", as_csv(records(""))),
        ("p.csv", as_csv(records(), ";").replace(";0.", ";0,").replace("score", "Confidence")),
        ("p.csv", as_csv(records()).replace("cat", "1").replace("dog", "2")),
    ],
)
def test_each_format_gives_the_same_detections(name, content, caplog):
    assert_right(write(name, content))
    assert not caplog.text


def test_a_whole_coco_file_with_scores():
    assert_right(Path("test/boxes.json"), make_truth())


@pytest.mark.parametrize("track_id", ["", " 3"])
def test_yolo_files_go_by_the_class_list_beside_them(track_id, caplog):
    write("run/classes.txt", "dog\ncat")
    assert_right(write_yolo((1, 0), track_id))
    assert not caplog.text


@pytest.mark.parametrize(
    "categories",
    [(("cat", 1), ("dog", 2)), (("pets", 0), ("cat", 1), ("dog", 2)), (("cat", 17), ("dog", 30))],
)
def test_yolo_classes_count_from_0_whatever_the_annotations_do(categories, caplog):
    assert_right(write_yolo(), make_truth(categories))
    assert "0 is cat, 1 is dog" in caplog.text


def test_results_may_count_from_1_where_the_annotations_count_from_0():
    assert_right(write("p.json", results()), make_truth((("cat", 0), ("dog", 1), ("owl", 2))))


def test_wrong_labels_are_not_taken_for_another_numbering():
    found = load_predictions(write("p.json", [results()[2] | {"category_id": 1}]), make_truth())
    assert [each.labels.tolist() for each in found.values()] == [[], ["cat"]]


def test_results_are_in_the_size_that_their_annotations_state():
    assert_right(write("p.json", results(scale=3)), make_truth(scale=3))


def test_images_of_another_folder_with_the_same_name_are_left_out(caplog):
    others = [each | {"score": 0.1} for each in records("train/")]
    assert_right(write("p.json", records() + others))
    assert "2 images that the annotations lack" in caplog.text
    found = load_predictions(write("p.json", [records()[2], others[0]]), make_truth())
    assert list(map(len, found.values())) == [0, 1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("007.txt", "1 .5 0 .55 .1 .45 .3 .4 .2 .9"),
        (
            "p.json",
            [
                {
                    "image_id": 7,
                    "category_id": 1,
                    "score": 0.9,
                    "poly": [100, 0, 110, 10, 90, 30, 80, 20],
                }
            ],
        ),
        (
            "p.json",
            [results()[0] | {"cx": 95, "cy": 15, "width": 14.142, "height": 28.284, "angle": 45}],
        ),
        (
            "p.csv",
            "image,label,score,cx,cy,width,height,angle\n007.png,cat,.9,95,15,14.142,28.284,45",
        ),
    ],
)
def test_rotated_boxes(name, content):
    found, _ = load_predictions(write(name, content), make_truth()).values()
    np.testing.assert_allclose(found.turned_boxes, [[95, 15, 14.142, 28.284, 45]], atol=0.01)


@pytest.mark.parametrize(("name", "content"), [("p.json", []), ("p.csv", ",".join(records()[0]))])
def test_no_detections_at_all(name, content):
    assert list(map(len, load_predictions(write(name, content), make_truth()).values())) == [0, 0]


def spoil(rows, **changes):
    """With the second one changed; None removes a key."""
    second = {key: value for key, value in (rows[1] | changes).items() if value is not None}
    return [rows[0], second, rows[2]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.json", spoil(results(), score=None), "record 2 has no score"),
        ("p.json", spoil(results(), score="high"), "record 2: score is 'high'"),
        ("p.json", spoil(results(), score=75), "record 2: the score is 75"),
        ("p.json", spoil(results(), bbox=[1, 2, 3]), "record 2: bbox must be"),
        ("p.json", spoil(results(), bbox=[9, 9, -3, 3]), "record 2: .* negative width"),
        ("p.json", spoil(results(), bbox=None), "record 2 has neither a bbox"),
        ("p.json", spoil(results(), category_id=None), "record 2 .* `category_id`"),
        ("p.json", spoil(results(), category_id=3), "record 2: nothing names the class 3"),
        ("p.json", spoil(results(), image_id=3), "record 2: the image_id 3"),
        ("p.json", [results()[0], 7], "record 2 is not a detection"),
        ("p.json", [{"a": 1}], "record 1 is not a detection"),
        ("p.json", {"a": 1}, "not a list of detections"),
        ("p.json", '[\n{"image_id": NaN}]', "line 2"),
        ("p.json", spoil(records(), label=None)[1:], "record 1 has no label"),
        ("p.json", spoil(records(), x2=None), "record 2: x2 is missing"),
        ("p.jsonl", json.dumps(records()[0]) + "\n{", "line 2 is not a detection"),
        ("p.csv", as_csv(spoil(records(), y1="?")), "line 3: y1 is"),
        ("p.csv", as_csv(spoil(records(), score="")), "line 3 has no score"),
        ("p.csv", as_csv(spoil(records(), score="nan")), "line 3: score is nan"),
        ("p.csv", as_csv(spoil(records(), label="")), "line 3 has no label"),
        ("p.csv", "a,b", "no header"),
        ("p.csv", as_csv(records("x")), "about other images"),
        ("p.csv", as_csv(records("a/") + records("b/")), "could both be those of"),
        ("007.txt", "0 .5 .5 .2 .2 .9\n1 .5 .5 .2 .2", "line 2 has no score.*save_conf"),
        ("007.txt", "0 50 50 20 20 .9", "line 1: these are not fractions"),
        ("007.txt", "cat .5 .5 .2 .2 .9", "line 1: the class is 'cat'"),
        ("p.xlsx", "", "not a known kind of predictions"),
    ],
)
def test_a_malformed_file_is_refused_with_the_place(name, content, message):
    with pytest.raises(AnnotationError, match=message):
        load_predictions(write(name, content), make_truth())


def test_class_numbers_that_nothing_names_are_refused():
    make_truth()
    truth = read_annotations(write("boxes.csv", as_csv(records())))
    with pytest.raises(AnnotationError, match=r"line 1: nothing names .* classes\.txt"):
        load_predictions(write_yolo(), truth)
