"""The band-limited operator of a linear array over pixels of its own pitch: a convolution along the array."""

import math
from dataclasses import replace

import numpy as np
import scipy
from typing_extensions import override

from ...core.acquisition import Acquisition
from ...core.aperture import LinearArray
from ...core.arrays import Array
from ...core.choices import Device
from ...core.detectors import Line
from ...core.grid import Grid
from ...kernels.products import Matrices
from .band_limited import BandLimitedOperator
from .uniform import Operator

_MOST_ENTRIES = 2**26  # in its tables, which then take some hundreds of megabytes to build


def is_convolution(grid: Grid, line: LinearArray, samples: int) -> bool:
    """Tell whether the pixels have a line's pitch and lie on or midway between its elements."""
    rows, columns = grid.shape
    half_pixels = 2 * (line.first_x - grid.corner[0]) / grid.pixel_size
    entries = max(rows, line.elements) * (line.elements + columns + abs(half_pixels)) * samples
    return (
        math.isclose(line.pitch, grid.pixel_size, rel_tol=1e-6)
        and abs(half_pixels - round(half_pixels)) < 1e-3
        and entries < _MOST_ENTRIES
    )


class LinearArrayOperator(BandLimitedOperator):
    """The same map as its base class's where `is_convolution`, many times as fast."""

    def __init__(self, grid: Grid, acquisition: Acquisition, samples: int, device: Device) -> None:
        super().__init__(grid, acquisition, samples, device)
        line = acquisition.detectors.line
        assert line is not None
        rows, columns = grid.shape
        self._elements = line.elements
        self._slots = None if line.is_complete else self.backend.take(line.slots)
        # One column of pixels, recorded at every offset that an element has from any column.
        first = (line.first_x - grid.x[-1]) / grid.pixel_size
        reach = max(abs(first), abs(first + line.elements + columns - 2))
        half = round(2 * first) % 2 / 2
        offsets = np.arange(round(reach - half) + 1) + half
        self._length = 2 * scipy.fft.next_fast_len(len(offsets), real=True)
        column = Operator(
            replace(grid, shape=(rows, 1), center=(0, grid.center[1])),
            Line(grid.pixel_size, len(offsets), (offsets.mean() * grid.pixel_size, line.center[1])),
            acquisition=acquisition,
            samples=samples,
            device=device,
        )
        pixels = self.backend.xp.eye(rows, dtype=np.float32)[..., None] * self._in_front
        responses = self.data_of(column.forward(pixels))
        used = np.round(np.abs(first + np.arange(line.elements + columns - 1)) - half).astype(int)
        self._responses = responses[:, self.backend.take(used)]
        # The response is even in the offset, so its spectrum is real.
        angles = math.tau * np.arange(self._length // 2 + 1) / self._length
        cosines = np.cos(angles[:, None] * offsets) * np.where(offsets > 0, 2, 1)
        self._table = Matrices((self.backend.take(cosines.astype(np.float32)) @ responses).swapaxes(0, 1))
        self._shift = self.backend.take(np.exp(1j * angles * (first + columns - 1)).astype(np.complex64))

    @override
    def forward(self, images: Array) -> Array:
        data = self._convolve(images, self._shift, self._elements, transposed=False).swapaxes(1, 2)
        return data if self._slots is None else data[:, self._slots]

    @override
    def adjoint(self, data: Array) -> Array:
        if self._slots is not None:
            every = self.backend.xp.zeros((len(data), self._elements, data.shape[2]), np.float32)
            every[:, self._slots] = data
            data = every
        return self._convolve(data.swapaxes(1, 2), self._shift.conj(), self.grid.shape[1], transposed=True)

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

    @override
    def gram(self) -> Array:
        """Return ``(term, detector, detector)``: how ``A Aᵀ`` couples the detectors at each frequency."""
        columns = self.grid.shape[1]
        responses = self.backend.xp.ascontiguousarray(self._responses.transpose(2, 1, 0))
        sums = responses @ responses.swapaxes(1, 2)
        for i in range(1, sums.shape[1]):  # running sums down the diagonals give the sums over the columns
            sums[:, i, 1:] += sums[:, i - 1, :-1]
        blocks = sums[:, columns - 1 :, columns - 1 :].copy()
        blocks[:, 1:, 1:] -= sums[:, : self._elements - 1, : self._elements - 1]
        return blocks if self._slots is None else blocks[:, self._slots][:, :, self._slots]
