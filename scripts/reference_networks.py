"""Record what the makers' own implementations give, for the tests under tests/networks.

Run it in an environment of its own, with torch, timm and transformers.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch

FOLDER = Path(__file__).parents[1] / "tests/networks"


def waves(height: int, width: int) -> torch.Tensor:
    channel, y, x = np.mgrid[:3, :height, :width]
    return torch.tensor(np.sin(x * (0.05 + channel / 40)) + np.cos(x * y / 300)).float()[None]


def dinov2() -> list:
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small")
    layers = model(waves(70, 112), output_hidden_states=True)
    normed = [model.layernorm(layers.hidden_states[n])[0, 1:] for n in (6, 9, 12)]
    cells = torch.cat([torch.nn.functional.normalize(each) for each in normed], dim=1)
    return cells[::7, ::12].double().round(decimals=6).tolist()


def mobilenet() -> list:
    import timm

    model = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True).eval()
    x, ends = model.bn1(model.conv_stem(waves(64, 96))), []
    for stage in model.blocks:
        ends.append(x := stage(x))
    return [each.flatten()[::37].double().round(decimals=4).tolist() for each in ends[2:]]


if __name__ == "__main__":
    with torch.no_grad():
        for name, record in (("dinov2-small", dinov2), ("mobilenetv3", mobilenet)):
            if name in sys.argv[1:] or not sys.argv[1:]:
                (FOLDER / f"{name}.json").write_text(json.dumps(record()) + "\n")
