"""One step of the iteration for any rig. inference/refinement.py makes its inputs."""

from collections.abc import Sequence

from typing_extensions import override

from .inputs import REFINEMENT
from .layers import Layers, Tensor
from .network import Network, Shape

CONDITIONS = 14  # numbers that describe the rig and the state of the iteration
CHANGE_GAIN = 4  # of the features that are changes of the image: a judgement
_MIXED = 4  # the first features: the image, and three changes of it
# Small gains start an untrained step near the plain one. They are judgements, and part of the weights.
_PLAIN_STEP = 0.5
_BLOCK_GAIN = 0.5
_GATE_GAIN = 0.1
_HEAD_GAIN = 0.05
_EMBEDDING = 32


class Refiner(Network):
    """A U-Net of residual blocks, whose features are scaled by the conditions (FiLM; Perez et al., 2018).

    At each pixel it gives how much of each change to add, and a change of its own. So what it does to a
    faint region is in proportion to what it does to a bright one.
    """

    name = "refiner"
    network_inputs = (REFINEMENT,)

    @override
    def input_shapes(self) -> list[Shape]:
        return [*super().input_shapes(), (1, 1, CONDITIONS)]

    @override
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        features, conditions = inputs
        widths = self.widths
        embedding = layers.convolve("embedding", conditions, _EMBEDDING, 1)

        def block(name: str, x: Tensor) -> Tensor:
            width = x.shape[-1]
            scales = 1 + layers.convolve(f"{name}.scales", embedding, width, 1, relu=False)
            hidden = layers.convolve(f"{name}.first", x, width, 3) * (_BLOCK_GAIN * scales)
            return x + layers.convolve(f"{name}.second", hidden, width, 3, relu=False)

        x = layers.stem("stem", features, widths[0], self.fold, relu=False)
        x = x + layers.convolve("offsets", embedding, widths[0], 1, relu=False) * _GATE_GAIN
        skips = []
        for level in range(len(widths) - 1):
            x = block(f"encoder.{level}", x)
            skips.append(x)
            x = layers.convolve(f"encoder.{level}.down", x, widths[level + 1], 2, 2, relu=False)
        x = block("bridge", x)
        for level in reversed(range(len(widths) - 1)):
            x = layers.convolve(f"decoder.{level}.up", x, widths[level], 2, 2, up=True, relu=False)
            x = block(f"decoder.{level}", x + skips[level])
        gates = layers.convolve("gates", x, _MIXED, self.fold, self.fold, up=self.fold > 1, relu=False)
        mixed = layers.xp.sum(layers.precise(gates) * features[..., :_MIXED], axis=-1, keepdims=True)
        plain_step = features[..., :1] + (_PLAIN_STEP / CHANGE_GAIN) * features[..., 1:2]
        image = plain_step + _GATE_GAIN * mixed + _HEAD_GAIN * layers.head("head", x, self.fold)
        return [layers.bounded(image)]
