"""From a backbone's name to its graph: `fast`, `accurate`, published weights or an ONNX file."""

import hashlib
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import onnx

from detector.errors import ModelError
from detector.networks import ACCURATE, FAST, dinov2, hub, mobilenet
from detector.networks.backbone import Backbone
from detector.networks.graph import IMAGE, GraphBuilder, check_graph
from detector.networks.sessions import Sessions

_CNN_STRIDE, _CNN_MULTIPLE = 8, 32  # pixels to a cell of MobileNet's finest and coarsest maps
# The most pixels along a tile. Attention takes time in the square of a tile's area.
_CNN_TILE, _ACCURATE_TILE, _PLAIN_TILE = 1280, 960, 672
_PLAIN_DEPTHS = (0.5, 0.75, 1.0)  # the layers of DINOv2 that are joined, as shares of the whole
_ACCURATE_STRIDE = 20  # pixels of the image to a patch of DINOv2
_TRIAL_SIDE = 448  # pixels, which the usual strides divide


class _Architecture(msgspec.Struct):
    architecture: str | None = None  # only timm's `config.json` has it


def build_backbone(name: str) -> Backbone:
    """Return the backbone that `--backbone` names. It is built again only if its files change."""
    if name.lower() in (FAST, ACCURATE):
        return _build_own(name.lower())
    path = Path(name)
    return _build_named(str(path.resolve()) if path.exists() else name, _last_change(path))[0]


@cache
def find_backbone(name: str, checksum: str, moved_to: str | None) -> Backbone:
    """Return the backbone of a model of format 2, which holds only its name and checksum."""
    name = moved_to or name
    try:
        backbone, checksums = _build_named(name, _last_change(Path(name)))
    except ModelError as error:
        raise ModelError(f"{error} For this model, give its place in DETECTOR_BACKBONE.") from error
    if checksum not in checksums:
        raise ModelError(
            f"The backbone {name} has other weights or settings than the model was trained "
            "with. Set DETECTOR_BACKBONE to the file or folder of those, or train again."
        )
    return backbone


def _last_change(path: Path) -> int:
    """Return when the file, or a file in the folder, was last written."""
    files = (path, *path.glob("*"))
    return max((file.stat().st_mtime_ns for file in files if file.is_file()), default=0)


@cache
def _build_own(name: str) -> Backbone:
    graph, tile = GraphBuilder(), _CNN_TILE
    maps = mobilenet.MobileNet(graph, hub.read_published(hub.MOBILENET).weights).add_maps(IMAGE)
    if name == ACCURATE:
        maps, tile = [*maps, _add_coarse_dinov2(graph, like=maps[1])], _ACCURATE_TILE
    return Backbone.of(name, graph.serialise(maps), _CNN_STRIDE, _CNN_MULTIPLE, (tile, tile))


def _add_coarse_dinov2(graph: GraphBuilder, like: str) -> str:
    """Add DINOv2 on a smaller image, and return its map at the size of another.

    The CNN's finer maps place the edges. Only the last layer is kept: most of what varies in the
    others is a patch's position, and with them the result is worse than the CNN's alone.
    """
    (config, weights, _), add = hub.read_published(hub.DINOV2), graph.add
    network = dinov2.Dinov2(graph, weights, msgspec.json.decode(config, type=dinov2.Config))
    patches = add("Div", add("Shape", IMAGE), [1, 1, *[_ACCURATE_STRIDE] * 2])
    size = add("Mul", patches, [1, 1, *[network.patch_size] * 2])
    cells = network.add_map(add("Resize", IMAGE, "", "", size, mode="linear"), depths=[1])
    size = add("Concat", add("Shape", cells, end=2), add("Shape", like, start=2), axis=0)
    return add("Resize", cells, "", "", size, mode="linear")


@cache
def _build_named(name: str, last_change: int) -> tuple[Backbone, tuple[str, ...]]:
    """Also return the checksums by which a model of format 2 may know it."""
    if name.lower().endswith(".onnx"):
        return _read_onnx(Path(name))
    (settings, weights, checksum), graph = hub.read_published(name), GraphBuilder()
    try:
        if msgspec.json.decode(settings, type=_Architecture).architecture == mobilenet.ARCHITECTURE:
            content = graph.serialise(mobilenet.MobileNet(graph, weights).add_maps(IMAGE))
            return Backbone.of(name, content, _CNN_STRIDE, _CNN_MULTIPLE, (_CNN_TILE,) * 2), ()
        config = msgspec.json.decode(settings, type=dinov2.Config)
        network = dinov2.Dinov2(graph, weights, config)
        content = graph.serialise([network.add_map(IMAGE, _PLAIN_DEPTHS)])
    except (KeyError, ValueError, msgspec.DecodeError) as error:
        cause = f"it has no tensor {error}" if isinstance(error, KeyError) else error
        raise ModelError(
            f"{name} is not a plain DINOv2 or timm's {mobilenet.ARCHITECTURE} ({cause}). Give a "
            "DINOv2 without registers or SwiGLU, or export this network as an ONNX file."
        ) from error
    stride = network.patch_size
    backbone = Backbone.of(name, content, stride, stride, (_PLAIN_TILE // stride * stride,) * 2)
    with_settings = hashlib.sha256(checksum.encode() + msgspec.json.encode(config)).hexdigest()
    return backbone, (checksum, with_settings)


def _read_onnx(path: Path) -> tuple[Backbone, tuple[str, ...]]:
    """Read the user's own network, with any weights that it keeps in other files."""
    if not path.is_file():
        raise ModelError(f"There is no backbone {path}.")
    try:
        model = onnx.load(path, "protobuf")
        checksums = (
            hashlib.sha256(each) for each in (path.read_bytes(), model.SerializeToString())
        )
        known_by = tuple(each.hexdigest() for each in checksums)
        del model.graph.output[1:]
        check_graph(content := model.SerializeToString())
        sessions = Sessions(content)
        _, _, *sides = sessions.current().get_inputs()[0].shape
        height, width = (side if isinstance(side, int) else _TRIAL_SIDE for side in sides)
        [cells] = sessions.run(np.zeros((1, 3, height, width), np.float32))
        _, _, rows, columns = cells.shape
        stride = height // rows
        if (rows * stride, columns * stride) != (height, width) or rows < 2:
            raise ValueError(f"{width}×{height} pixels give {columns}×{rows} cells")
    except Exception as error:  # ONNX Runtime's own types derive from nothing narrower
        raise ModelError(
            f"{path} cannot be a backbone ({error}). Give a whole ONNX file that takes floats "
            "of (1, 3, height, width), and first gives a map of (1, channels, rows, columns) "
            "at a whole stride."
        ) from error
    is_fixed = any(isinstance(side, int) for side in sides)
    tile = (height, width) if is_fixed else (_PLAIN_TILE // stride * stride,) * 2
    return Backbone.of(path.name, content, stride, stride, tile, is_fixed), known_by
