"""Record what DINOv2's own implementation gives, for tests/networks/test_dinov2.py.

Run it in an environment of its own, with torch and transformers.
"""

import json
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel

if __name__ == "__main__":
    y, x, channel = np.mgrid[:70, :112, :3]
    image = (np.sin(x * (0.05 + channel / 40)) + np.cos(x * y / 300)).astype(np.float32)
    model = AutoModel.from_pretrained("facebook/dinov2-small")
    with torch.no_grad():
        layers = model(torch.tensor(image).permute(2, 0, 1)[None], output_hidden_states=True)
        normed = [model.layernorm(layers.hidden_states[n])[0, 1:] for n in (6, 9, 12)]
        cells = torch.cat([torch.nn.functional.normalize(each) for each in normed], dim=1)
    path = Path(__file__).parents[1] / "tests/networks/dinov2-small.json"
    path.write_text(json.dumps(cells[::7, ::12].double().round(decimals=6).tolist()) + "\n")
