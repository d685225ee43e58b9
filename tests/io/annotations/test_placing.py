import numpy as np
import pytest
from PIL import Image

from detector.datasets.annotations import read_annotations
from detector.io.images.files import read_image
from tests.files import exif, objects, save_image, save_text, voc_xml


@pytest.mark.parametrize("orientation", range(2, 9))
def test_boxes_on_stored_pixels_still_cover_the_object(tmp_path, orientation, caplog):
    stored = np.zeros((60, 80), np.uint8)
    stored[5:15, 10:40] = 255
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif(orientation))
    box = "<box left='10' top='5' width='30' height='10'/>"
    save_text(tmp_path / "a.xml", f"<dataset><image file='a.png'>{box}</image></dataset>")
    (sample,) = read_annotations(tmp_path).samples
    ys, xs = read_image(sample.image, colour=False).nonzero()
    assert sample.boxes.tolist() == [[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]]
    assert "turned with the image" in caplog.text


@pytest.mark.parametrize(
    ("orientation", "stated", "expected", "warning"),
    [
        (1, (80, 60), (10, 4, 20, 8), ""),
        (1, (40, 30), (20, 8, 40, 16), "scaled"),
        (1, (161, 120), (4.9689, 2, 9.9379, 4), "scaled"),
        (6, (60, 80), (10, 4, 20, 8), ""),
        (6, (80, 60), (52, 10, 56, 20), "turned"),
        (6, (40, 30), (44, 20, 52, 40), "turned"),
        (6, None, (10, 4, 20, 8), "taken as upright"),
        (3, (80, 60), (10, 4, 20, 8), "taken as upright"),
    ],
)
def test_the_stated_size(folder, caplog, orientation, stated, expected, warning):
    save_image(folder / "a.jpg", exif=exif(orientation))
    save_text(folder / "a.xml", voc_xml(("cat", 10, 4, 20, 8), size=stated))
    assert objects(read_annotations(folder).samples[0]) == [("cat", *expected)]
    assert warning in caplog.text if warning else not caplog.text


@pytest.mark.parametrize("stated", [(60, 80), (80, 80)])
def test_an_image_of_another_shape_is_skipped(folder, caplog, stated):
    save_text(folder / "a.xml", voc_xml(("cat", 10, 4, 20, 8), size=stated))
    save_text(folder / "b.xml", voc_xml(size=stated))
    dataset = read_annotations(folder)
    assert [sample.image.name for sample in dataset.samples] == ["b.jpg"]
    assert dataset.skipped == (str(folder / "a.jpg"),)
    assert f"80×60, but its boxes were drawn on {stated[0]}×{stated[1]}" in caplog.text
