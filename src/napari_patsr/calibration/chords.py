"""Focus inside a ring as tomography: each chord of the ring has one error in its length.

A plane wave in an image is recorded by the two detectors at the ends of the chord along which it runs. Their
errors of path add up to the whole chord's, wherever on it the source is. In a complex image Z one detector
gives the wave vector k and the other −k, so Z(k) Z(−k) has the phase |k| e for a chord whose error is e,
whatever the object is, besides twice the rig's own phase. Such products of small patches are summed along
each chord. Any radius or medium can then be tried on those sums, with no new image.

The patches follow Li et al. (ICCV 2025), who fit the magnitudes of their spectra instead.
"""

import math
from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.grid import Grid

# These were set by trial on the bodies 100 to 106 and 200 to 202 of tests/bodies.py.
_PIXELS_PER_WAVE = 2.4  # at the top of the band
_PATCH = 24  # pixels along a side
_STRIDE = 8
_DIRECTIONS = 32  # over half a turn
_CYCLES = (1.9, 11.5)  # across a patch: slower waves have no direction, and faster ones wrap
_BLUR = 0.13  # of a patch: the standard deviation of its squared window, and so of a chord's place
_EVENING = 0.5  # a patch counts by its energy to the power of 1 less this, so that bright ones do not rule
_STEPS = 10  # of an ascent
_PHASE_FREEDOM = 0.97  # under 1, so that a narrow band cannot trade the phase against a delay without end

_LEAST_PENALTY = 1e-9  # keeps the matrix regular where no chord depends on a parameter
_ANGLES = np.arange(_DIRECTIONS) * math.pi / _DIRECTIONS


class Patches(NamedTuple):
    """The spectra of an image's patches over half the plane, ``(patch, term)``, and at the opposite terms."""

    forward: Floats
    backward: Floats


