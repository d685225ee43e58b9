import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from tests.files import by_file, exif, regions, save_image, save_text

BOX = "<box top='20' left='10' width='21' height='25'"


def read(folder, boxes):
    images = f"<image file='a.jpg'>{boxes}</image><image file='b.jpg'/>"
    text = (
        "<?xml version='1.0' encoding='ISO-8859-1'?>\n"
        "<?xml-stylesheet type='text/xsl' href='image_metadata_stylesheet.xsl'?>\n"
        f"<dataset><name>imglab dataset</name><images>{images}</images></dataset>"
    )
    return read_annotations(save_text(folder / "training.xml", text))


def test_boxes_without_labels(folder):
    dataset = read(folder, f"{BOX}/><box top='1' left='2' width='3' height='4' ignore='1'/>")
    assert by_file(dataset) == {"a.jpg": [("object", 10, 20, 31, 45)], "b.jpg": []}
    assert regions(dataset.samples[0]) == [("object", 2, 1, 5, 5)]


def test_a_box_without_a_label_among_labelled_ones_is_ignored(folder):
    dataset = read(folder, f"{BOX}><label>cat</label><part name='eye' x='1' y='2'/></box>{BOX}/>")
    assert by_file(dataset)["a.jpg"] == [("cat", 10, 20, 31, 45)]
    assert regions(dataset.samples[0]) == [(None, 10, 20, 31, 45)]


def test_utf8_under_the_latin1_declaration_that_imglab_always_writes(folder):
    assert read(folder, f"{BOX}><label>é猫</label></box>").labels == ("é猫",)


def test_boxes_refer_to_the_stored_pixels(folder):
    save_image(folder / "a.jpg", exif=exif(3))
    assert by_file(read(folder, f"{BOX}/>"))["a.jpg"] == [("object", 49, 15, 70, 40)]


def test_a_fault_names_the_box(folder):
    with pytest.raises(AnnotationError, match=r"training\.xml, image 1, box 2: left is missing"):
        read(folder, f"{BOX}/><box top='1'/>")


def test_a_file_written_by_dlib(folder):
    dlib = pytest.importorskip("dlib")
    metadata = dlib.image_dataset_metadata
    box, image, dataset = metadata.box(), metadata.image(), metadata.dataset()
    box.rect, box.label = dlib.rectangle(10, 20, 30, 44), "é"  # dlib's corners are inclusive
    image.filename = "a.jpg"
    image.boxes.append(box)
    dataset.images.append(image)
    metadata.save_image_dataset_metadata(dataset, str(folder / "training.xml"))
    assert by_file(read_annotations(folder)) == {"a.jpg": [("é", 10, 20, 31, 45)]}
