"""The user's own network: an ONNX file that takes one image, and gives a feature map."""

import hashlib
from pathlib import Path

import numpy as np
import onnx

from detector.errors import ModelError
from detector.networks.sessions import Sessions

_TRIAL_SIDE = 448  # pixels, which the usual strides divide


class OnnxFile:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise ModelError(
                f"There is no backbone {path}. If it has moved, set DETECTOR_BACKBONE."
            )
        try:
            graph = _read_graph(path)
            self._sessions = Sessions(graph)
            [self._input] = self._sessions.current().get_inputs()
            _, _, *sides = self._input.shape
            height, width = (side if isinstance(side, int) else _TRIAL_SIDE for side in sides)
            rows, columns, _ = self(np.zeros((height, width, 3), np.float32)).shape
            self.stride = height // rows
            if (rows * self.stride, columns * self.stride) != (height, width) or rows < 2:
                raise ValueError(f"{width}×{height} pixels give {columns}×{rows} cells")
        except Exception as error:  # ONNX Runtime's own types derive from nothing narrower
            raise ModelError(
                f"{path} cannot be a backbone ({error}). Give a whole ONNX file that takes floats "
                "of (1, 3, height, width), and first gives a map of (1, channels, rows, columns) "
                "at a whole stride."
            ) from error
        self.checksums: tuple[str, ...] = (hashlib.sha256(graph).hexdigest(),)
        self.tile = (rows, columns) if any(isinstance(side, int) for side in sides) else None

    def __call__(self, image: np.ndarray) -> np.ndarray:
        [cells] = self._sessions.run({self._input.name: image.transpose(2, 0, 1)[None]})[0]
        return cells.transpose(1, 2, 0)


def _read_graph(path: Path) -> bytes:
    """The file's bytes, with any weights that it keeps in other files (external data) put in."""
    content = path.read_bytes()
    whole = onnx.load(path, "protobuf")
    return content if whole == onnx.load_from_string(content) else whole.SerializeToString()
