"""An image on another grid."""

import numpy as np
import scipy

from .arrays import Floats, to_numpy
from .grid import Grid
from .image import Image


def resample(image: Image, grid: Grid) -> Floats:
    """Return an image on `grid`: interpolated if that is finer, averaged if coarser, zero outside."""
    data = to_numpy(image.data).astype(np.float32, copy=False)
    if grid == image.grid:
        return data
    down, across = (
        _weights(old, image.grid.pixel_size, new, grid.pixel_size)
        for old, new in ((image.grid.y, grid.y), (image.grid.x, grid.x))
    )
    planes = [down @ plane @ across.T for plane in data.reshape(-1, *image.grid.shape)]
    return np.array(planes, np.float32).reshape(*data.shape[:-2], *grid.shape)


def _weights(old: Floats, old_size: float, new: Floats, new_size: float) -> "scipy.sparse.csr_array":
    """Return how much of each old pixel lies in a box about each new one.

    A box no smaller than an old pixel makes this linear interpolation on a finer grid.
    """
    places = (new - old[0]) / old_size
    half = max(new_size / old_size, 1) / 2
    pixels = np.floor(places - half + 0.5)[:, None] + np.arange(int(2 * half) + 2)
    starts = np.maximum(pixels - 0.5, places[:, None] - half)
    stops = np.minimum(pixels + 0.5, places[:, None] + half)
    overlap = stops - starts
    rows, taps = np.nonzero((overlap > 0) & (pixels >= 0) & (pixels < len(old)))
    entries = overlap[rows, taps] / (2 * half), (rows, pixels[rows, taps].astype(int))
    return scipy.sparse.csr_array(entries, (len(new), len(old)))
