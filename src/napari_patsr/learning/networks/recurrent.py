"""One learned step of an iteration around the operator. See iteration.py for its inputs."""

from itertools import pairwise

from .architecture import Architecture
from .layers import Layers, Tensor


def recurrent(features: Tensor, memory: Tensor, architecture: Architecture, make: Layers) -> list[Tensor]:
    """Return the next image, and the features to remember. The body is a U-Net of residual blocks."""
    widths = architecture.widths

    def block(x: Tensor, width: int) -> Tensor:
        return x + 0.5 * make.convolve(make.convolve(x, width, 3), width, 3, kind="linear")

    x = make.stem(features, widths[0], architecture.fold, "linear")
    x = x + 0.3 * make.convolve(memory, widths[0], 1, kind="linear")
    skips = []
    for width, deeper in pairwise(widths):
        skips.append(x := block(x, width))
        x = make.convolve(x, deeper, 2, 2, kind="linear")
    x = block(x, widths[-1])
    for width in reversed(widths[:-1]):
        x = block(make.convolve(x, width, 2, 2, up=True, kind="linear") + skips.pop(), width)
    image = features[..., :1] + 0.25 * features[..., 1:2] + 0.1 * make.head(x, architecture.fold)
    x = make.precise(x)
    return [make.bounded(image), x / make.xp.sqrt(make.xp.mean(x * x, axis=(1, 2, 3), keepdims=True) + 1e-6)]
