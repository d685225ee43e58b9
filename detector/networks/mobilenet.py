"""MobileNetV3-Large (Howard and others, 2019), as an ONNX graph built from timm's weights."""

import numpy as np

from detector.networks.graph import GraphBuilder, Weights

ARCHITECTURE = "mobilenetv3_large_100"  # as timm's `config.json` names it
_STAGES = ((1, 1), (2, 2), (3, 2), (4, 2), (2, 1), (3, 2))  # blocks, and the first one's stride
_RELU_STAGES = 3  # the later ones use hard swish
_EPSILON = 1e-5  # of batch normalisation


class MobileNet:
    """Adds the network to a graph. A missing tensor raises `KeyError`."""

    def __init__(self, graph: GraphBuilder, weights: Weights) -> None:
        self._add, self._weights = graph.add, weights

    def add_maps(self, image: str) -> list[str]:
        """Return the ends of the last five stages, at strides 8, 16, 16, 32 and 32."""
        x, ends = self._add("HardSwish", self._convolve(image, "conv_stem", "bn1", 2)), []
        for stage, (blocks, stride) in enumerate(_STAGES):
            activation = "Relu" if stage < _RELU_STAGES else "HardSwish"
            for block in range(blocks):
                y = self._block(x, f"blocks.{stage}.{block}", activation, 1 if block else stride)
                x = self._add("Add", y, x) if block or not stage else y
            ends.append(x)
        last = self._convolve(x, "blocks.6.0.conv", "blocks.6.0.bn1")
        return [*ends[2:], self._add("HardSwish", last)]

    def _block(self, x: str, name: str, activation: str, stride: int) -> str:
        """Add an inverted residual block's branch. The first block does not expand its input."""
        norms, last = (f"{name}.bn{number}" for number in (1, 2, 3)), f"{name}.conv_pw"
        if f"{name}.conv_pwl.weight" in self._weights:
            x, last = self._add(activation, self._convolve(x, last, next(norms))), f"{last}l"
        x = self._add(activation, self._convolve(x, f"{name}.conv_dw", next(norms), stride))
        if f"{name}.se.conv_reduce.weight" in self._weights:
            x = self._squeeze_and_excite(x, f"{name}.se")
        return self._convolve(x, last, next(norms))

    def _squeeze_and_excite(self, x: str, name: str) -> str:
        add = self._add
        reduce, expand = (
            [self._weights[f"{name}.{layer}.{part}"] for part in ("weight", "bias")]
            for layer in ("conv_reduce", "conv_expand")
        )
        hidden = add("Relu", add("Conv", add("GlobalAveragePool", x), *reduce))
        return add("Mul", x, add("HardSigmoid", add("Conv", hidden, *expand), alpha=1 / 6))

    def _convolve(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        """Add a convolution, with the batch normalisation after it folded into its weights."""
        kernel = self._weights[f"{name}.weight"]
        gain, bias, mean, variance = (
            self._weights[f"{norm}.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + _EPSILON)
        return self._add(
            "Conv",
            x,
            kernel * gain[:, None, None, None],
            bias - gain * mean,
            strides=[stride] * 2,
            pads=[kernel.shape[-1] // 2] * 4,
            group=len(kernel) if kernel.shape[1] == 1 else 1,
        )
