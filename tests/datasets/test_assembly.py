import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import ImageError
from tests.files import by_file, objects, regions, save_text, voc_xml

CAT = ("cat", 10, 20, 30, 40)


@pytest.mark.parametrize(
    ("second", "kept", "ignored", "warning"),
    [
        (("dog", -5, 50, 90, 70), [("dog", -5, 50, 90, 70)], [], ""),
        (("dog", 30, 20, 10, 40), [("dog", 10, 20, 30, 40)], [], ""),
        (CAT, [], [], "identical"),
        (("dog", 5, 5, 5, 9), [], [], "no area"),
        (("dog", 80, 5, 99, 9), [], [], "outside"),
        ((" ", 5, 5, 8, 9), [], [(None, 5, 5, 8, 9)], "No known label"),
    ],
)
def test_unusual_boxes(folder, caplog, second, kept, ignored, warning):
    (sample,) = read_annotations(save_text(folder / "a.xml", voc_xml(CAT, second))).samples
    assert (objects(sample), regions(sample)) == ([CAT, *kept], ignored)
    assert warning in caplog.text
    assert ("a.xml, object 2" in caplog.text) == bool(warning)


def test_both_spellings_of_an_accent_are_one_label(folder):
    save_text(folder / "a.xml", voc_xml(("\u00e9", 1, 1, 5, 5), ("e\u0301", 2, 2, 6, 6)))
    assert read_annotations(folder).labels == ("\u00e9",)


@pytest.mark.parametrize("slip", ["Cat", "cat.", "ｃａｔ", "c_at"])
def test_labels_that_look_alike_draw_a_warning(folder, caplog, slip):
    save_text(folder / "a.xml", voc_xml(CAT, ("dog", 1, 1, 5, 5), (slip, 2, 2, 6, 6)))
    assert read_annotations(folder).labels == ("cat", "dog", slip)
    assert f"kept apart: cat, {slip}" in caplog.text


def test_missing_and_unreadable_images(folder, caplog):
    for name in ("a", "b", "lost"):
        save_text(folder / f"{name}.xml", voc_xml(CAT, name=f"{name}.jpg"))
    save_text(folder / "b.jpg", "not an image")
    dataset = read_annotations(folder)
    assert by_file(dataset) == {"a.jpg": [CAT]}
    assert dataset.skipped == ("lost.jpg", str(folder / "b.jpg"))
    assert "Skipped 2 images of 3" in caplog.text
    assert f"lost.jpg is not in {folder}" in caplog.text
    with pytest.raises(ImageError, match=r"lost\.jpg"):
        read_annotations(folder, strict=True)
    with pytest.raises(ImageError, match="No image can be used"):
        read_annotations(folder / "lost.xml")