class Chords:
    """The chords through a square field, by direction and by distance from its centre.

    Attributes
    ----------
    grid
        For the images, a little larger than the field.
    wavenumbers
        Of the cross-spectra.
    """

    def __init__(self, center: tuple[float, float], width: float, shortest_wave: float) -> None:
        pixel_size = shortest_wave / _PIXELS_PER_WAVE
        strides = math.ceil(width / pixel_size / _STRIDE)
        self.grid = Grid((strides * _STRIDE + _PATCH,) * 2, pixel_size, center)
        self.wavenumbers = (np.arange(_PATCH // 2 + 1) * math.tau / _PATCH / pixel_size).astype(np.float32)
        self._spacing = _STRIDE * pixel_size / 2
        self._offsets = np.arange(-strides - 2, strides + 3) * self._spacing
        self._patches = Grid((strides + 1,) * 2, _STRIDE * pixel_size, center)

    def _offsets_of(self, grid: Grid) -> Floats:
        """Return each pixel's distance from the central chord of each direction."""
        x, y = np.meshgrid(grid.x - self.grid.center[0], grid.y - self.grid.center[1])
        return np.asarray(np.outer(np.cos(_ANGLES), y) - np.outer(np.sin(_ANGLES), x))

    @cached_property
    def _along_chords(self) -> Floats:
        """``(direction, offset, patch)``: each patch's share in the two nearest chords."""
        away = np.abs(self._offsets_of(self._patches)[:, None] - self._offsets[:, None])
        return np.asarray((1 - away / self._spacing).clip(0), np.float32)

    def growth(self, radius: float) -> Floats:
        """Return how much longer each chord gets for each metre that a ring about the origin grows."""
        x, y = self.grid.center
        from_origin = self._offsets + (y * np.cos(_ANGLES) - x * np.sin(_ANGLES))[:, None]
        return np.asarray(2 * np.sqrt((1 - (from_origin / radius) ** 2).clip(0)), np.float32).ravel()

    def integrals(self, maps: Grid) -> "scipy.sparse.csc_array":
        """Return the matrix that takes a flattened map to its integral along each chord."""
        places = ((self._offsets_of(maps) - self._offsets[0]) / self._spacing).T[..., None].astype(np.float32)
        nearby = np.rint(places) + np.arange(-2, 3, dtype=np.float32)
        blur = float(_BLUR * _PATCH * self.grid.pixel_size / self._spacing)
        count = len(self._offsets)
        lengths = np.exp(-0.5 * ((nearby - places) / blur) ** 2) * ((nearby >= 0) & (nearby < count))
        lengths *= maps.pixel_size**2 / (self._spacing * blur * math.sqrt(math.tau))
        rows = (
            nearby.clip(0, count - 1).astype(np.int32)
            + count * np.arange(_DIRECTIONS, dtype=np.int32)[:, None]
        )
        starts = np.arange(maps.size + 1) * rows[0].size
        return scipy.sparse.csc_array(
            (lengths.ravel(), rows.ravel(), starts), (count * _DIRECTIONS, maps.size)
        )

    def cross_spectra(self, first: Patches, second: Patches) -> Floats:
        """Return ``(chord, wavenumber)``. Their sum is the coherence of `agreement`."""
        bins = _bins()
        products = _products(first, second)
        shares = bins.shares.reshape(len(bins.shares), -1)
        weights = _weights(first, second)[..., None]
        real, imaginary = (
            self._along_chords
            @ ((part @ shares).reshape(len(part), _DIRECTIONS, -1) * weights).swapaxes(0, 1)
            for part in (products.real, products.imag)
        )
        return np.asarray(real + 1j * imaginary).reshape(-1, len(self.wavenumbers))

    def fitted(
        self,
        spectra: Floats,
        design: Floats,
        penalty: Floats,
        start: Floats,
        bands: Iterable[float] = (math.inf,),
    ) -> Floats:
        """Return the parameters that give the greatest coherence, less a quadratic `penalty`.

        Parameters
        ----------
        spectra
            Of the image that was formed with the parameters `start`.
        design
            ``(chord, parameter)``: the length that each parameter adds to each chord.
        bands
            Gaussian low-passes to fit through in turn, as shares of the highest wavenumber.

        Notes
        -----
        A cosine's curvature is at most 1, so these Newton steps never overshoot, and share one matrix.
        """
        wavenumbers = self.wavenumbers
        found = start
        for band in bands:
            gain = np.exp(-((wavenumbers / wavenumbers[-1] / band) ** 2))
            gain /= (np.abs(spectra) @ gain).sum() or 1
            sizes = np.abs(spectra) * gain
            with_phase = design.T @ (sizes @ wavenumbers)
            curvature = (design.T * (sizes @ wavenumbers**2)) @ design
            curvature -= _PHASE_FREEDOM * np.outer(with_phase, with_phase)
            factors = scipy.linalg.lu_factor(curvature + np.diag(penalty + _LEAST_PENALTY))
            for _ in range(_STEPS):
                to_zero_phase = np.exp(-1j * np.angle((spectra @ gain).sum()))
                slopes = -((spectra @ (gain * wavenumbers)) * to_zero_phase).imag.astype(np.float32)
                step = scipy.linalg.lu_solve(factors, design.T @ slopes - penalty * found)
                found = found + step
                spectra = self.lengthened(spectra, design @ step.astype(np.float32))
        return found

    def lengthened(self, spectra: Floats, lengths: Floats) -> Floats:
        """Return the cross-spectra of an image that takes the chords to be longer by these `lengths`."""
        phases = lengths.astype(np.float32)[..., None] * self.wavenumbers
        return np.asarray(spectra * (np.cos(phases) + 1j * np.sin(phases)))


def patches_of(image: Floats) -> Patches:
    """Return the spectra of a complex image on the grid of some `Chords`."""
    bins = _bins()
    cut = np.lib.stride_tricks.sliding_window_view(image.astype(np.complex64), (_PATCH, _PATCH))
    spectra = scipy.fft.fft2(cut[::_STRIDE, ::_STRIDE] * bins.window).reshape(-1, _PATCH**2)
    return Patches(spectra[:, bins.forward], spectra[:, bins.backward])


def agreement(first: Patches, second: Patches) -> Floats:
    """Return each patch's part in the coherence of one set of detectors with their opposites in another."""
    parts = (_products(first, second) * (_weights(first, second) @ _bins().directions.T)).sum(axis=1)
    return np.asarray((parts * np.exp(-1j * np.angle(parts.sum()))).real)


def _products(first: Patches, second: Patches) -> Floats:
    return np.asarray(first.forward * second.backward + first.backward * second.forward)


def _weights(first: Patches, second: Patches) -> Floats:
    """Return ``(patch, direction)``, such that weighted products that agree perfectly add up to 1."""
    a, b, c, d = (np.sqrt(np.abs(part) ** 2 @ _bins().directions) for part in (*first, *second))
    energy = np.hypot(a, b) * np.hypot(c, d)
    weights = (energy / (energy.mean() or 1) + 1) ** -_EVENING
    return np.asarray(weights / ((weights * (a * d + b * c)).sum() or 1))


class _Bins(NamedTuple):
    """A patch's window, its terms over half the plane, their opposites, and their shares in polar bins."""

    window: Floats
    forward: Floats
    backward: Floats
    shares: Floats  # (term, direction, wavenumber)
    directions: Floats  # (term, direction)


@cache
def _bins() -> _Bins:
    hann = np.sin(np.pi * (np.arange(_PATCH) + 0.5) / _PATCH) ** 2
    down, across = (np.indices((_PATCH, _PATCH)).reshape(2, -1) + _PATCH // 2) % _PATCH - _PATCH // 2
    cycles = np.hypot(down, across)
    forward = np.flatnonzero((cycles > _CYCLES[0]) & (cycles < _CYCLES[1]) & (down * _PATCH + across > 0))
    backward = -down[forward] % _PATCH * _PATCH + -across[forward] % _PATCH
    cycles = cycles[forward, None]
    off_angle = np.abs((np.arctan2(down, across)[forward, None] - _ANGLES + np.pi / 2) % np.pi - np.pi / 2)
    # A slow wave's term spans several directions.
    directions = (1 - off_angle / np.maximum(np.pi / _DIRECTIONS, math.sqrt(0.5) / cycles)).clip(0)
    directions /= directions.sum(axis=1, keepdims=True)
    rings = (1 - np.abs(cycles - np.arange(_PATCH // 2 + 1))).clip(0)
    window, shares, directions = (
        values.astype(np.float32)
        for values in (np.outer(hann, hann), directions[..., None] * rings[:, None], directions)
    )
    return _Bins(window, forward, backward, shares, directions)
