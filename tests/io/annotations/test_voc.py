import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from tests.files import by_file, objects, regions, save_image, save_text, voc_xml

CAT = ("cat", 10, 20, 30.5, 40)


@pytest.fixture
def root(tmp_path):
    for name in ("a", "b 1", "c"):
        save_image(tmp_path / "JPEGImages" / f"{name}.jpg")
        save_text(tmp_path / "Annotations" / f"{name}.xml", voc_xml(CAT, name=f"{name}.jpg"))
    save_text(tmp_path / "ImageSets/Main/train.txt", "\ufeffa\r\n\r\nb 1\r\n")
    save_text(tmp_path / "ImageSets/Main/val.txt", "c -1\nlost 1\n")
    return tmp_path


def test_a_root_its_folder_and_its_splits(root):
    everything = {"a.jpg": [CAT], "b 1.jpg": [CAT], "c.jpg": [CAT]}
    assert list(by_file(read_annotations(root))) == ["a.jpg", "b 1.jpg"]
    assert by_file(read_annotations(root / "Annotations")) == everything
    assert by_file(read_annotations(root / "Annotations" / "c.xml")) == {"c.jpg": [CAT]}
    assert [*by_file(read_annotations(root / "ImageSets/Main/train.txt"))] == ["a.jpg", "b 1.jpg"]
    validation = read_annotations(root, split="val")
    assert (list(by_file(validation)), validation.skipped) == (["c.jpg"], ("lost 1",))
    with pytest.raises(AnnotationError, match=r"no split 'test'.*train, val"):
        read_annotations(root, split="test")


def test_paths_relative_to_the_working_folder(root, monkeypatch):
    monkeypatch.chdir(root / "ImageSets" / "Main")
    assert len(read_annotations("train.txt").samples) == 2
    monkeypatch.chdir(root / "Annotations")
    assert len(read_annotations(".").samples) == 3


def test_difficult_is_ignored_and_parts_are_not_objects(folder):
    part = "<part><name>head</name><bndbox><xmin>1</xmin></bndbox></part>"
    hard = ("dog", 1, 2, 8, 9, "<difficult>1</difficult>")
    dataset = read_annotations(save_text(folder / "a.xml", voc_xml((*CAT, part), hard)))
    assert objects(dataset.samples[0]) == [CAT]
    assert regions(dataset.samples[0]) == [hard[:5]]
    assert dataset.labels == ("cat",)


def test_only_images_with_a_file_are_used_and_an_empty_one_is_a_negative(folder):
    save_text(folder / "a.xml", voc_xml())
    save_text(folder / "project.xml", "<settings/>")
    assert by_file(read_annotations(folder)) == {"a.jpg": []}


def test_stale_names_are_harmless(folder):
    stale = voc_xml(CAT, name="b.jpg").replace("<size>", r"<path>C:\old\b.jpg</path><size>")
    save_text(folder / "a.xml", stale)
    assert by_file(read_annotations(folder)) == {"a.jpg": [CAT]}


def test_another_spelling_and_order(folder):
    text = """\ufeff<?xml version="1.0"?>\r\n<Annotation xmlns="urn:x"><Object><BndBox>
        <yMax> 40 </yMax><xMax>30,5</xMax><yMin>2e1</yMin><xMin>10.0</xMin></BndBox>
        <Name>\r\n  猫 &amp; é </Name></Object>
        <size><width>0</width><height/></size></Annotation>"""
    save_text(folder / "a.XML", text)
    assert by_file(read_annotations(folder)) == {"a.jpg": [("猫 & é", *CAT[1:])]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<xmin>10</xmin>", "", "object 1: <xmin> is missing"),
        (">10<", ">ten<", "object 1: <xmin> is 'ten'"),
        (">10<", ">nan<", "object 1: <xmin> is nan"),
        ("bndbox", "box", "object 1: <bndbox> is missing"),
        ("</object>", "", "line 4"),
    ],
)
def test_faults_name_the_file_and_place(folder, old, new, message):
    save_text(folder / "a.xml", voc_xml(CAT).replace(old, new))
    with pytest.raises(AnnotationError, match=rf"a\.xml.*{message}"):
        read_annotations(folder)


def test_labelimg_files_and_their_csv_read_alike(shared_data):
    from_xml = by_file(read_annotations(shared_data / "boards" / "test"))
    assert len(from_xml) == 7
    assert from_xml == by_file(read_annotations(shared_data / "boards" / "test_labels.csv"))


def test_lists_at_the_top_and_names_that_begin_like_a_licence(tmp_path):
    for split in ("train", "val"):
        name = f"license_plate_{split}"
        save_image(tmp_path / "images" / f"{name}.jpg")
        save_text(tmp_path / "annotations" / f"{name}.xml", voc_xml(CAT))
        save_text(tmp_path / f"{split}.txt", f"./images/{name}.jpg ./annotations/{name}.xml")
    assert by_file(read_annotations(tmp_path, split="val")) == {"license_plate_val.jpg": [CAT]}
