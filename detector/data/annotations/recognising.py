"""Which reader a path calls for."""

import re
from pathlib import Path

import msgspec

from detector.data.annotations import (
    coco,
    cvat,
    dlib,
    dota,
    label_studio,
    labelme,
    table,
    voc,
    yolo,
)
from detector.data.annotations.entries import Listing
from detector.data.annotations.locating import child_named, parent_of
from detector.data.annotations.parsing import read_json, read_xml
from detector.data.annotations.splits import USUAL_NAMES, Split
from detector.data.annotations.yolo_labels import YAML_NAMES
from detector.data.folders import files_under
from detector.data.wording import first_few
from detector.errors import AnnotationError

_FORMATS = "Pascal VOC, COCO, YOLO, DOTA, CVAT, Label Studio, dlib, LabelMe or CSV"
_TABLES = (".csv", ".tsv")
_SUFFIXES = (".xml", ".json", ".txt", *_TABLES)
_TELLING_FILES = 200  # of a folder, that are tried as DOTA's


class _Keys(msgspec.Struct):
    """The keys that tell the JSON formats apart, with their values left unparsed."""

    shapes: msgspec.Raw = msgspec.Raw()
    images: msgspec.Raw = msgspec.Raw()
    data: msgspec.Raw = msgspec.Raw()


def read_listing(path: Path, split: Split, images: Path | None) -> Listing:
    if path.is_dir():
        return _read_folder(path, split, images)
    if path.suffix.lower() in (".yaml", ".yml"):
        if yolo.lists_splits(path):
            return yolo.read_dataset(path, split, images)
        if path.name.lower() not in YAML_NAMES:
            raise AnnotationError(f"{path} lists no splits. Add `train:` and its folder of images.")
        return _read_folder(path.parent, split, images)
    split.refuse_if_named(path)
    return _read_file(path)


def _read_file(path: Path) -> Listing:
    suffix = path.suffix.lower()
    if suffix in _TABLES:
        return table.read_file(path)
    if suffix == ".json":
        if (kind := _kind(path)) == "labelme":
            return labelme.read_files([path], path.parent)
        return (label_studio if kind == "label_studio" else coco).read_file(path)
    if suffix == ".xml":
        root = read_xml(path)
        if root.tag in ("dataset", "annotations"):
            return (dlib if root.tag == "dataset" else cvat).read_tree(root, path)
        if root.tag == "annotation":
            return voc.read_files([path], path.parent)
        raise AnnotationError(
            f"{path} is neither Pascal VOC, CVAT nor dlib XML: its root is <{root.tag}>."
        )
    if suffix == ".txt":
        for folder in (path.parent, parent_of(path.parent)):
            if folder.resolve().name.lower() == "imagesets":
                root_folder = parent_of(folder)
                return voc.read_split(path, child_named(root_folder, "annotations") or root_folder)
        return dota.read_files([path]) if dota.is_label_file(path) else yolo.read_list(path)
    raise AnnotationError(f"{path} is not a known kind of annotation file. Give {_FORMATS}.")


def _read_folder(folder: Path, split: Split, images: Path | None) -> Listing:
    if (settings := child_named(folder, *YAML_NAMES)) and yolo.lists_splits(settings):
        return yolo.read_dataset(settings, split, images)
    if split.name and (lists := child_named(folder, "imagesets")):
        offered = {
            file.stem: file for file in files_under(child_named(lists, "main") or lists, {".txt"})
        }
        return _read_file(offered[split.choose(offered, folder)])
    if part := _split_folder(folder, split, images):
        return _read_folder(part, Split(None, split.purpose), images)

    files = files_under(folder, _SUFFIXES)
    xml, json = ([f for f in files if f.suffix.lower() == end] for end in (".xml", ".json"))
    for kind, candidates, reader in (("voc", xml, voc), ("labelme", json, labelme)):
        if any(_kind(file) == kind for file in candidates):
            split.refuse_if_named(folder)
            inner = child_named(folder, "annotations")
            root = inner if inner and all(inner in f.parents for f in candidates) else folder
            return reader.read_files(candidates, root)
    # Of the files that each hold a whole set, a table is the likeliest to be something else.
    whole_sets = [file for file in xml + json if _kind(file)]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    if not whole_sets and any(map(dota.is_label_file, texts[:_TELLING_FILES])):
        split.refuse_if_named(folder)
        return dota.read_files(texts)
    has_yolo = yolo.has_labels(folder)
    if not whole_sets and not has_yolo:
        whole_sets = [file for file in files if file.suffix.lower() in _TABLES]
    if whole_sets:
        return _read_file(_choose_file(whole_sets, split, folder))
    if has_yolo:
        split.refuse_if_named(folder)
        return yolo.read_folder(folder, images)
    raise AnnotationError(f"There are no annotations in {folder}. Give {_FORMATS}.")


def _split_folder(folder: Path, split: Split, images: Path | None) -> Path | None:
    """The subfolder of a set laid out as train/ and val/, or labels/train/ and labels/val/."""
    parent = child_named(folder, "labels") or folder
    offered = {child.name: child for child in sorted(parent.glob("*")) if child.is_dir()}
    is_laid_out = sum(name.lower() in USUAL_NAMES for name in offered) > 1 and not images
    if split.name not in offered and not is_laid_out:
        return None
    part = offered[split.choose(offered, folder)]
    return part if files_under(part, _SUFFIXES) else None


def _choose_file(files: list[Path], split: Split, folder: Path) -> Path:
    """The only file, or the only one with the split in its path: instances_train2017.json."""
    if len(files) == 1 and split.name is None:
        return files[0]
    offered: dict[str, list[Path]] = {}
    for file in files:
        for word in set(re.findall("[a-z]+", str(file.relative_to(folder)).lower())):
            if word in (*USUAL_NAMES, split.name):
                offered.setdefault(word, []).append(file)
    chosen = offered[split.choose(offered, folder)] if offered else files
    if len(chosen) > 1:
        raise AnnotationError(f"{folder} holds several sets. Give one: {first_few(chosen)}.")
    if not offered:
        split.refuse_if_named(folder)
    return chosen[0]


def _kind(file: Path) -> str | None:
    if file.suffix.lower() == ".xml":
        return {"annotation": "voc", "dataset": "dlib", "annotations": "cvat"}.get(
            read_xml(file).tag
        )
    keys = read_json(file, _Keys | list[msgspec.Raw], "annotations")
    if not isinstance(keys, _Keys):
        is_task = (
            keys
            and bytes(keys[0]).startswith(b"{")
            and msgspec.json.decode(keys[0], type=_Keys).data
        )
        return "label_studio" if is_task else None
    return "labelme" if keys.shapes else "coco" if keys.images else None
