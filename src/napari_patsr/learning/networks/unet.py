"""Two plain U-Nets: the comparison network of Davoudi et al., and the radius paper's classifier."""

from collections.abc import Callable

from keras import ops

from ..architecture import Architecture
from .layers import Layers, Tensor, join


def unet(image: Tensor, architecture: Architecture, make: Layers) -> Tensor:
    """Return the corrected image, with the layers of Davoudi et al. (Nat. Mach. Intell. 1, 453, 2019)."""

    def enlarge(x: Tensor, width: int) -> Tensor:
        return make.convolve(ops.repeat(ops.repeat(x, 2, axis=1), 2, axis=2), width, 3)

    return make.head(_body(image, architecture, make, ops.average_pool, enlarge), architecture.fold)


def unetc(image: Tensor, architecture: Architecture, make: Layers, classes: int) -> Tensor:
    """Return each class's probability, as in section 3.3.2 of the radius paper."""
    x = _body(
        image, architecture, make, ops.max_pool, lambda x, width: make.convolve(x, width, 2, 2, up=True)
    )
    x = ops.reshape(x, (-1, x.shape[1] * x.shape[2] * x.shape[3]))
    return ops.softmax(ops.cast(make.dense(x, classes), "float32"))


def _body(
    image: Tensor,
    architecture: Architecture,
    make: Layers,
    pool: Callable[..., Tensor],
    enlarge: Callable[[Tensor, int], Tensor],
) -> Tensor:
    first, *deeper = architecture.widths
    skips = [make.convolve(make.stem(image, first, architecture.fold, "relu"), first, 3)]
    for width in deeper:
        skips.append(make.convolve(make.convolve(pool(skips[-1], 2, 2), width, 3), width, 3))
    x = skips.pop()
    for skip in reversed(skips):
        width = skip.shape[-1]
        x = make.convolve(make.convolve(join(enlarge(x, width), skip), width, 3), width, 3)
    return x
