"""ONNX graphs: building one from weights, and checking one that came from a file."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

IMAGE = "image"  # the input of a graph that is built here: (1, 3, height, width) floats
CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators
_CONTRIB_OPERATORS = {
    *("Attention", "MultiHeadAttention", "Gelu", "BiasGelu", "FastGelu", "QuickGelu"),
    *("SkipLayerNormalization", "FusedConv", "FusedGemm", "FusedMatMul", "MatMulNBits"),
    *("DynamicQuantizeMatMul", "MatMulIntegerToFloat", "QAttention", "QGemm", "QLinearAdd"),
    *("QLinearMul", "QLinearSigmoid", "QLinearConcat", "QLinearGlobalAveragePool"),
    *("QuantizeLinear", "DequantizeLinear"),
}


class Weights(dict[str, np.ndarray]):
    """A network's tensors by name. It notes which have been read."""

    def __init__(self, tensors: dict[str, np.ndarray]) -> None:
        super().__init__(tensors)
        self.unread = set(tensors)

    def __getitem__(self, name: str) -> np.ndarray:
        self.unread.discard(name)
        return super().__getitem__(name).astype(np.float32, copy=False)


class GraphBuilder:
    """Collects the nodes of one graph. A value is known by its name."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray | list, **attributes: Any) -> str:
        """Add a node, and return the name of its result. Arrays and lists become constants."""
        names = [each if isinstance(each, str) else self._add_constant(each) for each in inputs]
        result = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def serialise(self, maps: Sequence[str]) -> bytes:
        """Return the graph from `IMAGE` to these maps of (1, channels, rows, columns)."""
        image, *outputs = (
            helper.make_tensor_value_info(each, TensorProto.FLOAT, [1, None, None, None])
            for each in (IMAGE, *maps)
        )
        graph = helper.make_graph(self._nodes, "backbone", [image], outputs, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def _add_constant(self, values: np.ndarray | list) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.array(values, order="C"), name))
        return name


def check_graph(content: bytes) -> None:
    """Raise `ValueError` unless the graph only computes: a model file may come from anyone."""
    try:
        model = onnx.load_from_string(content)
    except DecodeError as error:
        raise ValueError("its network is not an ONNX graph") from error
    functions = {(each.domain, each.name) for each in model.functions}
    for part in _walk(model):
        if isinstance(part, TensorProto) and part.data_location == TensorProto.EXTERNAL:
            raise ValueError("its network reads weights from another file")
        if isinstance(part, onnx.NodeProto) and (part.domain, part.op_type) not in functions:
            is_standard = part.domain in ("", "ai.onnx") and onnx.defs.has(part.op_type)
            is_contrib = part.domain == CONTRIB and part.op_type in _CONTRIB_OPERATORS
            if part.op_type == "Loop" or not (is_standard or is_contrib):  # a loop may never end
                raise ValueError(f"its network has the operator {part.op_type!r}")


def with_float_products(content: bytes) -> bytes:
    """Return the graph with its int8 matrix products as float ones, which a GPU can run."""
    model, nodes = onnx.load_from_string(content), []
    for node in model.graph.node:
        if node.op_type != "DynamicQuantizeMatMul" or len(node.input) < 5:
            nodes.append(node)
            continue
        (x, whole, units, zeros, bias), [result] = node.input, node.output
        matrix, product = f"{result}.matrix", f"{result}.product"
        nodes += [
            helper.make_node("DequantizeLinear", [whole, units, zeros], [matrix], axis=1),
            helper.make_node("MatMul", [x, matrix], [product]),
            helper.make_node("Add", [product, bias], [result]),
        ]
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    return model.SerializeToString()


def _walk(message: Any) -> Iterator[Any]:
    """Yield a protobuf message, and every message within it."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type:
            value = getattr(message, field.name)
            is_single = hasattr(value, "DESCRIPTOR")
            for each in [value] * message.HasField(field.name) if is_single else value:
                yield from _walk(each)
