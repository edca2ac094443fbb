"""The limited-view paper's comparison networks. They take the k-space spectrum's inverse FFT: its image."""

from .architecture import Architecture
from .layers import Layers, Tensor
from .unet import decode, encode


def plain_unet(images: Tensor, architecture: Architecture, make: Layers) -> Tensor:
    """Return the answer of Unet#1 or Unet#2: one encoder for all the inputs."""
    return _answer(encode(images, architecture, make), architecture, make)


def ynet(images: Tensor, architecture: Architecture, make: Layers) -> Tensor:
    """Return the answer of two encoders that meet in one decoder (Lan et al., Photoacoustics 20, 2020)."""
    first, second = (encode(images[..., i : i + 1], architecture, make) for i in (0, 1))
    return _answer([make.join(*pair) for pair in zip(first, second, strict=True)], architecture, make)


def deunet(images: Tensor, architecture: Architecture, make: Layers) -> Tensor:
    """Return the answer of spatial and context encoders fused with attention (Wang et al., MICCAI 2019)."""

    def attend(x: Tensor) -> Tensor:
        summary = make.convolve(make.xp.mean(x, axis=(1, 2), keepdims=True), x.shape[-1] // 2, 1)
        return x + x * make.sigmoid(make.convolve(summary, x.shape[-1], 1, kind="linear"))

    first, *deeper = architecture.widths
    spatial = [make.stem(images[..., :1], first, architecture.fold, "relu")]
    for width in deeper:
        spatial.append(make.convolve(spatial[-1], width, 4, 2))
    context = encode(images[..., 1:], architecture, make)
    levels = zip(spatial, context, architecture.widths, strict=True)
    return _answer(
        [attend(make.convolve(make.join(a, b), width, 1)) for a, b, width in levels], architecture, make
    )


def _answer(levels: list[Tensor], architecture: Architecture, make: Layers) -> Tensor:
    return make.bounded(make.head(decode(levels[-1], levels[:-1], architecture, make), architecture.fold), 1)
