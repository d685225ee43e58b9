import csv
import io
import random

import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from tests.files import by_file, regions, save_image, save_text

CAT = ("cat", 10, 20, 30.5, 40)
HEADER = "image,label,x1,y1,x2,y2\n"


def read(folder, text):
    return read_annotations(save_text(folder / "boxes.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        "image,label,score,x1,y1,x2,y2\na.jpg,cat,0.9,10,20,30.5,40",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,80,60,cat,10,20,30.5,40",
        "file,name,x,y,width,height\na.jpg,cat,10,20,20.5,20",
        "image_id,width,height,class,x,y,w,h\na,80,60,cat,10,20,20.5,20",
        "image,class,x_center,y_center,w,h\na.jpg,cat,20.25,30,20.5,20",
        "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cat,0.125,0.38125,0.3333333,0.6666667",
        "sep=;\r\nFile Name;Label;X min (px);Y min;X max;Y max;\r\nC:\\x\\A.JPG;cat;10;20;30,5;40;",
        "\ufeffMy boxes,,\n,,\n" + HEADER + ",,,,,\n a.jpg , cat , 10, 20, 30.5, 40\n\n" + HEADER,
        HEADER + ",,px,px,px,px\na.jpg,cat,10,20,30.5,40",
        ",image,label,x1,y1,x2,y2\r0,a.jpg,cat,10,20,30.5,40",
    ],
)
def test_layouts(folder, text):
    assert by_file(read(folder, text)) == {"a.jpg": [CAT]}


def test_any_order_separator_and_quoting(folder):
    rng = random.Random(0)
    label, name = 'é, "猫"; x', "-a, #1;.jpg"
    save_image(folder / name)
    columns = [
        *zip(HEADER.strip().split(","), (name, label, *CAT[1:]), strict=True),
        ("note", "\n"),
    ]
    for _ in range(40):
        rng.shuffle(columns)
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        writer = csv.writer(text := io.StringIO(), delimiter=rng.choice(",;\t|"), quoting=quoting)
        writer.writerows(zip(*columns, strict=True))
        assert by_file(read(folder, text.getvalue())) == {name: [(label, *CAT[1:])]}


@pytest.mark.parametrize(
    "row", ["1,125;20,5;1.030;40", "1.125;20.5;1,030;40", "1,125;20,5;1\u00a0030;40"]
)
def test_other_cells_settle_whether_a_mark_groups_thousands(folder, row):
    dataset = read(folder, f"image;x1;y1;x2;y2\na.jpg;{row}")
    assert dataset.samples[0].boxes.tolist() == [[1.125, 20.5, 1030, 40]]


def test_text_guarded_against_formulas(folder):
    save_image(folder / "-a.jpg")
    assert by_file(read(folder, HEADER + "'-a.jpg,'=x,1,2,3,4")) == {"-a.jpg": [("=x", 1, 2, 3, 4)]}


def test_an_unrecognised_label_column_draws_a_warning(folder, caplog):
    assert read(folder, "image,species,x1,y1,x2,y2\na.jpg,cat,1,2,3,4").labels == ("object",)
    assert "no column called label" in caplog.text


def test_negatives_ignored_rows_and_no_label_column(folder):
    dataset = read(folder, "image,x1,y1,x2,y2,ignore\na.jpg,1,2,3,4,0\nb.jpg\na.jpg,5,6,7,8,TRUE")
    assert by_file(dataset) == {"a.jpg": [("object", 1, 2, 3, 4)], "b.jpg": []}
    assert regions(dataset.samples[0]) == [("object", 5, 6, 7, 8)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("photo,a,b,c,d,kind\na.jpg,10,20,30,40,cat", "no header"),
        (HEADER + "\na.jpg,cat,10,20,30", "line 3: y2 is missing"),
        (HEADER + "a.jpg,cat,10,20,30,5,40", "line 2 has more cells"),
        (HEADER + ",cat,10,20,30,40", "line 2: the image's name is missing"),
        (HEADER + 'a.jpg,cat,10,20,"1,030",40', "line 2: x2 is '1,030', which could"),
        ("image;x1;y1;x2;y2\na.jpg;10;20;1.030;40", "line 2: x2 is '1.030', which could"),
        ("image,x1,y1,x2,y2,X1\n", "line 1: two columns are called x1"),
    ],
)
def test_faults_name_the_line(folder, text, message):
    with pytest.raises(AnnotationError, match=rf"boxes\.csv.*{message}"):
        read(folder, text)


def test_a_flag_of_minus_one_is_not_known_and_so_not_set(folder):
    text = "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\na,cat,10,30.5,20,40,-1"
    assert by_file(read(folder, text)) == {"a.jpg": [CAT]}


@pytest.mark.parametrize(
    "text",
    [
        "a.jpg,10,20,30.5,40,cat\nb.jpg,,,,,",
        "\ufeffMy boxes\r\n\r\nA.JPG;10;20;30,5;40;cat;\r\nb.jpg\r\n",
        "b.jpg,,,,,\na.jpg,cat,10,20,30.5,40",
        "a.jpg,80,60,cat,10,20,30.5,40\nb.jpg",
        "cat,10,20,20.5,20,a.jpg,80,60\n,,,,,b.jpg",
    ],
)
def test_without_a_header_the_order_is_stated(folder, text, caplog):
    save_text(folder / "classes.csv", "cat,0")
    save_text(folder / "boxes.csv", text)
    assert by_file(read_annotations(folder)) == {"a.jpg": [CAT], "b.jpg": []}
    assert "columns are taken as" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg,0,8,9,40,42", "could be image,x1,y1,x2,y2,label or image,label"),
        ("a.jpg,1,2,30,40,cat\na.jpg,50,20,10,10,cat", "line 2: there is no header"),
    ],
)
def test_without_a_header_an_order_in_doubt_is_refused(folder, text, message):
    with pytest.raises(AnnotationError, match=message):
        read(folder, text)
