import json

import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from tests.files import by_file, regions, save_image, save_text

ROW = "1 0.25 0.5 0.25 0.5\n"
DOG = ("dog", 10, 15, 30, 45)
TRAIN = {"a.jpg": [DOG], "empty.jpg": [], "absent.jpg": []}


def lay_out(root, pattern, settings):
    def place(split, kind, name):
        return root / pattern.format(split=split, kind=kind) / name

    for split, name in [("train", "a"), ("train", "empty"), ("train", "absent"), ("valid", "v")]:
        save_image(place(split, "images", f"{name}.jpg"))
        if name != "absent":
            save_text(place(split, "labels", f"{name}.txt"), "" if name == "empty" else ROW)
    return save_text(root / "data.yaml", f"names: [cat, dog]\n{settings}")


@pytest.mark.parametrize(
    ("pattern", "settings"),
    [
        ("{split}/{kind}", "train: ../train/images\nval: ../valid/images"),
        ("{split}/{kind}", "train: train\nvalid: valid\ntest:"),
        ("{kind}/{split}", "path: /gone\ntrain: [images/train]\nval: images/valid"),
        ("{kind}/{split}", "train: C:\\set\\images\\train\nVal: .\\images\\valid"),
        ("inner/{kind}/{split}", "path: inner\ntrain: images/train\nval: images/valid"),
        ("{split}", "train: train\nval: valid"),
    ],
)
def test_layouts(tmp_path, pattern, settings):
    path = lay_out(tmp_path / "images" / "set", pattern, settings)
    for source in (path, path.parent):
        assert by_file(read_annotations(source)) == TRAIN
        assert by_file(read_annotations(source, purpose="evaluate")) == {"v.jpg": [DOG]}
        assert by_file(read_annotations(source, split="val")) == {"v.jpg": [DOG]}
    assert read_annotations(path).category_ids == {"cat": 0, "dog": 1}
    assert by_file(read_annotations(path, images=path.parent)) == TRAIN


@pytest.mark.parametrize("part", ["train", "train/images", "train/labels"])
def test_a_splits_folder(tmp_path, part):
    lay_out(tmp_path, "{split}/{kind}", "train: train/images")
    save_text(tmp_path / "train" / "labels" / "README.txt", "Labelled in May.")
    assert by_file(read_annotations(tmp_path / part)) == TRAIN


def test_splits_by_folder_name_alone(tmp_path):
    lay_out(tmp_path, "{kind}/{split}", "")
    assert by_file(read_annotations(tmp_path)) == TRAIN
    assert by_file(read_annotations(tmp_path, purpose="evaluate")) == {"v.jpg": [DOG]}


def test_a_missing_split_is_not_replaced_by_another(tmp_path):
    path = lay_out(tmp_path, "{kind}", "train: images\nval: valid/images")
    with pytest.raises(AnnotationError, match="names valid/images"):
        read_annotations(path, purpose="evaluate")


def test_a_list_of_images(tmp_path):
    path = lay_out(tmp_path, "{kind}/{split}", "train: train.txt")
    names = ["./images/train/a.jpg", "/gone/images/train/absent.jpg", "lost.jpg"]
    for source in (path, save_text(tmp_path / "train.txt", "\n".join(names))):
        dataset = read_annotations(source)
        assert by_file(dataset) == {"a.jpg": [DOG], "absent.jpg": []}
        assert dataset.skipped == ("lost.jpg",)


@pytest.mark.parametrize(
    "row",
    [
        "\ufeff\r\n1\t0.25  .5 0.25 5e-1 \r\n\r\n",
        "1.0,0.25,0.5,0.25,0.5",
        "1, 0.25, 0.5, 0.25, 0.5",
        "1;0,25;0,5;0,25;0,5",
        "1 0,25 0,5 0,25 0,5 # checked",
        "1 0.25 0.5 0.25 0.5 0.93",
        "1 0.125 0.25 0.375 0.4 0.2 0.75",
    ],
)
def test_rows(folder, row):
    save_text(folder / "Classes.TXT", "\ufeffcat\r\ndog \r\n")
    save_text(folder / "a.txt", row)
    assert by_file(read_annotations(folder))["a.jpg"] == [DOG]


@pytest.mark.parametrize(
    ("settings", "label"),
    [
        ("names: [yes, no]", "no"),
        ("names:\n  1: 007\n  0: x", "007"),
        ("names: [a, 猫]", "猫"),
        ("names:\u00a0[a, b]", "b"),
        ("nc: 2", "1"),
    ],
)
def test_names_stay_text(folder, settings, label):
    save_text(folder / "data.yaml", settings)
    save_text(folder / "a.txt", ROW)
    assert read_annotations(folder).labels == (label,)


