"""The grid that the tissue solver runs on, and the ways into and out of it."""

import math
from collections.abc import Callable

import numpy as np
import scipy

from ...core.arrays import Array, Floats
from ...core.grid import Grid
from ...core.medium import Medium
from ...kernels.device import Backend

LAYER = 20  # pixels of perfectly matched layer on each side, as k-Wave has by default
# These keep the signals within 0.5 % of k-Wave's; benchmarks/tissue.py shows what a change does.
_TAPS = 12  # of the interpolation along each axis, for a point between pixels
_KAISER_BETA = 6  # of its window
_CLEAR = 10  # pixels between the layer and any source or detector
_BYTES_PER_PIXEL = 200  # that the solver's fields, maps and spectra take together


class Domain:
    """The part of a medium that matters, in pixels `split` times as fine, with an absorbing layer around it.

    Uniform surroundings send nothing back, so they are left out beyond the points to `keep`. The maps'
    edges continue into the layer.

    Attributes
    ----------
    maps
        The sound speed, density and absorption on `grid`.
    down, across
        The wavenumbers of a real 2D transform.
    """

    def __init__(self, medium: Medium, keep: Floats, split: int, backend: Backend) -> None:
        self.backend = backend
        self.power = medium.absorption_power
        differs = np.logical_or.reduce([values != values[0, 0] for values in medium.maps])
        kept = medium.grid.index(keep)
        spans = []
        for axis in (0, 1):
            places = np.concatenate([kept[:, axis], np.flatnonzero(differs.any(axis=1 - axis))])
            first = math.floor(places.min()) * split - _CLEAR - LAYER
            needed = math.ceil(places.max() + 1) * split + _CLEAR + LAYER - first
            length = 2 * scipy.fft.next_fast_len(-(-needed // 2), real=True)
            spans.append(first - (length - needed) // 2 + np.arange(length))
        size = medium.grid.pixel_size / split
        y, x = ((span.mean() - (split - 1) / 2) * size for span in spans)
        self.grid = Grid((len(spans[0]), len(spans[1])), size, tuple(np.add(medium.grid.corner, (x, y))))
        backend.require_room(
            _BYTES_PER_PIXEL * self.grid.size,
            "A medium of {:,} × {:,} pixels".format(*self.grid.shape),
            "Use larger pixels in the maps and the source, or a smaller medium.",
        )
        rows, columns = ((span // split).clip(0, n - 1) for span, n in zip(spans, differs.shape, strict=True))
        self.maps = tuple(values[np.ix_(rows, columns)] for values in medium.maps)
        self.down = math.tau * np.fft.fftfreq(self.grid.shape[0], size)[:, None]
        self.across = math.tau * np.fft.rfftfreq(self.grid.shape[1], size)

    @property
    def wavenumbers(self) -> Floats:
        """The length of each wave vector of a real 2D transform."""
        return np.asarray(np.hypot(self.down.astype(np.float32), self.across.astype(np.float32)))

    def _fourier_basis(self, other: Grid) -> tuple[Array, Array]:
        """Return this grid's plane waves at another's rows and columns."""
        down = np.exp(1j * self.down * (other.y - self.grid.y[0]))
        across = np.exp(1j * self.across[:, None] * (other.x - self.grid.x[0]))
        return self.backend.take(down.astype(np.complex64)), self.backend.take(across.astype(np.complex64))

    def spectrum(self, image: Array, grid: Grid) -> Array:
        """Return the transform, on this grid, of points with the values of an `image` on its own `grid`."""
        down, across = self._fourier_basis(grid)
        return down.conj() @ (self.backend.take(image) @ across.conj().T) / self.grid.pixel_size**2

    def sampled(self, field: Array, grid: Grid) -> Array:
        """Return a `field` on another `grid`, without waves too short for it. Outside is zero."""
        down, across = self._fourier_basis(grid)
        xp = self.backend.xp
        gain = np.where(self.across > 0, 2, 1) * (
            self.wavenumbers < math.pi / max(grid.pixel_size, self.grid.pixel_size)
        )
        spectrum = self.backend.fft.rfft2(field) * self.backend.take(
            (gain / self.grid.size).astype(np.float32)
        )
        rows, columns = (
            self.backend.take((new >= old[LAYER]) & (new <= old[-LAYER - 1]))
            for new, old in ((grid.y, self.grid.y), (grid.x, self.grid.x))
        )
        return (down.T @ spectrum @ across).real * xp.outer(rows, columns)

    def sampler(self, points: Floats, gains: Floats) -> Callable[[Array], Array]:
        """Return what reads a field at `points`, ``(detector, point, 2)``, and sums them by `gains`."""
        pixels, weights = self._taps(points, gains)
        return lambda field: (field.take(pixels) * weights).sum(axis=1)

    def injector(self, points: Floats) -> tuple[Array, Callable[[Array], Array]]:
        """Return the pixels about `points`, and what shares a value for each point among those pixels."""
        pixels, weights = self._taps(points[:, None], np.ones(1))
        xp = self.backend.xp
        unique, places = xp.unique(pixels.ravel(), return_inverse=True)
        return unique, lambda values: xp.bincount(places, (values[:, None] * weights).ravel()).astype(
            np.float32
        )

    def _taps(self, points: Floats, gains: Floats) -> tuple[Array, Array]:
        """Return the pixels and weights of a Kaiser-windowed sinc."""
        index = self.grid.index(points)[..., None]
        near = np.floor(index).astype(int) + np.arange(_TAPS) - (_TAPS // 2 - 1)
        window = np.i0(_KAISER_BETA * np.sqrt((1 - ((near - index) / (_TAPS / 2)) ** 2).clip(0)))
        weights = np.sinc(near - index) * window
        weights /= weights.sum(axis=-1, keepdims=True)
        pixels = near[..., 0, :, None] * self.grid.shape[1] + near[..., 1, None, :]
        both = weights[..., 0, :, None] * weights[..., 1, None, :] * gains[:, None, None]
        take = self.backend.take
        return take(pixels.reshape(len(points), -1)), take(both.reshape(len(points), -1).astype(np.float32))
