import json
from pathlib import Path

import numpy as np
import pytest

from detector.networks import hub
from detector.networks.building import build_backbone
from detector.networks.sessions import Sessions
from tests.networks.helpers import waves


def test_the_graph_gives_what_timm_does(published):
    maps = Sessions(build_backbone("fast").graph.tobytes()).run(waves(64, 96))
    recorded = json.loads(Path(__file__).with_name("mobilenetv3.json").read_text())
    for ours, theirs in zip(maps, recorded, strict=True):
        assert ours.ravel()[::37] == pytest.approx(theirs, abs=0.005)


def test_a_folder_of_its_files_is_the_same_backbone(published):
    folder = published[hub.MOBILENET][0].parent
    assert build_backbone(str(folder)).checksum == build_backbone("FAST").checksum


def test_the_accurate_backbone_adds_a_map_to_the_fast_one(published):
    pixels = np.random.default_rng(0).integers(0, 256, (96, 160, 3), np.uint8)
    fast, (*same, more) = (build_backbone(name).run(pixels) for name in ("fast", "accurate"))
    assert [each.shape[:2] for each in fast] == [(12, 20), (6, 10), (6, 10), (3, 5), (3, 5)]
    assert all(map(np.array_equal, fast, same))
    assert more.shape == (6, 10, 384)
