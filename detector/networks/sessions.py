"""ONNX Runtime, within our limit on threads, and on a GPU if the user asks for one."""

import hashlib
import os
import threading

import numpy as np
import onnxruntime

from detector.errors import ModelError
from detector.networks.graph import check_graph, with_float_products
from detector.runtime.forks import hold_during_forks
from detector.runtime.threads import thread_count

_GPUS = ("CUDAExecutionProvider", "DmlExecutionProvider", "CoreMLExecutionProvider")
_KEPT_OPEN = 4  # graphs

onnxruntime.disable_telemetry_events()  # for Windows, and for a program that loaded it before us

_opening = threading.RLock()
hold_during_forks(_opening)
_open: dict[str, "Sessions"] = {}  # by checksum, the longest unused first


def gpu_providers() -> list[str]:
    """Return those that ONNX Runtime has, if DETECTOR_GPU is 1."""
    is_wanted = os.environ.get("DETECTOR_GPU") == "1"
    return [name for name in _GPUS if is_wanted and name in onnxruntime.get_available_providers()]


class Sessions:
    """One for each process and number of threads, since a session's threads are fixed."""

    def __init__(self, graph: bytes) -> None:
        self._graph = graph
        self._sessions: dict[tuple[int, int], onnxruntime.InferenceSession] = {}

    def current(self) -> onnxruntime.InferenceSession:
        key = os.getpid(), (threads := thread_count())
        with _opening:
            if key not in self._sessions:
                options, gpus = onnxruntime.SessionOptions(), gpu_providers()
                options.intra_op_num_threads, options.log_severity_level = threads, 4
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                graph = with_float_products(self._graph) if gpus else self._graph
                providers = [*gpus, "CPUExecutionProvider"]
                self._sessions[key] = onnxruntime.InferenceSession(graph, options, providers)
            return self._sessions[key]

    def run(self, image: np.ndarray) -> list[np.ndarray]:
        session = self.current()
        return session.run(None, {session.get_inputs()[0].name: image})


def open_graph(checksum: str, graph: np.ndarray) -> Sessions:
    """Return the sessions of a model's graph, which is checked when it is first met."""
    with _opening:
        if (sessions := _open.pop(checksum, None)) is None:
            try:
                if hashlib.sha256(content := graph.tobytes()).hexdigest() != checksum:
                    raise ValueError("its network does not match its checksum")
                check_graph(content)
            except ValueError as error:
                raise ModelError(f"The model is damaged or unsafe: {error}.") from error
            sessions = Sessions(content)
        _open[checksum] = sessions
        if len(_open) > _KEPT_OPEN:
            del _open[next(iter(_open))]
        return sessions
