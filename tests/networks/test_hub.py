import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file

from detector.errors import DownloadError, ModelError
from detector.networks import hub


def test_a_cut_off_download_names_the_remedy(tmp_path):
    (tmp_path / "config.json").write_text('{"patch_size": 14}')
    (tmp_path / "model.safetensors").write_bytes((2000).to_bytes(8, "little") + b'{"a": {')
    with pytest.raises(ModelError, match="cut off, delete that folder"):
        hub.read_published(str(tmp_path))


def test_without_a_network_the_message_says_how_to_work_offline(monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(DownloadError, match=r"could not be downloaded.*To work offline"):
        hub.find_files("nobody/nothing")


def test_a_pinned_network_is_fetched_by_revision_and_held_to_its_checksum(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text("{}")
    save_file({"other": np.zeros(3)}, tmp_path / "model.safetensors")
    revisions = []

    def download(name, file, revision):
        revisions.append(revision)
        return tmp_path / file

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(ModelError, match="not the published one"):
        hub.read_published(hub.MOBILENET)
    assert [len(each) for each in revisions] == [40, 40]