def test_keypoints_are_not_a_polygon(folder):
    save_text(folder / "data.yaml", "names: [cat, dog]\nkpt_shape: [2, 3]")
    save_text(folder / "a.txt", "1 0.25 0.5 0.25 0.5 0.2 0.4 2 0.3 0.6 1")
    assert by_file(read_annotations(folder))["a.jpg"] == [DOG]


def test_a_class_out_of_range_is_named_and_never_background(folder, caplog):
    save_text(folder / "classes.txt", "cat")
    save_text(folder / "a.txt", "\n" + ROW)
    assert regions(read_annotations(folder).samples[0]) == [(None, *DOG[1:])]
    assert "a.txt, line 2" in caplog.text


def test_labels_that_fit_two_images_make_neither_a_negative(folder):
    save_image(folder / "a.png")
    save_text(folder / "a.txt", ROW)
    dataset = read_annotations(folder)
    assert (by_file(dataset), dataset.skipped) == ({"b.jpg": []}, ("a",))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 0.2 0.2 0.1", "has 4 values"),
        ("1 20 30 20 30", "not fractions"),
        ("dog 0.2 0.2 0.1 0.1", "the class is 'dog'"),
        ("0.2 0.2 0.1 0.1 1", "not a whole number"),
    ],
)
def test_faults_name_the_line(folder, row, message):
    save_text(folder / "a.txt", ROW + row)
    with pytest.raises(AnnotationError, match=rf"a\.txt, line 2.*{message}"):
        read_annotations(folder)


def test_roboflows_export(shared_data):
    path = shared_data / "signs" / "data.yaml"
    counts = [len(read_annotations(path, split=s).samples) for s in (None, "val", "test")]
    assert counts == [150, 11, 34]


BOX, OBB = ROW.strip(), "1 0.125 0.25 0.375 0.25 0.375 0.75 0.125 0.75"


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ([f"{BOX} 0.91 1", f"{BOX} 0.84 3"], "track id"),
        ([f"{BOX} 0.91 1"], "track id"),
        ([f"{BOX} 0.91", f"{BOX} 0.84 700"], "track id"),
        ([f"{BOX} 12"], "track id"),
        ([f"{OBB} 0.9 4"], "track id"),
        ([f"{OBB} 0.9"], ""),
        ([f"{OBB} 0.2 0.5 0.9", f"{OBB} 0.8"], ""),
        ([f"{BOX} 0.2 0.4 2 0.3 0.6 2"], "kpt_shape"),
        ([f"{BOX} 0.2 0.4 1 0 0 0"], "kpt_shape"),
        ([f"{BOX} 0.2 0.4 2 0.3 0.6 1 0.93"], "kpt_shape"),
        ([f"{BOX} -0.6"], "angle"),
    ],
)
def test_what_follows_the_box_is_not_a_polygon(folder, caplog, rows, warning):
    save_text(folder / "classes.txt", "cat\ndog")
    for name, row in zip("ab", rows * 2, strict=False):
        save_text(folder / f"{name}.txt", row)
    assert by_file(read_annotations(folder)) == {"a.jpg": [DOG], "b.jpg": [DOG]}
    assert warning in caplog.text if warning else not caplog.text


@pytest.mark.parametrize("row", ["0 0 0 1 0 1 1 0 1", "0 0 0 1 0 1 1"])
def test_a_polygon_may_end_on_the_images_edge(folder, row):
    save_text(folder / "a.txt", row)
    assert by_file(read_annotations(folder))["a.jpg"] == [("0", 0, 0, 80, 60)]


def test_scored_keypoints_need_their_shape(folder):
    save_text(folder / "a.txt", BOX + " 0.2 0.4 0.9" * 17)
    with pytest.raises(AnnotationError, match="kpt_shape"):
        read_annotations(folder)


@pytest.mark.parametrize(
    ("files", "number", "warning"),
    [
        ({"data.yaml": "names: [dog, cat]", "classes.txt": "cat\ndog"}, 1, "differently"),
        ({"data.yaml": "train: .\nnames: [dog, cat]", "classes.txt": "cat\ndog"}, 1, "differently"),
        ({"../data.yaml": "names: [dog]", "classes.txt": "cat\ndog"}, 1, ""),
        ({"data.yaml": "names: [cat, dog]", "classes.txt": "Katze\nHund"}, 1, "differently"),
        ({"data.yaml": "names: [cat]", "classes.txt": "cat\ndog"}, 1, ""),
        ({"classes.txt": "cat\n\ndog\ncow\n\n"}, 2, "counts as class 1"),
        ({"classes.txt": "cat\r\r\ndog\r\r\n"}, 1, "not counted"),
        ({"classes.txt": "\ncat\ndog\n\n"}, 1, ""),
        ({"pets.names": "cat\ndog"}, 1, ""),
        (
            {
                "classes.txt": "cat\ndog",
                "notes.json": {
                    "categories": [{"id": 7, "name": "cat"}, {"id": "0", "name": "dog"}]
                },
            },
            0,
            "",
        ),
    ],
)
def test_which_list_names_the_classes(folder, caplog, files, number, warning):
    for name, content in files.items():
        save_text(folder / name, content)
    for name in ("a.txt", "b.txt"):
        save_text(folder / name, f"{number}{ROW[1:]}")
    dataset = read_annotations(folder)
    assert by_file(dataset)["a.jpg"] == [DOG] and dataset.category_ids["dog"] == number
    assert warning in caplog.text if warning else not caplog.text


