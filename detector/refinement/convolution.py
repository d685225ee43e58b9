"""Convolutions with 16 output channels, and their gradients, on small padded grids.

An array here is float32 (samples, cells, channels). The cells are those of a grid with a border
of zeros, row by row, so a tap is one offset and needs no test for the edge. Each sample is
computed alone and in a fixed order, so its result does not depend on the others.
"""

from typing import NamedTuple

import numpy as np

from detector.runtime.compiled import compiled_sums
from detector.runtime.lanes import load, store, use_widest_vectors, where_positive

WIDTH = 16  # channels, as one vector
RUN = 6  # neighbouring cells that are computed at once, whose sums fit in AVX2's registers
_NO_BIAS = np.zeros(WIDTH, np.float32)


class Convolution(NamedTuple):
    """The shape of a layer. Its weights are (taps, input channels, WIDTH)."""

    offsets: np.ndarray  # of each tap, in cells
    runs: np.ndarray  # the first cell of each run of outputs
    input_runs: np.ndarray  # and of inputs
    is_rectified: bool = True

    def forward(self, inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
        out = np.zeros((*inputs.shape[:2], WIDTH), np.float32)
        gate = out if self.is_rectified else None
        _convolve(inputs, weights, bias, self.offsets, self.runs, gate, out)
        return out

    def input_gradient(
        self, gradient: np.ndarray, weights: np.ndarray, gate: np.ndarray | None
    ) -> np.ndarray:
        """Pass a gradient back to the inputs, and through the ReLU whose output is `gate`."""
        out, transposed = np.zeros(gradient.shape, np.float32), weights.swapaxes(1, 2).copy()
        _convolve(gradient, transposed, _NO_BIAS, -self.offsets, self.input_runs, gate, out)
        return out

    def add_weight_gradient(
        self, gradient: np.ndarray, inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray
    ) -> None:
        """Add to `weights` and `bias` their gradients, summed over the samples."""
        _correlate(inputs, gradient, self.offsets, self.runs, weights, bias)


@compiled_sums
def _convolve(
    inputs: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    offsets: np.ndarray,
    runs: np.ndarray,
    gate: np.ndarray | None,
    out: np.ndarray,
) -> None:
    use_widest_vectors()
    cells, depth = inputs.shape[1:]
    for sample in range(len(inputs)):
        own = inputs[sample]
        for start in runs:
            a = b = c = d = e = f = load(bias, 0, WIDTH)
            for tap in range(len(offsets)):
                near = own[start + offsets[tap] :]
                for channel in range(depth):
                    column = load(weights, (tap * depth + channel) * WIDTH, WIDTH)
                    a, b = a + column * near[0, channel], b + column * near[1, channel]
                    c, d = c + column * near[2, channel], d + column * near[3, channel]
                    e, f = e + column * near[4, channel], f + column * near[5, channel]
            at = (sample * cells + start) * WIDTH
            for sums in (a, b, c, d, e, f):
                store(out, at, sums)
                if gate is not None:
                    store(out, at, where_positive(sums, load(gate, at, WIDTH)))
                at += WIDTH


@compiled_sums
def _correlate(
    inputs: np.ndarray,
    gradient: np.ndarray,
    offsets: np.ndarray,
    runs: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
) -> None:
    use_widest_vectors()
    cells, depth = inputs.shape[1:]
    zero = load(bias, 0, WIDTH) * 0
    for sample in range(len(inputs)):
        own = inputs[sample]
        for tap in range(len(offsets)):
            for first in range(0, depth, 8):
                a = b = c = d = e = f = g = h = zero
                for start in runs:
                    near = own[start + offsets[tap] :, first:]
                    for k in range(RUN):
                        row, x = (
                            load(gradient, (sample * cells + start + k) * WIDTH, WIDTH),
                            near[k],
                        )
                        a, b, c, d = a + row * x[0], b + row * x[1], c + row * x[2], d + row * x[3]
                        e, f, g, h = e + row * x[4], f + row * x[5], g + row * x[6], h + row * x[7]
                at = (tap * depth + first) * WIDTH
                for sums in (a, b, c, d, e, f, g, h):
                    store(weights, at, sums + load(weights, at, WIDTH))
                    at += WIDTH
        total = load(bias, 0, WIDTH)
        for cell in range(sample * cells, (sample + 1) * cells):
            total = total + load(gradient, cell * WIDTH, WIDTH)
        store(bias, 0, total)
