"""The limited-view paper's comparison networks. They take the k-space spectrum's inverse FFT: its image."""

from collections.abc import Sequence

from typing_extensions import override

from .inputs import DUAL_DOMAIN
from .layers import Layers, Tensor
from .unet import UnetBase


class PlainUnet(UnetBase):
    """Unet#1 and Unet#2: one encoder for all the inputs."""

    name = "plain-unet"

    @override
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        *skips, x = self.encode(layers, inputs[0])
        return [self.bounded_image(layers, x, skips)]


class Ynet(UnetBase):
    """Two encoders that meet in one decoder (Lan et al., Photoacoustics 20, 2020)."""

    name = "ynet"
    network_inputs = (DUAL_DOMAIN,)

    @override
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        das = self.encode(layers, inputs[0][..., :1], "das")
        k_space = self.encode(layers, inputs[0][..., 1:], "k_space")
        *skips, x = (layers.join(*pair) for pair in zip(das, k_space, strict=True))
        return [self.bounded_image(layers, x, skips)]


class DEUnet(UnetBase):
    """Spatial and context encoders, fused with channel attention (Wang et al., MICCAI 2019)."""

    name = "deunet"
    network_inputs = (DUAL_DOMAIN,)

    @override
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        spatial = [layers.stem("spatial.0", inputs[0][..., :1], self.widths[0], self.fold)]
        for level, width in enumerate(self.widths[1:], 1):
            spatial.append(layers.convolve(f"spatial.{level}", spatial[-1], width, 4, 2))
        context = self.encode(layers, inputs[0][..., 1:], "context")
        *skips, x = (
            _fuse(layers, f"fusion.{level}", layers.join(spatial[level], context[level]), width)
            for level, width in enumerate(self.widths)
        )
        return [self.bounded_image(layers, x, skips)]


def _fuse(layers: Layers, name: str, x: Tensor, width: int) -> Tensor:
    x = layers.convolve(f"{name}.mix", x, width, 1)
    summary = layers.xp.mean(x, axis=(1, 2), keepdims=True)
    summary = layers.convolve(f"{name}.squeeze", summary, width // 2, 1)
    return x + x * layers.sigmoid(layers.convolve(f"{name}.excite", summary, width, 1, relu=False))
