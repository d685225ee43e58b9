"""Fuzz one reader with atheris (pip install atheris). Any error but a DetectorError is a bug.

python scripts/fuzz_readers.py coco -max_total_time=20

Further arguments go to libFuzzer, which saves a failing input as crash-* in the working folder.
Give that file as an argument to run it again.
"""

import argparse
import io
import logging
import sys
import tempfile
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris
import cv2
import numpy as np
import tifffile
from PIL import Image

with atheris.instrument_imports(include=["detector"]):
    from detector.datasets.annotations import read_annotations
    from detector.errors import DetectorError
    from detector.io.annotations import archives
    from detector.io.images.files import check_decodes, image_size, read_image, read_pages

VOC = b"""<annotation><filename>a.jpg</filename><path>C:\\a.jpg</path>
<size><width>80</width><height>60</height></size><object><name>cat</name><difficult>0</difficult>
<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30.5</xmax><ymax>40</ymax></bndbox></object></annotation>"""
DLIB = b"""<?xml version='1.0' encoding='ISO-8859-1'?><dataset><images><image file='a.jpg'>
<box top='1' left='2' width='30' height='40' ignore='0'><label>cat</label></box>
</image></images></dataset>"""
COCO = b"""{"images": [{"id": 1, "file_name": "x/a.jpg", "width": 80, "height": 60}],
"categories": [{"id": 1, "name": "cat"}], "annotations": [
{"image_id": 1, "category_id": 1, "bbox": [1, 2, 30, 40], "iscrowd": 0},
{"image_id": 1, "category_id": 1, "segmentation": [[1, 2, 3, 4, 5, 9]]},
{"image_id": 1, "category_id": 1, "segmentation": {"size": [60, 80], "counts": "h`3P1P100X?"}},
{"image_id": 1, "category_id": 1, "segmentation": {"size": [60, 80], "counts": [70, 5, 55, 9]},
"iscrowd": 1, "attributes": {"occluded": false}}]}"""
LABELME = b"""{"shapes": [{"label": "cat", "shape_type": "circle", "points": [[9, 8], [3, 4]],
"flags": {}, "group_id": 1}, {"label": "cat", "points": [[1, 2], [3, 9]], "group_id": 1}],
"imagePath": "a.jpg", "imageWidth": 80, "imageHeight": 60}"""
TABLE = b"filename;width;height;class;xmin;ymin;xmax;ymax\na.jpg;80;60;cat;1;2,5;30;40\n"
ROWS = b"0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.2 0.3 0.4 0.1\n"
CVAT = b"""<annotations><image name="a.jpg" width="80" height="60">
<box label="cat" xtl="1" ytl="2" xbr="30" ybr="40" rotation="12.5"/>
<ellipse label="cat" cx="9" cy="8" rx="3" ry="4" rotation="5"/>
<polygon label="cat" points="1,2;30,4;9,40" group_id="1"/></image></annotations>"""
LABEL_STUDIO = b"""[{"data": {"image": "/data/upload/1/0a-a.jpg"}, "annotations": [{"result": [
{"type": "rectanglelabels", "original_width": 80, "original_height": 60, "value":
{"x": 1, "y": 2, "width": 30, "height": 40, "rotation": 9, "rectanglelabels": ["cat"]}}]}]}]"""
JSON_MIN = b"""[{"image": "a.jpg", "annotator": 1, "box": [{"x": 9, "y": 8, "radiusX": 3,
"radiusY": 4, "ellipselabels": ["cat"], "original_width": 80, "original_height": 60}]}]"""
VIA = b"""{"a": {"filename": "a.jpg", "regions": [{"region_attributes": {"kind": {"cat": true}},
"shape_attributes": {"name": "ellipse", "cx": 9, "cy": 8, "rx": 3, "ry": 4, "theta": 1}},
{"shape_attributes": {"name": "polygon", "all_points_x": [1, 9, 5],
"all_points_y": [1, 2, 9]}}]}}"""
VIA_TABLE = b'''filename,region_shape_attributes,region_attributes
a.jpg,"{""name"":""rect"",""x"":1,""y"":2,""width"":3,""height"":4}","{""label"":""cat""}"'''
CREATE_ML = b"""[{"image": "a.jpg", "annotations": [
{"label": "cat", "coordinates": {"x": 9, "y": 8, "width": 3, "height": 4.5}}]}]"""
KITTI = b"Car 0.00 0 -1.5 8 8 40.5 32 1.5 1.6 4 -2 1.7 20 -1.6\n"
EXTRAS = b"0 0.5 0.5 0.2 0.2 0.9 3\n", b"0 0.5 0.5 0.2 0.2 0.4 0.4 2 0.6 0.6 1\n"
NOTES = b'{"categories": [{"id": "1", "name": "cat"}, {"id": 0, "name": "dog"}]}'
JPEG = cv2.imencode(".jpg", np.zeros((60, 80), np.uint8))[1].tobytes()


def zipped(compression: int) -> bytes:
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        archive.writestr("train/a.xml", VOC)
    return stream.getvalue()


