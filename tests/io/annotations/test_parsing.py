import random
from contextlib import suppress

import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError, DetectorError
from tests.files import save_text, voc_xml

ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))

SAMPLES = {
    "a.xml": voc_xml(("cat", 10, 20, 30, 40)),
    "set.xml": "<dataset><image file='a.jpg'><box top='1' left='2' width='3' height='4'/></image>"
    "</dataset>",
    "set.json": '{"images": [{"id": 1, "file_name": "a.jpg", "width": 80, "height": 60}], '
    '"annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}]}',
    "a.json": '{"shapes": [{"label": "cat", "points": [[1, 2], [3, 4]]}], "imagePath": "a.jpg"}',
    "set.csv": "image,label,x1,y1,x2,y2\na.jpg,cat,1,2,3,4\n",
    "a.txt": "0 0.5 0.5 0.2 0.2\n",
    "data.yaml": "train: .\nnames: [cat, dog]\n",
}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "x">]><annotation>&e;</annotation>', "entities"),
        ("a.xml", "<annotation>" * 5000, "nested"),
        ("a.xml", "<?xml version='1.0' encoding='nonsense'?><annotation/>", "not valid XML"),
        ("a.json", '{"info":' + "[" * 100_000, "nested"),
        ("a.json", '{\n"images": [],\n}', "line 3"),
        ("a.json", '{"images": [], "area": NaN}', "at 'NaN"),
        ("a.json", '{"images": [', "cut off"),
        ("a.yaml", "names: " + "[" * 200, "nested"),
        ("a.yaml", ALIASES + "names: *a60", "100 aliases"),
        ("a.yaml", "train: &a [x]\nnames: [*a, *a]", "`names` as a list"),
        ("a.yaml", "train: x\nnames: a: b", "line 2"),
        ("a.csv", "x" * 200_000, "line 1: field larger"),
    ],
    ids=lambda value: value[:12],
)
def test_limits_and_syntax(tmp_path, name, content, message):
    with pytest.raises(AnnotationError, match=f"{name}.*{message}"):
        read_annotations(save_text(tmp_path / name, content))


@pytest.mark.parametrize(("name", "megabytes"), [("a.json", 1000), ("a.xml", 100), ("a.yaml", 1)])
def test_an_oversized_file_is_not_read(tmp_path, name, megabytes):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(megabytes * 10**6 + 1)
    with pytest.raises(AnnotationError, match=f"limit of {megabytes} MB"):
        read_annotations(tmp_path / name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_refused_with_the_remedy(tmp_path, encoding):
    (tmp_path / "a.csv").write_text("image,label\na.jpg,é", encoding=encoding)
    with pytest.raises(AnnotationError, match="Save it as UTF-8"):
        read_annotations(tmp_path / "a.csv")


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_raises_nothing_but_our_own_errors(folder, name):
    rng = random.Random(name)
    save_text(folder / "b.txt", "")
    pieces = [
        "",
        "-",
        "1e999",
        "null",
        "\n",
        '"',
        "[]",
        "{}",
        ",",
        "/",
        "..",
        "\\u0000",
        "é",
        "<a/>",
    ]
    path = save_text(folder / name, SAMPLES[name])
    source = folder if name == "a.txt" else path
    assert read_annotations(source).samples
    for _ in range(80):
        start = rng.randrange(len(text := SAMPLES[name]))
        save_text(path, text[:start] + rng.choice(pieces) + text[start + rng.randrange(4) :])
        with suppress(DetectorError):
            for sample in read_annotations(source).samples:
                assert (sample.boxes[:, 2:] > sample.boxes[:, :2]).all()
