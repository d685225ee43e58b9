import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import ImageError
from tests.files import save_image, save_text


def read(root, *names, **options):
    rows = "".join(f"{name},1,1,5,{5 + index}\n" for index, name in enumerate(names))
    path = save_text(root / "test_labels.csv", "image,x1,y1,x2,y2\n" + rows)
    return read_annotations(path, **options)


@pytest.mark.parametrize(
    ("written", "actual"),
    [
        (r"sub\a.jpg", "sub/a.jpg"),
        (r"C:\Users\me\set\sub\a.jpg", "sub/a.jpg"),
        ("/gone/a.jpg", "images/a.jpg"),
        ("a.jpg", "test/a.jpg"),
        ("a.jpg", "../images/a.jpg"),
        ("A.JPG", "a.jpg"),
        ("a.jpg", "a.png"),
        ("a.1", "a.1.png"),
        ("\u00e9.jpg", "e\u0301.jpg"),
        ("{root}/far/away/a.jpg", "far/away/a.jpg"),
    ],
)
def test_images_are_found(tmp_path, written, actual):
    root = tmp_path / "set"
    image = save_image(root / actual)
    assert read(root, written.format(root=root)).samples[0].image.samefile(image)


def test_the_images_folder_outranks_the_usual_places(folder, tmp_path):
    image = save_image(tmp_path / "other" / "deep" / "a.jpg")
    assert read(folder, folder / "a.jpg", images=image.parent).samples[0].image == image
    assert read(folder, "a.jpg", images=tmp_path / "other").samples[0].image == image


def test_equal_names_are_not_guessed_between(tmp_path):
    for name in ("x", "y"):
        save_image(tmp_path / "all" / name / "a.jpg")
    assert len(read(tmp_path, "x/a.jpg", "y/a.jpg", images=tmp_path / "all").samples) == 2
    with pytest.raises(ImageError, match="could be any of"):
        read(tmp_path, "a.jpg", images=tmp_path / "all")


def test_boxes_of_a_missing_image_do_not_land_on_its_namesake(folder):
    dataset = read(folder, "a.jpg", "lost/a.jpg", "a.png", "./a.jpg")
    assert dataset.samples[0].boxes[:, 3].tolist() == [5, 8]
    assert dataset.skipped == ("lost/a.jpg", "a.png")


def test_the_flag_for_lost_images_is_named_once(tmp_path):
    with pytest.raises(ImageError) as failure:
        read(tmp_path, "a.jpg", "b.jpg")
    assert str(failure.value).count("--images") == 1
