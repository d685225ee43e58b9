import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from tests.files import by_file, exif, save_image, save_text

SIZE = {"original_width": 80, "original_height": 60}
LEFT = {"x": 10, "y": 10, "width": 20, "height": 40}
RIGHT = LEFT | {"x": 60}
AT_LEFT, AT_RIGHT = ("nut", 8, 6, 24, 30), ("nut", 48, 6, 64, 30)
NUT = {"rectanglelabels": ["nut"]}


def region(value, **more):
    return SIZE | {"type": "rectanglelabels", "value": value | NUT} | more


def task(data, *regions):
    return {"data": data, "annotations": [{"result": regions}]}


def coco(images, *annotations):
    return {
        "info": {"contributor": "Label Studio"},
        "images": [{"id": index} | image for index, image in enumerate(images)],
        "categories": [{"id": 0, "name": "nut"}],
        "annotations": [{"image_id": 0, "category_id": 0} | each for each in annotations],
    }


def read(folder, content):
    return by_file(read_annotations(save_text(folder / "export.json", content)))


@pytest.mark.parametrize(("orientation", "upright"), [(1, (80, 60)), (3, (80, 60)), (6, (60, 80))])
def test_its_coco_is_upright_though_it_states_the_stored_size(folder, caplog, orientation, upright):
    save_image(folder / "a.jpg", exif=exif(orientation))
    polygon = {"bbox": [0, 0, 40, 30], "segmentation": [[0, 0, 40, 0, 40, 30]]}
    image = {"file_name": "a.jpg", "width": 80, "height": 60}
    boxes = read(folder, coco([image], polygon, {"bbox": [8, 6, 16, 24]}))["a.jpg"]
    assert boxes == [("nut", 0, 0, upright[0] / 2, upright[1] / 2), AT_LEFT]
    assert "turned with the image" not in caplog.text


@pytest.mark.parametrize("order", [1, -1])
def test_the_newest_annotation_of_a_task_counts(folder, order):
    dated = [(LEFT, "2026-01-02T10:00:00Z"), (RIGHT, "2026-01-01T10:00:00Z")][::order]
    full = [{"result": [region(value)], "created_at": date} for value, date in dated]
    rows = [
        {"id": 1, "image": "a.jpg", "annotator": 1, "box": [value | NUT | SIZE], "created_at": date}
        for value, date in dated
    ]
    newest, older = {"bbox": [8, 6, 16, 24]}, {"bbox": [48, 6, 16, 24], "image_id": 1}
    twice = coco([{"file_name": "a.jpg"}] * 2, newest, older)
    for content in ([{"data": {"image": "a.jpg"}, "annotations": full}], rows, twice):
        assert read(folder, content) == {"a.jpg": [AT_LEFT]}


def test_controls_that_repeat_a_region_add_no_objects(folder):
    row = {
        "image": "a.jpg",
        "annotator": 1,
        "box": [LEFT | SIZE, RIGHT | SIZE, RIGHT | SIZE],
        "label": [
            v | SIZE | {"labels": [n]} for v, n in [(LEFT, "nut"), (RIGHT, "nut"), (RIGHT, "x")]
        ],
        "rating": [LEFT | SIZE | {"rating": 3}],
    }
    assert read(folder, [row]) == {"a.jpg": [AT_LEFT, AT_RIGHT, ("x", *AT_RIGHT[1:])]}


def test_each_region_goes_on_its_own_image(folder):
    keyed = task(
        {"example": "c.jpg", "left": "a.jpg", "right": "b.jpg"},
        *(region(LEFT, to_name="left"), region(RIGHT, to_name="right")),
    )
    listed = task(
        {"pages": ["a.jpg", "b.jpg"]},
        *(region(v, to_name="pages", item_index=n) for n, v in enumerate([LEFT, RIGHT])),
    )
    save_image(folder / "c.jpg")
    for each in (keyed, listed):
        assert read(folder, [each]) == {"a.jpg": [AT_LEFT], "b.jpg": [AT_RIGHT]}


def test_a_region_that_could_be_on_either_image_is_refused(folder):
    data = {"left": "a.jpg", "right": "b.jpg"}
    for each in (
        task(data, region(LEFT, to_name="x")),
        data | {"annotator": 1, "r": [LEFT | SIZE]},
    ):
        with pytest.raises(AnnotationError, match=r"could be on any of a\.jpg, b\.jpg"):
            read(folder, [each])
    repeated = task({"image": "/data/upload/1/0a1b2c3d-a.jpg", "name": "a.jpg"}, region(LEFT))
    assert read(folder, [repeated]) == {"a.jpg": [AT_LEFT]}


@pytest.mark.parametrize("name", ["/data/local-files/?d=x/cam2-a.jpg", "20260101-a.jpg"])
def test_only_an_upload_loses_the_start_of_its_name(folder, name):
    assert read(folder, [task({"image": name}, region(LEFT)), task({"image": "b.jpg"})]) == {
        "b.jpg": []
    }
