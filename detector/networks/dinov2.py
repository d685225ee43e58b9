"""DINOv2 (Oquab and others, 2023), as an ONNX graph built from its published weights."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import huggingface_hub
import msgspec
import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError
from safetensors.numpy import load

from detector.errors import ModelError
from detector.networks.sessions import Sessions, gpu_providers

_FILES = ("config.json", "model.safetensors")
_DEPTHS = (0.5, 0.75, 1.0)  # the layers that are joined, as shares of the whole
_PATCHES = "embeddings.patch_embeddings.projection"
_UNUSED = ("classifier.", "embeddings.mask_token")  # tensors that take no part in the map


class _Config(msgspec.Struct):
    """The settings in `config.json` that shape the map, with the values that the graph allows."""

    num_hidden_layers: int
    num_attention_heads: Annotated[int, msgspec.Meta(ge=1)]
    layer_norm_eps: float = 1e-6
    model_type: Literal["dinov2"] = "dinov2"
    hidden_act: Literal["gelu"] = "gelu"


def find_files(name: str) -> list[Path]:
    """Find the two files in a folder or in Hugging Face's cache, or else download them."""
    if Path(name).is_dir():
        return [Path(name, file) for file in _FILES]
    try:
        cached = (huggingface_hub.try_to_load_from_cache(name, file) for file in _FILES)
        return [
            Path(path if isinstance(path, str) else huggingface_hub.hf_hub_download(name, file))
            for file, path in zip(_FILES, cached, strict=True)
        ]
    except Exception as error:  # of whichever HTTP library it uses
        raise ModelError(
            f"The backbone {name} is not a folder, and could not be downloaded "
            f"({type(error).__name__}). Check the name and the network, and run again. To work "
            f"offline, copy its {' and '.join(_FILES)} into a folder, and give that to --backbone "
            "or, for a trained model, in DETECTOR_BACKBONE."
        ) from error


