import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def write_network(path, seed=0, size=("height", "width"), **saving):
    """Random filters over cells of 8 pixels, each of which sees its own pixels alone."""
    weights = np.random.default_rng(seed).normal(size=(48, 3, 2, 2)).astype(np.float32)
    nodes = [
        helper.make_node("AveragePool", ["image"], ["small"], kernel_shape=[4, 4], strides=[4, 4]),
        helper.make_node("Conv", ["small", "weights"], ["sums"], strides=[2, 2]),
        helper.make_node("Tanh", ["sums"], ["map"]),
    ]
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, *size])
    cells = helper.make_tensor_value_info("map", TensorProto.FLOAT, None)
    graph = helper.make_graph(
        nodes, "tiny", [image], [cells], [numpy_helper.from_array(weights, "weights")]
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8),
        path,
        **saving,
    )
    return str(path)


def waves(height, width):
    """The image on which `scripts/reference_networks.py` runs the makers' implementations."""
    channel, y, x = np.mgrid[:3, :height, :width]
    return (np.sin(x * (0.05 + channel / 40)) + np.cos(x * y / 300)).astype(np.float32)[None]
