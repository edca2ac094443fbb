"""Plain U-Nets: the comparison network of Davoudi et al., the radius paper's classifier, and their halves."""

from collections.abc import Sequence

from typing_extensions import override

from ...phantoms.random_objects import SIDE
from .layers import Layers, Tensor
from .network import Network, Shape


class UnetBase(Network):
    """A network with a U-Net's encoder or decoder. Levels are counted from 0, the finest."""

    def encode(
        self, layers: Layers, image: Tensor, name: str = "encoder", *, average: bool = False
    ) -> list[Tensor]:
        """Return each level's features. Pooling keeps the maximum, or the `average`."""
        x = layers.stem(f"{name}.0.first", image, self.widths[0], self.fold)
        levels = [layers.convolve(f"{name}.0.second", x, self.widths[0], 3)]
        for level, width in enumerate(self.widths[1:], 1):
            levels.append(layers.twice(f"{name}.{level}", layers.pool(levels[-1], average=average), width))
        return levels

    def decode(self, layers: Layers, x: Tensor, skips: Sequence[Tensor] = ()) -> Tensor:
        """Bring the deepest features up to the finest level, joining any `skips` on the way."""
        for level in reversed(range(len(self.widths) - 1)):
            x = self.enlarge(layers, f"decoder.{level}.up", x, self.widths[level])
            x = layers.twice(
                f"decoder.{level}", layers.join(x, skips[level]) if skips else x, self.widths[level]
            )
        return x

    def enlarge(self, layers: Layers, name: str, x: Tensor, width: int) -> Tensor:
        """Go up a level, by a transposed convolution."""
        return layers.convolve(name, x, width, 2, 2, up=True)

    def bounded_image(self, layers: Layers, x: Tensor, skips: Sequence[Tensor] = ()) -> Tensor:
        """Decode to an image between 0 and 1."""
        return layers.bounded(layers.head("head", self.decode(layers, x, skips), self.fold), 1)


class DavoudiUnet(UnetBase):
    """The layers of Davoudi et al. (Nat. Mach. Intell. 1, 453, 2019)."""

    name = "unet"

    @override
    def enlarge(self, layers: Layers, name: str, x: Tensor, width: int) -> Tensor:
        repeated = layers.xp.repeat(layers.xp.repeat(x, 2, axis=1), 2, axis=2)
        return layers.convolve(name, repeated, width, 3)

    @override
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        *skips, x = self.encode(layers, inputs[0], average=True)
        return [layers.head("head", self.decode(layers, x, skips), self.fold)]


class UnetClassifier(UnetBase):
    """UNet_C, of section 3.3.2 of the radius paper."""

    name = "unetc"
    classifies = True
    grid_multiple = SIDE // 2  # the largest stride that one of its specialists can have

    @override
    def input_shapes(self) -> list[Shape]:
        return [(SIDE, SIDE, self.channels)]

    @override
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        *skips, x = self.encode(layers, inputs[0])
        return [layers.classify("head", self.decode(layers, x, skips), self.classes)]
