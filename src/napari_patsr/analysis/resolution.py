"""Profiles along a line, and the width of their peak."""

import math

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.grid import as_point
from ..core.image import Image
from .amplitudes import plane_of

Point = tuple[float, float]

# Judgements. At this density a width does not depend on where the samples fall.
_SAMPLES_PER_PIXEL = 8
_MOST_SAMPLES = 10**6
_BACKGROUND_SHARE = 1 / 20  # of the line, at each end


def profile(image: Image, start: Point, stop: Point, *, linear: bool = False) -> tuple[Floats, Floats]:
    """Return distances along the part of a line that is on the image, and the image's values there."""
    plane = plane_of(image, linear=linear)
    start = as_point("line's start", start)
    stop = as_point("line's end", stop)
    length = math.dist(start, stop)
    samples = min(math.ceil(_SAMPLES_PER_PIXEL * length / image.grid.pixel_size), _MOST_SAMPLES)
    shares = np.linspace(0, 1, samples + 1)
    places = image.grid.index(start + np.outer(shares, np.subtract(stop, start)))
    inside = ((places > -0.5) & (places < np.subtract(plane.shape, 0.5))).all(axis=1)
    if inside.sum() < 2 * _SAMPLES_PER_PIXEL:
        raise PatsrError("The line covers less than two pixels of the image. Draw it across the feature.")
    values = scipy.ndimage.map_coordinates(plane, places[inside].T, order=1, mode="nearest")
    return shares[inside] * length, values


def fwhm(image: Image, start: Point, stop: Point) -> float:
    """Measure the full width at half maximum of the highest peak on a line.

    Parameters
    ----------
    image
        One frame. An image in dB is measured on its amplitudes, so the width is that at −6 dB.
    start, stop
        The line's ends, each (x, y) in metres. The half is measured from the background, which is the
        mean of the image at those ends.

    Returns
    -------
    float
        In metres.

    Examples
    --------
    >>> round(pat.fwhm(pat.phantom("two-point"), (4e-3, 0), (8e-3, 0)), 4)
    0.0004
    """
    distances, values = profile(image, start, stop, linear=True)
    end = max(int(len(values) * _BACKGROUND_SHARE), 1)
    top = int(values.argmax())
    background = (values[:end].mean() + values[-end:].mean()) / 2
    half = (values[top] + background) / 2
    below = np.flatnonzero(values < half)
    if not (below < top).any() or not (below > top).any():
        raise PatsrError(
            "The line's peak does not fall to half on both sides. Draw a longer line across the feature."
        )
    left = below[below < top][-1]
    right = below[below > top][0]
    rise = np.interp(half, values[[left, left + 1]], distances[[left, left + 1]])
    fall = np.interp(half, values[[right, right - 1]], distances[[right, right - 1]])
    return float(fall - rise)
