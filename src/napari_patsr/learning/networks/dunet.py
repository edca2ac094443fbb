"""The dense U-Net of the scanning-radius paper, section 3.3.1."""

from itertools import pairwise

from .architecture import Architecture
from .layers import Layers, Tensor


def dunet(image: Tensor, architecture: Architecture, make: Layers) -> Tensor:
    """Return the corrected image."""
    widths = architecture.widths

    def convolve(x: Tensor, width: int, size: int, stride: int = 1, *, up: bool = False) -> Tensor:
        return make.convolve(x, width, size, stride, up=up, kind="normal")

    def dense_block(x: Tensor, width: int) -> Tensor:
        """Double `width` features, in four layers that each see all before them."""
        for _ in range(4):
            x = make.join(x, convolve(convolve(x, width, 1), width // 4, 3))
        return make.dropout(x, architecture.dropout)

    x = make.stem(image, widths[0], architecture.fold, "normal")
    skips = []
    for width, deeper in pairwise(widths):
        skips.append(x := dense_block(x, width))
        x = convolve(convolve(x, deeper, 1), deeper, 3, 2)
    x = dense_block(x, widths[-1])
    for width, deeper in reversed(list(pairwise(widths))):
        x = convolve(convolve(x, deeper, 1), 2 * width, 3, 2, up=True)
        x = dense_block(convolve(make.join(x, skips.pop()), width, 1), width)
    return make.bounded(make.head(x, architecture.fold) + image[..., :1])
