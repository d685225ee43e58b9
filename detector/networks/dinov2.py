"""DINOv2 (Oquab and others, 2023), as an ONNX graph built from its published weights."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from detector.networks.graph import CONTRIB, GraphBuilder, Weights

_PATCHES = "embeddings.patch_embeddings.projection"
_UNUSED = ("classifier.", "embeddings.mask_token")  # tensors that take no part in the map


class Config(msgspec.Struct):
    """The settings in `config.json` that shape the map, with the values that the graph allows."""

    num_hidden_layers: int
    num_attention_heads: Annotated[int, msgspec.Meta(ge=1)]
    layer_norm_eps: float = 1e-6
    model_type: Literal["dinov2"] = "dinov2"
    hidden_act: Literal["gelu"] = "gelu"


class Dinov2:
    """Adds the network to a graph. A missing tensor raises KeyError, other faults ValueError."""

    def __init__(
        self, graph: GraphBuilder, weights: Weights, config: Config, int8: bool = True
    ) -> None:
        self._add, self._weights, self._config, self._int8 = graph.add, weights, config, int8
        self.patch_size: int = weights[f"{_PATCHES}.weight"].shape[-1]

    def add_map(self, image: str, depths: Sequence[float]) -> str:
        """Return the map that joins the layers at these shares of the network's depth."""
        add, count = self._add, self._config.num_hidden_layers
        kernel, bias = (self._weights[f"{_PATCHES}.{part}"] for part in ("weight", "bias"))
        if len(kernel) % self._config.num_attention_heads:
            raise ValueError("num_attention_heads does not divide its width")
        grid = add("Conv", image, kernel, bias, strides=[self.patch_size] * 2)
        shape, width = add("Shape", grid), len(kernel)
        positions = self._weights["embeddings.position_embeddings"]
        side = round((positions.shape[1] - 1) ** 0.5)
        square = positions[0, 1:].T.reshape(1, width, side, side)
        # Two products resize it a hundred times as fast as the operator does.
        down, across = (self._interpolation(side, shape, axis) for axis in (2, 3))
        across = add("Transpose", across)
        grid = add("Add", grid, add("MatMul", down, add("MatMul", square, across)))
        tokens = add("Transpose", add("Reshape", grid, [1, width, -1]), perm=[0, 2, 1])
        class_token = self._weights["embeddings.cls_token"] + positions[:, :1]
        layers = [add("Concat", class_token, tokens, axis=1)]
        for number in range(count):
            layers.append(self._layer(layers[-1], f"encoder.layer.{number}"))
        kept = [layers[round(depth * count)] for depth in depths]
        kept = [add("LpNormalization", self._norm(each, "layernorm")) for each in kept]
        if unread := [name for name in self._weights.unread if not name.startswith(_UNUSED)]:
            raise ValueError(f"it has a further tensor, {min(unread)}")
        tokens = add("Slice", add("Concat", *kept, axis=2), [1], [2**31], [1])
        shape = add("Mul", shape, [1, len(kept), 1, 1])
        return add("Reshape", add("Transpose", tokens, perm=[0, 2, 1]), shape)

    def _interpolation(self, side: int, shape: str, axis: int) -> str:
        """Return the matrix that resizes `side` values to the length of an axis, bicubically."""
        sizes = self._add("Concat", self._add("Gather", shape, [axis]), [side], axis=0)
        return self._add("Resize", np.eye(side, dtype=np.float32), "", "", sizes, mode="cubic")

    def _layer(self, x: str, name: str) -> str:
        add = self._add
        gains = [self._weights[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2)]
        normed, heads = self._norm(x, f"{name}.norm1"), self._config.num_attention_heads
        parts = (f"{name}.attention.attention.{part}" for part in ("query", "key", "value"))
        inputs = [self._linear(normed, part) for part in parts]
        mixed = add("MultiHeadAttention", *inputs, num_heads=heads, domain=CONTRIB)
        x = add("Add", x, self._linear(mixed, f"{name}.attention.output.dense", gains[0]))
        hidden = self._linear(self._norm(x, f"{name}.norm2"), f"{name}.mlp.fc1")
        hidden = add("Gelu", hidden, domain=CONTRIB)
        return add("Add", x, self._linear(hidden, f"{name}.mlp.fc2", gains[1]))

    def _norm(self, x: str, name: str) -> str:
        gain, bias = (self._weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return self._add("LayerNormalization", x, gain, bias, epsilon=self._config.layer_norm_eps)

    def _linear(self, x: str, name: str, gain: np.ndarray | float = 1.0) -> str:
        matrix = self._weights[f"{name}.weight"].T * gain
        bias = self._weights[f"{name}.bias"] * gain
        if not self._int8:
            return self._add("Add", self._add("MatMul", x, matrix), bias)
        # Seven bits, since with eight the products saturate on a processor without VNNI.
        units = np.abs(matrix).max(axis=0).clip(1e-12) / 63
        whole, zeros = np.rint(matrix / units).astype(np.int8), np.zeros(len(units), np.int8)
        return self._add("DynamicQuantizeMatMul", x, whole, units, zeros, bias, domain=CONTRIB)
