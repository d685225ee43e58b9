import numpy as np

from detector.demo import run_demo
from detector.geometry.overlap import iou

FACE = np.array([[178.0, 74, 272, 172]])  # brow to chin, in `astronaut`


def test_the_demo_finds_the_face_and_leaves_its_files(tmp_path):
    demo = run_demo(tmp_path)
    assert demo.evaluation.auc > 0.98
    assert demo.evaluation.detection_rate > 0.8
    assert demo.evaluation.negative_windows > 10_000  # enough for every rate that is printed
    assert iou(demo.found.boxes[:1], FACE) > 0.5
    assert all(path.exists() for path in demo.files.values())
