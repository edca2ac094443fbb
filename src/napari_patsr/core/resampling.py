"""An image on another grid."""

import numpy as np
import scipy

from .arrays import Floats, to_numpy
from .grid import Grid
from .image import Image


def resample(image: Image, grid: Grid, *, sharp: bool = False) -> Floats:
    """Return an image on `grid`: interpolated if that is finer, averaged if coarser, zero outside.

    A `sharp` interpolation is cubic, which blurs less than a linear one. It stays in each plane's range.
    """
    data = to_numpy(image.data).astype(np.float32, copy=False)
    if grid == image.grid:
        return data
    is_cubic = sharp and grid.pixel_size < image.grid.pixel_size
    down, across = (
        _cubic_weights(old, image.grid.pixel_size, new)
        if is_cubic
        else _weights(old, image.grid.pixel_size, new, grid.pixel_size)
        for old, new in ((image.grid.y, grid.y), (image.grid.x, grid.x))
    )
    planes = data.reshape(-1, *image.grid.shape)
    moved = np.array([down @ plane @ across.T for plane in planes], np.float32)
    if is_cubic:
        lowest = planes.min(axis=(1, 2), keepdims=True, initial=0)
        highest = planes.max(axis=(1, 2), keepdims=True, initial=0)
        moved.clip(lowest, highest, out=moved)
    return moved.reshape(*data.shape[:-2], *grid.shape)


def _cubic_weights(old: Floats, old_size: float, new: Floats) -> "scipy.sparse.csr_array":
    """Return the weights of cubic convolution (Keys, IEEE Trans. ASSP 29, 1153, 1981)."""
    places = (new[:, None] - old[0]) / old_size
    pixels = np.floor(places) + np.arange(-1, 3)
    distances = np.abs(pixels - places)
    near = np.polyval([1.5, -2.5, 0, 1], distances)
    far = np.polyval([-0.5, 2.5, -4, 2], distances)
    return _as_matrix(np.where(distances < 1, near, far), pixels, len(old))


def _weights(old: Floats, old_size: float, new: Floats, new_size: float) -> "scipy.sparse.csr_array":
    """Return how much of each old pixel lies in a box about each new one.

    A box no smaller than an old pixel makes this linear interpolation on a finer grid.
    """
    places = (new - old[0]) / old_size
    half = max(new_size / old_size, 1) / 2
    pixels = np.floor(places - half + 0.5)[:, None] + np.arange(int(2 * half) + 2)
    starts = np.maximum(pixels - 0.5, places[:, None] - half)
    stops = np.minimum(pixels + 0.5, places[:, None] + half)
    return _as_matrix(np.maximum(stops - starts, 0) / (2 * half), pixels, len(old))


def _as_matrix(weights: Floats, pixels: Floats, count: int) -> "scipy.sparse.csr_array":
    """Return the matrix of each new pixel's `weights` for some old `pixels`, of which there are so many."""
    rows, taps = np.nonzero((weights != 0) & (pixels >= 0) & (pixels < count))
    entries = weights[rows, taps], (rows, pixels[rows, taps].astype(int))
    return scipy.sparse.csr_array(entries, (len(weights), count))
