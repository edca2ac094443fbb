"""The operator as the iterative methods use it: to each trace's audible cosine terms, with weights for them.

The weights F approximate ``(A Aᵀ + λ)⁻¹``. They raise what the rig hears faintly, down to a floor λ, so that
one step of descent mends everything that it hears about equally.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy

from ...core.arrays import Array, to_numpy
from ...core.choices import Device
from ...core.detectors import Geometry, Line
from ...core.grid import Grid
from ...kernels.device import backend_for
from ...kernels.products import Matrices
from .uniform import Operator

_MOST_ENTRIES = 2**25  # in a line's tables


class Weights(NamedTuple):
    """F, its floor λ, and the longest step that is safe along ``Aᵀ F r``."""

    apply: Callable[[Array], Array]
    floor: float
    step: float


class Hearing:
    """Any rig's operator, scaled so that its loudest frequency has a typical eigenvalue of 1.

    Attributes
    ----------
    scale
        What signals are multiplied by.
    sweeps
        How many steps of conjugate gradients are worth their time.
    """

    sweeps = 2

    def __init__(self, grid: Grid, detectors: Geometry, device: Device, **rig: Any) -> None:
        self._operator = Operator(grid, detectors, **rig, device=device)
        self.backend = backend_for(device)
        # A line hears both of its sides alike, and looks to one.
        behind = detectors.center[1] if isinstance(detectors, Line) else -math.inf
        self._front = self.backend.take((grid.y >= behind)[:, None].astype(np.float32))
        self._probe = self.backend.take(
            np.random.default_rng(0).standard_normal((1, *grid.shape), np.float32)
        )
        self._weights: dict[float, Weights] = {}

        once = self._operator.forward(self._probe * self._front)
        peak = float(abs(once).max()) or 1.0
        twice = self._operator.forward(self._operator.adjoint(once / peak) * self._front / peak)
        first, second = (
            scipy.ndimage.gaussian_filter1d(
                to_numpy(self._cosines(x) ** 2).sum(axis=(0, 1)), x.shape[-1] / 200
            )
            for x in (once / peak, twice)
        )
        heard = np.flatnonzero(first >= 1e-4 * first.max())
        # The first term, a trace's offset, is the digitiser's.
        self._band = slice(max(heard[0], 1), max(heard[-1], 1) + 1)
        loudness = np.sqrt(second / np.maximum(first, 1e-30))[self._band]
        self.scale = (float(loudness.max()) * peak or 1.0) ** -0.5
        self._loudness = loudness / (loudness.max() or 1)

    def _cosines(self, signals: Array) -> Array:
        return self.backend.fft.dct(signals, norm="ortho")

    def terms(self, signals: Array) -> Array:
        """Return ``(frame, detector, term)``."""
        return self._cosines(signals)[..., self._band] * self.scale

    def forward(self, images: Array) -> Array:
        """Return the terms of `images`."""
        return self.terms(self._operator.forward(images * self._front))

    def adjoint(self, terms: Array) -> Array:
        """Apply the transpose of `forward`."""
        cosines = self.backend.xp.zeros((*terms.shape[:2], self._operator.samples), np.float32)
        cosines[..., self._band] = terms * self.scale
        return self._operator.adjoint(self.backend.fft.idct(cosines, norm="ortho")) * self._front

    def weights(self, floor: float) -> Weights:
        """Return the weights with this `floor`."""
        if floor not in self._weights:
            apply = self._inverse(floor)
            image = self._probe
            norm = self.backend.xp.linalg.norm
            for _ in range(12):  # the largest eigenvalue, by power iteration
                image = self.adjoint(apply(self.forward(image / (norm(image) + 1e-30))))
            self._weights[floor] = Weights(apply, floor, 1 / (1.05 * float(norm(image)) + 1e-30))
        return self._weights[floor]

    def _inverse(self, floor: float) -> Callable[[Array], Array]:
        gain = self.backend.take((1 / (self._loudness + floor)).astype(np.float32))
        return lambda terms: terms * gain


class _LineHearing(Hearing):
    """A line's operator as a convolution along it, where the pixels have its pitch.

    Its weights also couple the detectors at each frequency. That brings out the waves that only graze the
    line's ends, which carry much of what a limited view would lose.
    """

    sweeps = 4

    def __init__(self, grid: Grid, detectors: Line, device: Device, **rig: Any) -> None:
        super().__init__(grid, detectors, device, **rig)
        rows, columns = grid.shape
        count = len(detectors.positions)
        xp = self.backend.xp
        # One column of pixels, heard at every offset that a detector has from any column.
        self._counts = (count, columns)
        first = (detectors.positions[0, 0] - grid.x[-1]) / grid.pixel_size
        reach = max(abs(first), abs(first + count + columns - 2))
        half = round(2 * first) % 2 / 2
        self._length = 2 * scipy.fft.next_fast_len(round(reach - half) + 1, real=True)
        offsets = np.arange(round(reach - half) + 1) + half
        line = Line(grid.pixel_size, len(offsets), (offsets.mean() * grid.pixel_size, detectors.center[1]))
        column = Operator(
            replace(grid, shape=(rows, 1), center=(0, grid.center[1])), line, **rig, device=device
        )
        heard = self.terms(column.forward(xp.eye(rows, dtype=np.float32)[..., None] * self._front))
        used = np.round(np.abs(first + np.arange(count + columns - 1)) - half).astype(int)
        self._responses = heard[:, self.backend.take(used)]
        # The response is even in the offset, so its spectrum is real.
        angles = math.tau * np.arange(self._length // 2 + 1) / self._length
        cosines = np.cos(angles[:, None] * offsets) * np.where(offsets > 0, 2, 1)
        self._table = Matrices((self.backend.take(cosines.astype(np.float32)) @ heard).swapaxes(0, 1))
        self._shift = self.backend.take(np.exp(1j * angles * (first + columns - 1)).astype(np.complex64))

    def forward(self, images: Array) -> Array:
        """Return the terms of `images`."""
        return self._convolve(images, self._shift, self._counts[0], transposed=False).swapaxes(1, 2)

    def adjoint(self, terms: Array) -> Array:
        """Apply the transpose of `forward`."""
        return self._convolve(terms.swapaxes(1, 2), self._shift.conj(), self._counts[1], transposed=True)

    def _convolve(self, rows: Array, shift: Array, kept: int, *, transposed: bool) -> Array:
        backend = self.backend
        frames = len(rows)
        spectra = (backend.fft.rfft(rows, self._length) * shift).transpose(2, 0, 1)
        parts = self._table.times(
            backend.xp.concatenate([spectra.real, spectra.imag], 1), transposed=transposed
        )
        spectra = backend.xp.empty((frames, parts.shape[2], len(parts)), np.complex64)
        spectra.real = parts[:, :frames].transpose(1, 2, 0)
        spectra.imag = parts[:, frames:].transpose(1, 2, 0)
        return backend.fft.irfft(spectra, self._length)[..., :kept]

    def _inverse(self, floor: float) -> Callable[[Array], Array]:
        count, columns = self._counts
        xp = self.backend.xp
        responses = xp.ascontiguousarray(self._responses.transpose(2, 1, 0))
        sums = responses @ responses.swapaxes(1, 2)
        for i in range(1, sums.shape[1]):  # running sums down the diagonals give the sums over the columns
            sums[:, i, 1:] += sums[:, i - 1, :-1]
        blocks = sums[:, columns - 1 :, columns - 1 :].copy()
        blocks[:, 1:, 1:] -= sums[:, : count - 1, : count - 1]
        inverses = Matrices(xp.linalg.inv(blocks + floor * xp.eye(count, dtype=np.float32)))
        return lambda terms: inverses.times(terms.transpose(2, 0, 1)).transpose(1, 2, 0)


@lru_cache(maxsize=3)
def hearing_for(grid: Grid, detectors: Geometry, device: Device, **rig: Any) -> Hearing:
    """Return the fastest operator for a grid and the other arguments of `Operator`."""
    if isinstance(detectors, Line) and math.isclose(detectors.pitch, grid.pixel_size, rel_tol=1e-6):
        rows, columns = grid.shape
        count = len(detectors.positions)
        halves = 2 * (detectors.positions[0, 0] - grid.x[0]) / grid.pixel_size
        small = max(rows, count) * (count + columns + abs(halves)) * rig["samples"] < 2 * _MOST_ENTRIES
        if small and abs(halves - round(halves)) < 1e-3:
            return _LineHearing(grid, detectors, device, **rig)
    return Hearing(grid, detectors, device, **rig)
