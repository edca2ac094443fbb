"""One step of an unrolled iteration around the operator. inference/estimate.py makes its input."""

from collections.abc import Sequence

from typing_extensions import override

from .inputs import RESIDUAL
from .layers import Layers, Tensor
from .network import Network, Shape

# The second input feature is this times the least change that explains the data: a judgement.
CHANGE_GAIN = 4
# Small gains start an untrained step near the plain one. They are judgements, and part of the weights.
_BLOCK_GAIN = 0.5
_MEMORY_GAIN = 0.3
_HEAD_GAIN = 0.1
_LEAST_POWER = 1e-6  # of the memory, so that a blank one is not divided by zero


class Recurrent(Network):
    """A U-Net of residual blocks. It takes and returns a memory: its last features, at unit power."""

    name = "recurrent"
    network_inputs = (RESIDUAL,)

    @override
    def input_shapes(self) -> list[Shape]:
        return [*super().input_shapes(), (None, None, self.widths[0])]

    @override
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        features, memory = inputs
        widths = self.widths
        x = layers.stem("stem", features, widths[0], self.fold, relu=False)
        x = x + _MEMORY_GAIN * layers.convolve("memory", memory, widths[0], 1, relu=False)
        skips = []
        for level in range(len(widths) - 1):
            x = _residual_block(layers, f"encoder.{level}", x)
            skips.append(x)
            x = layers.convolve(f"encoder.{level}.down", x, widths[level + 1], 2, 2, relu=False)
        x = _residual_block(layers, "bridge", x)
        for level in reversed(range(len(widths) - 1)):
            x = layers.convolve(f"decoder.{level}.up", x, widths[level], 2, 2, up=True, relu=False)
            x = _residual_block(layers, f"decoder.{level}", x + skips[level])
        plain_step = features[..., :1] + (1 / CHANGE_GAIN) * features[..., 1:2]
        image = plain_step + _HEAD_GAIN * layers.head("head", x, self.fold)
        x = layers.precise(x)
        power = layers.xp.mean(x * x, axis=(1, 2, 3), keepdims=True)
        return [layers.bounded(image), x / layers.xp.sqrt(power + _LEAST_POWER)]


def _residual_block(layers: Layers, name: str, x: Tensor) -> Tensor:
    width = x.shape[-1]
    change = layers.convolve(f"{name}.first", x, width, 3)
    return x + _BLOCK_GAIN * layers.convolve(f"{name}.second", change, width, 3, relu=False)
