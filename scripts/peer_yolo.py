"""Write YOLO11n's network as an ONNX file, and print the CPU seconds of its training passes.

The weights are random, which is enough for timing. Ultralytics brings the GUI build of OpenCV, so
run this in an environment of its own, with ultralytics and onnx. `benchmark_deep.py` calls it.
"""

import os
import sys
import time

os.environ["YOLO_OFFLINE"] = "true"

import torch
from ultralytics.nn.tasks import DetectionModel

BATCH = 4


def seconds_an_image(model: torch.nn.Module) -> float:
    """Return the best of three forward and backward passes at 640×640, Ultralytics' default."""
    images, times = torch.rand(BATCH, 3, 640, 640), []
    for _ in range(3):
        started = time.process_time()
        outputs = model.train()(images)
        maps = [outputs["boxes"], outputs["scores"]] if isinstance(outputs, dict) else outputs
        sum(each.mean() for each in maps).backward()
        times.append(time.process_time() - started)
    return min(times) / BATCH


if __name__ == "__main__":
    torch.set_num_threads(1)
    network = DetectionModel("yolo11n.yaml", verbose=False)
    seconds = seconds_an_image(network)
    network = network.eval().fuse(verbose=False)
    network.model[-1].export, network.model[-1].format = True, "onnx"
    torch.onnx.export(network, (torch.rand(1, 3, 480, 640),), sys.argv[1], dynamo=False)
    print(seconds)
