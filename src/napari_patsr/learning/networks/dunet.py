"""The dense U-Net of the scanning-radius paper, section 3.3.1."""

from collections.abc import Sequence
from itertools import pairwise

from typing_extensions import override

from .layers import Layers, Tensor
from .network import Network

_DENSE_LAYERS = 4  # in a block


class DUNet(Network):
    """A U-Net of dense blocks, whose output is added to its input."""

    name = "dunet"

    @override
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        (image,) = inputs
        levels = list(enumerate(pairwise(self.widths)))
        x = layers.stem("stem", image, self.widths[0], self.fold, batch_norm=True)
        skips = []
        for level, (width, deeper) in levels:
            x = self._dense_block(layers, f"encoder.{level}", x, width)
            skips.append(x)
            x = layers.convolve(f"encoder.{level}.mix", x, deeper, 1, batch_norm=True)
            x = layers.convolve(f"encoder.{level}.down", x, deeper, 3, 2, batch_norm=True)
        x = self._dense_block(layers, "bridge", x, self.widths[-1])
        for level, (width, deeper) in reversed(levels):
            x = layers.convolve(f"decoder.{level}.mix", x, deeper, 1, batch_norm=True)
            x = layers.convolve(f"decoder.{level}.up", x, 2 * width, 3, 2, up=True, batch_norm=True)
            x = layers.convolve(
                f"decoder.{level}.merge", layers.join(x, skips[level]), width, 1, batch_norm=True
            )
            x = self._dense_block(layers, f"decoder.{level}", x, width)
        return [layers.bounded(layers.head("head", x, self.fold) + image[..., :1])]

    def _dense_block(self, layers: Layers, name: str, x: Tensor, width: int) -> Tensor:
        """Double `width` features, in layers that each see all before them."""
        for i in range(_DENSE_LAYERS):
            added = layers.convolve(f"{name}.dense.{i}.first", x, width, 1, batch_norm=True)
            added = layers.convolve(
                f"{name}.dense.{i}.second", added, width // _DENSE_LAYERS, 3, batch_norm=True
            )
            x = layers.join(x, added)
        return layers.dropout(f"{name}.dropout", x, self.dropout)