def test_each_folder_that_labelimg_saved_has_its_own_order(tmp_path):
    for name, order, number in (("x", "cat\ndog", 1), ("y", "dog\ncat", 0)):
        save_image(tmp_path / name / f"{name}.jpg")
        save_text(tmp_path / name / "classes.txt", order)
        save_text(tmp_path / name / f"{name}.txt", f"{number}{ROW[1:]}")
    save_text(tmp_path / "data.yaml", "names: [cat, dog]")
    assert by_file(read_annotations(tmp_path)) == {"x.jpg": [DOG], "y.jpg": [DOG]}


def test_a_listed_folder_without_labels_is_background(tmp_path, caplog):
    path = lay_out(tmp_path, "{kind}/{split}", "train: [images/train, images/sky]\nval: images/sky")
    save_image(tmp_path / "images" / "sky" / "s.jpg")
    assert by_file(read_annotations(path)) == TRAIN | {"s.jpg": []}
    assert by_file(read_annotations(path, split="val")) == {"s.jpg": []}
    assert "taken as background" in caplog.text


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        ("[images/train, ../images/train]", ["new.jpg", "old.jpg"]),
        ("../images/train", ["old.jpg"]),
        ("../train/images", ["new.jpg"]),  # Roboflow's, beside another export
        ("list.txt", ["old.jpg"]),
    ],
)
def test_a_path_may_lead_to_the_folder_above(tmp_path, written, wanted):
    for root, name in ((tmp_path, "old"), (tmp_path / "v2", "new")):
        for pattern in ("{}/train", "train/{}"):
            save_image(root / pattern.format("images") / f"{name}.jpg")
            save_text(root / pattern.format("labels") / f"{name}.txt", ROW)
    save_text(tmp_path / "v2" / "list.txt", "../images/train/old.jpg")
    path = save_text(tmp_path / "v2" / "data.yaml", f"train: {written}\nnames: [cat, dog]")
    assert by_file(read_annotations(path)) == {name: [DOG] for name in wanted}


@pytest.mark.parametrize(("given", "images"), [(".", None), (".", "."), ("train", None)])
def test_each_site_has_its_own_images_and_labels(tmp_path, given, images):
    for number, site in enumerate(("x", "y/day1")):
        save_image(tmp_path / "train" / site / "images" / "a.jpg")
        save_text(tmp_path / "train" / site / "labels" / "a.txt", f"{number}{ROW[1:]}")
    save_text(tmp_path / "data.yaml", "train: train\nnames: [cat, dog]")
    samples = read_annotations(tmp_path / given, images=images and tmp_path).samples
    assert {each.image.parts[-3]: each.labels for each in samples} == {
        "x": ("cat",),
        "day1": ("dog",),
    }


@pytest.mark.parametrize(
    "annotations",
    [
        {"boxes": [[1, 0.25, 0.5, 0.25, 0.5]]},
        {"pose": [[1, 0.25, 0.5, 0.25, 0.5, 0.9, 0.9, 2]]},
        {"obb": [list(map(float, OBB.split()))]},
        {
            "boxes": [[1, 0.25, 0.5, 0.25, 0.5]],
            "segments": [[1, 0.125, 0.25, 0.375, 0.4, 0.2, 0.75]],
        },
    ],
)
def test_ndjson(tmp_path, annotations):
    lines = [{"type": "dataset", "class_names": {"0": "cat", "1": "dog"}}]
    for split, more in (("train", {"annotations": annotations}), ("val", {})):
        save_image(tmp_path / "images" / split / "a.jpg")
        lines.append({"type": "image", "file": "a.jpg", "split": split} | more)
    path = save_text(tmp_path / "set.ndjson", "\n".join(map(json.dumps, lines)))
    assert by_file(read_annotations(path)) == {"a.jpg": [DOG]}
    assert by_file(read_annotations(path, purpose="evaluate")) == {"a.jpg": []}