class Dinov2:
    tile: tuple[int, int] | None = None

    def __init__(self, config_file: Path, weights_file: Path, int8: bool | None = None) -> None:
        """Products are in `int8` by default, unless there is a GPU."""
        try:
            settings, content = config_file.read_bytes(), weights_file.read_bytes()
            weights = {
                name.removeprefix("dinov2."): tensor.astype(np.float32, copy=False)
                for name, tensor in load(content).items()
            }
        except (OSError, KeyError, SafetensorError) as error:
            raise ModelError(
                f"{weights_file.parent} does not hold a whole DINOv2 ({error}). If a download was "
                "cut off, delete that folder and fetch it again. Other networks need an ONNX file."
            ) from error
        try:
            config = msgspec.json.decode(settings, type=_Config)
            self.stride: int = weights[f"{_PATCHES}.weight"].shape[-1]
            positions = weights.pop("embeddings.position_embeddings")[0]
            self._class_token = weights.pop("embeddings.cls_token")[0] + positions[:1]
            graph = _Builder(weights, config, not gpu_providers() if int8 is None else int8).build()
        except (KeyError, ValueError, msgspec.DecodeError) as error:
            cause = f"it has no tensor {error}" if isinstance(error, KeyError) else error
            raise ModelError(
                f"{weights_file.parent} is not a plain DINOv2 ({cause}). Give one without "
                "registers or SwiGLU, or export this network as an ONNX file."
            ) from error
        of_weights = hashlib.sha256(content).hexdigest()
        of_all = hashlib.sha256(of_weights.encode() + msgspec.json.encode(config)).hexdigest()
        self.checksums: tuple[str, ...] = (of_all, of_weights)
        side = round((len(positions) - 1) ** 0.5)
        self._positions = positions[1:].reshape(side, side, -1)
        self._sessions = Sessions(graph)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        rows, columns = (side // self.stride for side in image.shape[:2])
        patches = image.reshape(rows, self.stride, columns, self.stride, 3).transpose(0, 2, 4, 1, 3)
        positions = np.dstack([
            cv2.resize(part, (columns, rows), interpolation=cv2.INTER_CUBIC)
            for part in np.array_split(self._positions, self._positions.shape[2] // 64 or 1, axis=2)
        ])  # fmt: skip
        inputs = {"patches": patches, "positions": positions}
        inputs = {name: each.reshape(1, rows * columns, -1) for name, each in inputs.items()}
        [tokens] = self._sessions.run(inputs | {"class_token": self._class_token[None]})
        return tokens[0, 1:].reshape(rows, columns, -1)


class _Builder:
    """Each method adds nodes, and gives the name of their result."""

    def __init__(self, weights: dict[str, np.ndarray], config: _Config, int8: bool) -> None:
        self._weights, self._config, self._int8 = weights, config, int8
        self._unread = {name for name in weights if not name.startswith(_UNUSED)}
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def build(self) -> bytes:
        matrix, bias = self._read(f"{_PATCHES}.weight"), self._read(f"{_PATCHES}.bias")
        if len(matrix) % self._config.num_attention_heads:
            raise ValueError("num_attention_heads does not divide its width")
        x = self._node("MatMul", "patches", matrix.reshape(len(matrix), -1).T)
        x = self._node("Add", self._node("Add", x, bias), "positions")
        layers = [self._node("Concat", "class_token", x, axis=1)]
        for number in range(self._config.num_hidden_layers):
            layers.append(self._layer(layers[-1], f"encoder.layer.{number}"))
        kept = [layers[round(depth * (len(layers) - 1))] for depth in _DEPTHS]
        kept = [self._node("LpNormalization", self._norm(each, "layernorm")) for each in kept]
        out = self._node("Concat", *kept, axis=2)
        if self._unread:
            raise ValueError(f"it has a further tensor, {min(self._unread)}")
        *inputs, output = (
            helper.make_tensor_value_info(each, TensorProto.FLOAT, [1, None, None])
            for each in ("patches", "positions", "class_token", out)
        )
        graph = helper.make_graph(self._nodes, "dinov2", inputs, [output], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def _layer(self, x: str, name: str) -> str:
        normed, heads = self._norm(x, f"{name}.norm1"), self._config.num_attention_heads
        qkv = [
            self._linear(normed, f"{name}.attention.attention.{n}")
            for n in ("query", "key", "value")
        ]
        mixed = self._node("MultiHeadAttention", *qkv, num_heads=heads, domain="com.microsoft")
        gains = [self._read(f"{name}.layer_scale{n}.lambda1") for n in (1, 2)]
        x = self._node("Add", x, self._linear(mixed, f"{name}.attention.output.dense", gains[0]))
        hidden = self._linear(self._norm(x, f"{name}.norm2"), f"{name}.mlp.fc1")
        hidden = self._node("Gelu", hidden, domain="com.microsoft")
        return self._node("Add", x, self._linear(hidden, f"{name}.mlp.fc2", gains[1]))

    def _norm(self, x: str, name: str) -> str:
        gain, bias = (self._read(f"{name}.{part}") for part in ("weight", "bias"))
        return self._node("LayerNormalization", x, gain, bias, epsilon=self._config.layer_norm_eps)

    def _linear(self, x: str, name: str, gain: np.ndarray | float = 1.0) -> str:
        matrix = self._read(f"{name}.weight").T * gain
        bias = self._read(f"{name}.bias") * gain
        if not self._int8:
            return self._node("Add", self._node("MatMul", x, matrix), bias)
        # Seven bits, since with eight the products saturate on a processor without VNNI.
        units = np.abs(matrix).max(axis=0).clip(1e-12) / 63
        whole, zeros = np.rint(matrix / units).astype(np.int8), np.zeros(len(units), np.int8)
        return self._node(
            "DynamicQuantizeMatMul", x, whole, units, zeros, bias, domain="com.microsoft"
        )

    def _read(self, name: str) -> np.ndarray:
        self._unread.discard(name)
        return self._weights[name]

    def _node(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def _constant(self, values: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(values), name))
        return name
