"""Measures of regions of an image."""

from ..core.arrays import Floats, to_numpy
from ..core.errors import PatsrError
from ..core.image import Image
from .amplitudes import plane_of


def contrast_to_noise(image: Image, region: Floats, background: Floats | None = None) -> float:
    """Return a region's mean less the background's, over the background's standard deviation.

    `region` and `background` are boolean masks on the image's grid. By default the background is
    everything outside the region.
    """
    plane = plane_of(image)
    inside = to_numpy(region).astype(bool)
    outside = ~inside if background is None else to_numpy(background).astype(bool)
    if inside.shape != plane.shape or outside.shape != plane.shape:
        raise PatsrError(f"The masks must have the image's shape, {plane.shape}.")
    if not inside.any() or outside.sum() < 2:
        raise PatsrError("The region and the background must both cover pixels of the image.")
    if (noise := plane[outside].std()) == 0:
        raise PatsrError("The background is flat, so it has no noise to measure. Choose another.")
    return float((plane[inside].mean() - plane[outside].mean()) / noise)
