import json
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

from detector.errors import ModelError
from detector.networks.backbone import DEFAULT, open_backbone
from detector.networks.dinov2 import Dinov2, find_files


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
