import hashlib
import json
from pathlib import Path

import msgspec
import numpy as np
import pytest
from safetensors.numpy import save_file

from detector.errors import ModelError
from detector.networks import hub
from detector.networks.backbone import NamedBackbone
from detector.networks.building import build_backbone
from detector.networks.dinov2 import Config, Dinov2
from detector.networks.graph import IMAGE, GraphBuilder, with_float_products
from detector.networks.sessions import Sessions
from tests.networks.helpers import waves

PIXELS = np.random.default_rng(0).integers(0, 256, (42, 56, 3), np.uint8)


def write_dinov2(folder, dtype="float32", prefix="", extra=(), **config):
    """Two random layers, whose weights are exact in half precision."""
    shapes = {"embeddings.cls_token": (1, 1, 32), "embeddings.position_embeddings": (1, 10, 32)}
    modules = {"embeddings.patch_embeddings.projection": (32, 3, 14, 14), "layernorm": (32,)}
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        for name in ("attention.query", "attention.key", "attention.value", "output.dense"):
            modules[f"{layer}.attention.{name}"] = (32, 32)
        for n in (1, 2):
            modules |= {f"{layer}.mlp.fc{n}": (32, 32), f"{layer}.norm{n}": (32,)}
            shapes[f"{layer}.layer_scale{n}.lambda1"] = (32,)
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": (32,)}
    shapes = {prefix + name: shape for name, shape in shapes.items()} | dict.fromkeys(extra, (32,))
    random = np.random.default_rng(0)
    tensors = {k: (random.integers(-32, 32, v) / 64).astype(dtype) for k, v in shapes.items()}
    folder.mkdir()
    save_file(tensors, folder / "model.safetensors")
    config = {"num_hidden_layers": 2, "num_attention_heads": 2} | config
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


@pytest.mark.parametrize(
    "variant", [{"dtype": "float16"}, {"prefix": "dinov2.", "extra": ["classifier.bias"]}]
)
def test_half_precision_and_a_classifier_give_the_plain_map(tmp_path, variant):
    plain = build_backbone(write_dinov2(tmp_path / "plain")).run(PIXELS)
    assert plain[0].std() > 10
    assert np.array_equal(
        build_backbone(write_dinov2(tmp_path / "b", **variant)).run(PIXELS), plain
    )


@pytest.mark.parametrize(
    ("variant", "cause"),
    [
        ({"model_type": "dinov2_with_registers"}, "dinov2_with_registers"),
        ({"extra": ["embeddings.register_tokens"]}, "register_tokens"),
        ({"hidden_act": "relu"}, "hidden_act"),
        ({"num_hidden_layers": 1}, "further tensor, encoder.layer.1"),
        ({"num_hidden_layers": 3}, "no tensor 'encoder.layer.2"),
        ({"num_attention_heads": 5}, "num_attention_heads"),
    ],
)
def test_a_variant_that_would_run_wrongly_is_refused(tmp_path, variant, cause):
    with pytest.raises(ModelError, match=f"not a plain DINOv2.*{cause}.*ONNX"):
        build_backbone(write_dinov2(tmp_path / "a", **variant))


def test_a_model_of_format_2_knows_it_by_its_weights_and_its_settings(tmp_path):
    name = write_dinov2(tmp_path / "plain")
    of_weights = hashlib.sha256(Path(name, "model.safetensors").read_bytes()).hexdigest()
    settings = msgspec.json.encode(Config(2, 2))
    of_both = hashlib.sha256(of_weights.encode() + settings).hexdigest()
    for checksum in (of_weights, of_both):
        assert NamedBackbone(name, checksum).open().checksum == build_backbone(name).checksum
    with pytest.raises(ModelError, match="other weights or settings"):
        NamedBackbone(write_dinov2(tmp_path / "other", num_attention_heads=8), of_both).open()


def build(depths, int8):
    graph, weights = GraphBuilder(), hub.read_published(hub.DINOV2).weights
    network = Dinov2(graph, weights, Config(12, 6), int8)
    return graph.serialise([network.add_map(IMAGE, depths)])


@pytest.mark.parametrize(("form", "error"), [("float", 0.002), ("int8", 0.25), ("GPU", 0.25)])
def test_the_graph_gives_what_the_makers_implementation_does(published, form, error):
    graph = build((0.5, 0.75, 1), int8=form != "float")
    if form == "GPU":
        graph = with_float_products(graph)
        assert b"DynamicQuantizeMatMul" not in graph
    [[cells]] = Sessions(graph).run(waves(70, 112))
    theirs = np.array(json.loads(Path(__file__).with_name("dinov2-small.json").read_text()))
    assert np.linalg.norm(cells.reshape(-1, 40).T[::7, ::12] - theirs) < error * np.linalg.norm(
        theirs
    )
