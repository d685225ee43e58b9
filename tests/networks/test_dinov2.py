import hashlib
import json
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file

from detector.errors import ModelError
from detector.networks.backbone import DEFAULT, open_backbone
from detector.networks.dinov2 import Dinov2, find_files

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
    plain = open_backbone(write_dinov2(tmp_path / "plain")).run(PIXELS)
    assert plain.std() > 10
    assert np.array_equal(open_backbone(write_dinov2(tmp_path / "b", **variant)).run(PIXELS), plain)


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
        open_backbone(write_dinov2(tmp_path / "a", **variant))


def test_the_settings_count_in_the_checksum_but_older_models_still_match(tmp_path):
    plain = open_backbone(name := write_dinov2(tmp_path / "plain"))
    with pytest.raises(ModelError, match="other weights or settings"):
        open_backbone(write_dinov2(tmp_path / "other", num_attention_heads=8), plain.checksum)
    of_weights = hashlib.sha256(Path(name, "model.safetensors").read_bytes()).hexdigest()
    assert open_backbone(name, of_weights) is plain


@pytest.mark.parametrize(("int8", "error"), [(False, 0.002), (True, 0.25)])
def test_the_graph_gives_what_the_makers_implementation_does(dinov2_files, int8, error):
    y, x, channel = np.mgrid[:70, :112, :3]
    image = (np.sin(x * (0.05 + channel / 40)) + np.cos(x * y / 300)).astype(np.float32)
    ours = Dinov2(*dinov2_files, int8)(image).reshape(40, -1)[::7, ::12]
    theirs = np.array(json.loads(Path(__file__).with_name("dinov2-small.json").read_text()))
    assert np.linalg.norm(ours - theirs) < error * np.linalg.norm(theirs)


def test_a_folder_is_the_same_backbone_as_its_name(dinov2_files):
    assert open_backbone(str(dinov2_files[0].parent)).checksum == open_backbone(DEFAULT).checksum


def test_a_cut_off_download_names_the_remedy(tmp_path):
    (tmp_path / "config.json").write_text('{"patch_size": 14}')
    (tmp_path / "model.safetensors").write_bytes((2000).to_bytes(8, "little") + b'{"a": {')
    with pytest.raises(ModelError, match="cut off, delete that folder"):
        open_backbone(str(tmp_path))


def test_without_a_network_the_message_says_how_to_work_offline(monkeypatch):
    def unreachable(*_):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(ModelError, match=r"could not be downloaded.*To work offline"):
        find_files("nobody/nothing")
