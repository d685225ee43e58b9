"""A network's published settings and weights, from a folder or from Hugging Face."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
from safetensors import SafetensorError
from safetensors.numpy import load

from detector.errors import DownloadError, ModelError
from detector.networks.graph import Weights

MOBILENET, DINOV2 = "timm/mobilenetv3_large_100.ra_in1k", "facebook/dinov2-small"
_FILES = ("config.json", "model.safetensors")
_PINS = {  # the revision, and the SHA-256 of its weights
    MOBILENET: (
        "96f46a1c52932f27492dff66c72378eb99b443a7",
        "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
    ),
    DINOV2: (
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
}


class Published(NamedTuple):
    config: bytes  # JSON
    weights: Weights
    checksum: str  # of the weights' file


def find_files(name: str) -> list[Path]:
    """Find the two files in a folder or in Hugging Face's cache, or else download them."""
    if Path(name).is_dir():
        return [Path(name, file) for file in _FILES]
    revision, _ = _PINS.get(name, (None, None))
    try:
        cached = (huggingface_hub.try_to_load_from_cache(name, f, None, revision) for f in _FILES)
        return [
            Path(path)
            if isinstance(path, str)
            else Path(huggingface_hub.hf_hub_download(name, file, revision=revision))
            for file, path in zip(_FILES, cached, strict=True)
        ]
    except Exception as error:  # of whichever HTTP library it uses
        raise DownloadError(
            f"The backbone {name} is not a folder, and could not be downloaded "
            f"({type(error).__name__}). Check the name and the network, and run again. To work "
            f"offline, copy its {' and '.join(_FILES)} into a folder, and give that to --backbone."
        ) from error


def read_published(name: str) -> Published:
    config_file, weights_file = find_files(name)
    try:
        config, content = config_file.read_bytes(), weights_file.read_bytes()
        checksum = hashlib.sha256(content).hexdigest()
        if name in _PINS and checksum != _PINS[name][1]:
            raise ValueError("its checksum is not the published one")
        tensors = {key.removeprefix("dinov2."): each for key, each in load(content).items()}
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise ModelError(
            f"{weights_file.parent} does not hold a whole network ({error}). If a download was "
            "cut off, delete that folder and fetch it again. Other networks need an ONNX file."
        ) from error
    return Published(config, Weights(tensors), checksum)
