"""A graph comes with a model file, and so from anyone."""

import numpy as np
import onnx
import pytest
from msgspec.structs import replace
from onnx import TensorProto, helper

from detector.errors import ModelError
from detector.networks import sessions
from detector.networks.backbone import Backbone

PIXELS = np.zeros((16, 16, 3), np.uint8)


def reads_a_file(model):
    [weights] = model.graph.initializer
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="other.bin")


def hides_a_file_in_a_branch(model):
    inner = onnx.ModelProto.FromString(model.SerializeToString())
    reads_a_file(inner)
    model.graph.node.append(helper.make_node("If", ["a"], ["b"], then_branch=inner.graph))


def adding(operator, domain=""):
    return lambda model: model.graph.node.append(helper.make_node(operator, [], [], domain=domain))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (reads_a_file, "another file"),
        (hides_a_file_in_a_branch, "another file"),
        (adding("Loop"), "operator 'Loop'"),
        (adding("Unheard"), "operator 'Unheard'"),
        (adding("EPContext", "com.microsoft"), "operator 'EPContext'"),
    ],
)
def test_a_graph_that_does_more_than_compute_is_refused(tiny_backbone, change, cause):
    change(model := onnx.load(tiny_backbone))
    with pytest.raises(ModelError, match=cause):
        Backbone.of("a", model.SerializeToString(), 8, 8, (64, 64)).run(PIXELS)


def test_a_damaged_graph_is_refused():
    backbone = Backbone.of("a", b"\x08", 8, 8, (64, 64))
    with pytest.raises(ModelError, match="not an ONNX graph"):
        backbone.run(PIXELS)
    with pytest.raises(ModelError, match="checksum"):
        replace(backbone, checksum="0" * 64).run(PIXELS)


def test_core_ml_is_used_only_when_a_gpu_is_asked_for(monkeypatch):
    offered = ["CoreMLExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(sessions.onnxruntime, "get_available_providers", lambda: offered)
    monkeypatch.delenv("DETECTOR_GPU", raising=False)
    assert not sessions.gpu_providers()
    monkeypatch.setenv("DETECTOR_GPU", "1")
    assert sessions.gpu_providers() == offered[:1]
