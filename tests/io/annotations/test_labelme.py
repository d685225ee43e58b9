import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from tests.files import by_file, regions, save_text


def save(path, *shapes, image="a.jpg"):
    shapes = [{"label": label, "shape_type": kind, "points": at} for label, kind, at in shapes]
    content = {"shapes": shapes, "imagePath": image, "imageWidth": 80, "imageHeight": 60}
    return save_text(path, content | {"version": "5.5.0", "flags": {}, "imageData": None})


@pytest.mark.parametrize(
    ("kind", "points"),
    [
        ("rectangle", [[10, 20], [30, 40]]),
        ("rectangle", [[30, 20], [10, 40]]),
        ("rectangle", [[10, 20], [30, 20], [30, 40], [10, 40]]),
        ("polygon", [[10, 25], [20, 20], [30, 40]]),
        (None, [[10, 25], [20, 20], [30, 40]]),
        ("circle", [[20, 30], [26, 38]]),
    ],
)
def test_shapes(folder, kind, points):
    save(folder / "a.json", ("猫", kind, points))
    assert by_file(read_annotations(folder)) == {"a.jpg": [("猫", 10, 20, 30, 40)]}


def test_a_windows_path_from_another_folder(folder):
    path = save(folder.parent / "json" / "a.json", image=r"..\set\a.jpg")
    save_text(path.with_name("settings.json"), [1, 2])
    assert (
        by_file(read_annotations(path.parent)) == by_file(read_annotations(path)) == {"a.jpg": []}
    )


def test_points_and_ignored_regions(folder, caplog):
    save(folder / "a.json", ("eye", "point", [[1, 2]]), ("__ignore__", None, [[1, 2], [5, 6]]))
    dataset = read_annotations(folder)
    assert dataset.labels == ()
    assert regions(dataset.samples[0]) == [(None, 1, 2, 5, 6)]
    assert "a.json, shapes[0]" in caplog.text


@pytest.mark.parametrize("points", [[], [[1]], [["x", 2]]])
def test_a_fault_names_the_shape(folder, points):
    with pytest.raises(AnnotationError, match=r"a\.json.*shapes\[0\]"):
        read_annotations(save(folder / "a.json", ("cat", "polygon", points)))


def test_the_pieces_of_a_group_are_one_object(folder):
    pieces = [("cat", 0, 10), ("dog", 0, 1), ("cat", 0, 25), ("cat", None, 40), ("cat", None, 50)]
    shapes = [
        {"label": label, "group_id": group, "points": [[x, 20], [x + 5, 20], [x + 5, 40], [x, 40]]}
        for label, group, x in pieces
    ]
    dataset = read_annotations(save_text(folder / "a.json", {"shapes": shapes}))
    assert [row[:2] + row[3:4] for row in by_file(dataset)["a.jpg"]] == [
        ("cat", 10, 30), ("dog", 1, 6), ("cat", 40, 45), ("cat", 50, 55)
    ]  # fmt: skip
