"""ONNX Runtime, within our limit on threads, and on a GPU where it has one."""

import os

import numpy as np
import onnxruntime

from detector.networks.lock import opening
from detector.runtime.threads import thread_count

_GPUS = ("CUDAExecutionProvider", "DmlExecutionProvider", "CoreMLExecutionProvider")

onnxruntime.disable_telemetry_events()  # for Windows, and for a program that loaded it before us


def gpu_providers() -> list[str]:
    return [name for name in _GPUS if name in onnxruntime.get_available_providers()]


class Sessions:
    """One for each process and number of threads, since a session's threads are fixed."""

    def __init__(self, graph: bytes) -> None:
        self._graph = graph
        self._sessions: dict[tuple[int, int], onnxruntime.InferenceSession] = {}

    def current(self) -> onnxruntime.InferenceSession:
        key = os.getpid(), (threads := thread_count())
        with opening:
            if key not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads, options.log_severity_level = threads, 4
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                providers = [*gpu_providers(), "CPUExecutionProvider"]
                self._sessions[key] = onnxruntime.InferenceSession(self._graph, options, providers)
            return self._sessions[key]

    def run(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        return self.current().run(None, inputs)
