"""Measures of regions of an image."""

from ..core.arrays import Floats, to_numpy
from ..core.errors import PatsrError
from ..core.image import Image
from .amplitudes import plane_of


def contrast_to_noise(image: Image, region: Floats, background: Floats | None = None) -> float:
    """Measure a region's mean less the background's, over the background's standard deviation.

    Parameters
    ----------
    image
        One frame. An image in dB is measured on its amplitudes.
    region, background
        Boolean masks on the image's grid. By default the background is everything outside the region.

    Returns
    -------
    float
        A plain ratio, not in dB.

    Examples
    --------
    >>> truth = pat.phantom("multi-ellipse")
    >>> noisy = truth.data + 0.1 * np.random.default_rng(0).standard_normal(truth.grid.shape)
    >>> round(pat.contrast_to_noise(pat.Image(noisy, truth.grid), truth.data == 1, truth.data == 0))
    10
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
