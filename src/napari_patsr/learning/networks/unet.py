"""Plain U-Nets: the comparison network of Davoudi et al., the radius paper's classifier, and their halves."""

from collections.abc import Callable

from .architecture import Architecture
from .layers import Layers, Tensor


def unet(image: Tensor, architecture: Architecture, make: Layers) -> Tensor:
    """Return the corrected image, with the layers of Davoudi et al. (Nat. Mach. Intell. 1, 453, 2019)."""

    def enlarge(x: Tensor, width: int) -> Tensor:
        return make.convolve(make.xp.repeat(make.xp.repeat(x, 2, axis=1), 2, axis=2), width, 3)

    *skips, x = encode(image, architecture, make, average=True)
    return make.head(decode(x, skips, architecture, make, enlarge), architecture.fold)


def unetc(image: Tensor, architecture: Architecture, make: Layers, classes: int) -> Tensor:
    """Return each class's probability, as in section 3.3.2 of the radius paper."""
    *skips, x = encode(image, architecture, make)
    return make.classify(decode(x, skips, architecture, make), classes)


def encode(image: Tensor, architecture: Architecture, make: Layers, *, average: bool = False) -> list[Tensor]:
    """Return each level's features, from the finest."""
    first, *deeper = architecture.widths
    levels = [make.convolve(make.stem(image, first, architecture.fold, "relu"), first, 3)]
    for width in deeper:
        levels.append(make.twice(make.pool(levels[-1], average=average), width))
    return levels


def decode(
    x: Tensor,
    skips: list[Tensor | None],
    architecture: Architecture,
    make: Layers,
    enlarge: Callable[[Tensor, int], Tensor] | None = None,
) -> Tensor:
    """Bring the deepest features up to the finest level, by transposed convolutions unless told how."""
    for skip, width in reversed(list(zip(skips, architecture.widths[:-1], strict=True))):
        x = enlarge(x, width) if enlarge else make.convolve(x, width, 2, 2, up=True)
        x = make.twice(x if skip is None else make.join(x, skip), width)
    return x
