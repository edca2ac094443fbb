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


def profile(image: Image, start: Point, stop: Point, *, linear: bool = False) -> tuple[Floats, Floats]:
    """Return distances along the part of a line that is on the image, and the image's values there."""
    plane = plane_of(image, linear=linear)
    start = as_point("line's start", start)
    stop = as_point("line's end", stop)
    length = math.dist(start, stop)
    shares = np.linspace(0, 1, min(math.ceil(8 * length / image.grid.pixel_size), 10**6) + 1)
    places = image.grid.index(start + np.outer(shares, np.subtract(stop, start)))
    inside = ((places > -0.5) & (places < np.subtract(plane.shape, 0.5))).all(axis=1)
    if inside.sum() < 16:
        raise PatsrError("The line covers less than two pixels of the image. Draw it across the feature.")
    return shares[inside] * length, scipy.ndimage.map_coordinates(
        plane, places[inside].T, order=1, mode="nearest"
    )


def fwhm(image: Image, start: Point, stop: Point) -> float:
    """Return the full width at half maximum, in metres, of the highest peak on a line.

    The line runs from `start` to `stop`, each (x, y) in metres. The half is measured from the
    background, which is the mean of the line's two ends.
    """
    distances, values = profile(image, start, stop, linear=True)
    end = max(len(values) // 20, 1)
    top = int(values.argmax())
    half = (values[top] + (values[:end].mean() + values[-end:].mean()) / 2) / 2
    below = np.flatnonzero(values < half)
    if not (below < top).any() or not (below > top).any():
        raise PatsrError(
            "The line's peak does not fall to half on both sides. Draw a longer line across the feature."
        )
    left = below[below < top][-1]
    right = below[below > top][0]
    rise, fall = (
        np.interp(half, values[pair], distances[pair]) for pair in ([left, left + 1], [right, right - 1])
    )
    return float(fall - rise)