# The file that is fuzzed, the path that is read, and valid examples.
READERS = {
    "voc": ("a.xml", "a.xml", VOC),
    "voc-split": ("ImageSets/Main/train.txt", "ImageSets/Main/train.txt", b"a\nb -1\n"),
    "dlib": ("set.xml", "set.xml", DLIB),
    "coco": ("set.json", "set.json", COCO),
    "cvat": ("set.xml", "set.xml", CVAT),
    "label-studio": ("set.json", "set.json", LABEL_STUDIO, JSON_MIN),
    "via": ("set.json", "set.json", VIA, b'{"_via_img_metadata": %b}' % VIA),
    "via-csv": ("set.csv", "set.csv", VIA_TABLE),
    "create-ml": ("set.json", "set.json", CREATE_ML),
    "kitti": ("a.txt", "a.txt", KITTI),
    "opencv": ("set.txt", "set.txt", b"images/a.jpg 2 1 2 3 4 5 6 7 8\n"),
    "headerless": ("set.csv", "set.csv", b"a.jpg,1,2,30,40,cat\na.jpg,,,,,\n"),
    "darknet": ("obj.data", "obj.data", b"train = data/list.txt\nnames = classes.txt\n"),
    "classes": ("labels/classes.txt", "labels", b"cat\n\ndog\n"),
    "notes": ("notes.json", "labels", NOTES),
    "zip": ("set.zip", "set.zip", *map(zipped, (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED))),
    "dota": ("a.txt", "a.txt", b"gsd:0.5\n24 8 44 28 32 40 12 20 cat 0\n"),
    "labelme": ("a.json", "a.json", LABELME),
    "csv": ("set.csv", "set.csv", TABLE),
    "yolo": ("labels/a.txt", "labels", ROWS, *EXTRAS),
    "yolo-list": ("list.txt", "list.txt", b"./images/a.jpg\nC:\\set\\images\\b.jpg\n"),
    "yaml": ("data.yaml", "data.yaml", b"path: .\ntrain: [images]\nnames: {0: cat, 1: 'dog'}\n"),
}


def image_examples() -> list[bytes]:
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    examples = []
    for kind in ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP"):
        Image.fromarray(pixels).save(stream := io.BytesIO(), kind, exif=exif)
        examples.append(stream.getvalue())
    for options in ({"bigtiff": True, "compression": "zlib"}, {"tile": (16, 16)}):
        pages = np.stack([np.moveaxis(pixels, 2, 0)] * 2).astype(np.uint16)
        tifffile.imwrite(
            stream := io.BytesIO(), pages, photometric="rgb", planarconfig=2, **options
        )
        examples.append(stream.getvalue())
    deep = [(".png", np.uint16), (".ppm", np.uint16), (".tif", np.uint16), (".tif", np.float32)]
    return examples + [cv2.imencode(end, pixels.astype(kind))[1].tobytes() for end, kind in deep]


def try_image(path: Path) -> None:
    width, height = image_size(path)
    if width * height < 10**6:  # larger ones only slow the search
        check_decodes(path)
        pixels = read_image(path, colour=True)
        assert pixels.dtype == np.uint8 and pixels.shape[:2] == (height, width)
        for page in read_pages(path):
            read_image(page, colour=False)


def try_annotations(path: Path) -> None:
    for sample in read_annotations(path).samples:
        assert len(sample.boxes) == len(sample.labels) and all(sample.labels)
        assert np.isfinite(sample.boxes).all() and (sample.boxes[:, 2:] > sample.boxes[:, :2]).all()


def save(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("reader", choices=[*READERS, "image"])
    arguments, for_libfuzzer = parser.parse_known_args()
    logging.disable()
    warnings.simplefilter("ignore")

    scratch = Path(tempfile.mkdtemp(prefix="fuzz-"))  # libFuzzer exits without unwinding
    root, corpus = scratch / "set", scratch / "corpus"
    save(root / "labels" / "a.txt", ROWS)
    save(root / "Annotations" / "a.xml", VOC)
    save(root / "images" / "a.jpg", JPEG)
    save(root / "list.txt", b"images/a.jpg\n")
    save(root / "classes.txt", b"cat\ndog\n")
    if arguments.reader == "image":
        fuzzed, read, examples, attempt = "a.png", "a.png", image_examples(), try_image
    else:
        fuzzed, read, *examples = READERS[arguments.reader]
        attempt = try_annotations
    for index, example in enumerate(examples):
        save(corpus / str(index), example)
        save(root / fuzzed, example)
        attempt(root / read)  # an example that is refused would test little

    def run(content: bytes) -> None:
        (root / fuzzed).write_bytes(content)
        with suppress(DetectorError):
            attempt(root / read)
        archives._extract.cache_clear()
        archives._scratch_folders.clear()  # which removes their folders

    has_inputs = any(not argument.startswith("-") for argument in for_libfuzzer)
    atheris.Setup([sys.argv[0], *for_libfuzzer, *([] if has_inputs else [str(corpus)])], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
