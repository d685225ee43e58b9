"""However a set marks its test images, they are kept from training."""

import json

import pytest

from detector.datasets.annotations import read_annotations, read_splits
from detector.errors import AnnotationError
from tests.files import by_file, save_image, save_text, voc_xml

ROW = "0 .5 .5 .5 .5"


def coco(splits):
    images = [{"id": n, "file_name": f"{n}.jpg", "split": split} for n, split in splits.items()]
    return {"images": images}


def in_cvat(splits):
    images = (f'<image name="{n}.jpg" subset="{split}"/>' for n, split in splits.items())
    return {"all.xml": f"<annotations>{''.join(images)}</annotations>"}


def in_csv(splits):
    rows = (f"{n}.jpg,1,2,3,4,{split}" for n, split in splits.items())
    return {"all.csv": "\n".join(["image,x1,y1,x2,y2,split", *rows])}


def in_coco(splits):
    return {"all.json": coco(splits)}


def in_ndjson(splits):
    images = [{"type": "image", "file": f"{n}.jpg", "split": s} for n, s in splits.items()]
    return {"all.ndjson": "\n".join(map(json.dumps, [{"type": "dataset"}, *images]))}


def in_coco_files(splits):
    return {f"instances_{split}.json": coco({n: ""}) for n, split in splits.items()}


def in_voc_lists(splits, lists="ImageSets/Main"):
    files = {f"Annotations/{n}.xml": voc_xml(name=f"{n}.jpg") for n in splits}
    return files | {f"{lists}/{split}.txt": n for n, split in splits.items()}


def in_top_lists(splits):
    return in_voc_lists(splits, ".")


def in_voc_folders(splits):
    return {f"{split}/{n}.xml": voc_xml(name=f"{n}.jpg") for n, split in splits.items()}


def in_yolo_folders(splits):
    return {f"labels/{split}/{n}.txt": ROW for n, split in splits.items()}


def in_yolo_lists(splits):
    lists = {f"{split}.txt": f"images/{n}.jpg" for n, split in splits.items()}
    return lists | {f"labels/{n}.txt": ROW for n in splits}


def in_data_yaml(splits):
    keys = "".join(f"{split}: {split}.txt\n" for split in splits.values())
    return in_yolo_lists(splits) | {"data.yaml": f"{keys}names: [cat]"}


def in_obj_data(splits):
    keys = "".join(f"{split} = {split}.txt\n" for split in splits.values())
    return in_yolo_lists(splits) | {"obj.data": keys}


LAYOUTS = [value for name, value in list(globals().items()) if name.startswith("in_")]


def write(root, layout, **splits):
    for name in splits:
        save_image(root / "images" / f"{name}.jpg")
    for name, content in layout(splits).items():
        save_text(root / name, content)


def names(root, **options):
    return list(by_file(read_annotations(root, **options)))


@pytest.mark.parametrize("with_images", [False, True])
@pytest.mark.parametrize("pair", ["default Test", "trainval test", "may valid", "train test"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_test_split_is_kept_from_whatever_is_beside_it(tmp_path, layout, pair, with_images):
    write(tmp_path, layout, **dict(zip("ab", pair.split(), strict=True)))
    images = tmp_path / "images" if with_images else None
    assert names(tmp_path, images=images) == ["a.jpg"]
    assert names(tmp_path, images=images, purpose="evaluate") == ["b.jpg"]
    assert len(read_splits(tmp_path, images, None)[1]) == 2


@pytest.mark.parametrize("layout", LAYOUTS)
def test_val_and_test_alone_are_not_trained_on(tmp_path, layout):
    write(tmp_path, layout, a="val", b="test")
    with pytest.raises(AnnotationError, match="no split 'train'"):
        read_annotations(tmp_path, images=tmp_path / "images")
    assert names(tmp_path, images=tmp_path / "images", split="test") == ["b.jpg"]


@pytest.mark.parametrize("layout", [in_cvat, in_csv, in_voc_lists, in_voc_folders, in_data_yaml])
def test_without_a_train_split_all_but_the_test_images_are_trained_on(tmp_path, layout):
    write(tmp_path, layout, a="may", b="june", c="test")
    assert sorted(names(tmp_path)) == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize("layout", [in_cvat, in_csv, in_voc_lists, in_voc_folders])
def test_without_a_test_split_the_set_is_whole(tmp_path, layout):
    write(tmp_path, layout, a="default", b="may")
    assert sorted(names(tmp_path, purpose="evaluate")) == ["a.jpg", "b.jpg"]


def test_trainval_is_not_listed_beside_its_halves(tmp_path):
    write(tmp_path, in_voc_lists, a="train", b="val", c="test")
    save_text(tmp_path / "ImageSets/Main/trainval.txt", "a\nb")
    assert list(read_splits(tmp_path, None, None)[1]) == ["train", "val", "test"]


def test_voc_roots_side_by_side_keep_their_lists(tmp_path):
    write(tmp_path / "VOC2007", in_voc_lists, a="train", b="test")
    write(tmp_path / "VOC2012", in_voc_lists, c="train")
    assert names(tmp_path) == ["a.jpg", "c.jpg"]
    assert names(tmp_path, purpose="evaluate") == ["b.jpg"]


def test_a_val_that_repeats_train_gives_way_to_test(tmp_path):
    write(tmp_path, in_yolo_lists, a="train", b="test")
    save_text(tmp_path / "data.yaml", "train: train.txt\nval: train.txt\ntest: test.txt")
    assert names(tmp_path, purpose="evaluate") == ["b.jpg"]
