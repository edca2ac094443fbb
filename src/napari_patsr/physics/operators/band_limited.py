"""The operator that the iterative methods use: from an image to each trace's cosine terms within the band."""

import numpy as np
import scipy

from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats, to_numpy
from ...core.choices import Device
from ...core.grid import Grid
from .protocol import white_noise_image
from .uniform import Operator, rows_in_front

# Terms with under this share of the strongest one's power, 40 dB down, are left out: noise rules there.
_WEAKEST_POWER = 1e-4
_SMOOTHING = 1 / 200  # of the number of terms; evens out the one random image that the gains are measured on


class BandLimitedOperator:
    """Any rig's operator, scaled so that its strongest frequency has a typical eigenvalue of 1.

    Attributes
    ----------
    scale
        What signals are multiplied by.
    """

    def __init__(self, grid: Grid, acquisition: Acquisition, samples: int, device: Device) -> None:
        self._physics = physics = Operator(grid, acquisition=acquisition, samples=samples, device=device)
        self.grid = grid
        self.backend = physics.backend
        self._in_front = self.backend.take(rows_in_front(acquisition.detectors, grid))
        # The spectra of A x and A Aᵀ A x, for a white x, give each frequency's typical eigenvalue of A Aᵀ.
        once = physics.forward(white_noise_image(self) * self._in_front)
        peak = float(abs(once).max()) or 1.0
        twice = physics.forward(physics.adjoint(once / peak) * self._in_front / peak)
        first = self._power(once / peak)
        measured = np.flatnonzero(first >= _WEAKEST_POWER * first.max())
        # The first term, a trace's offset, is the digitiser's.
        self._band = slice(max(measured[0], 1), max(measured[-1], 1) + 1)
        gain = np.sqrt(self._power(twice) / np.maximum(first, 1e-30))[self._band]
        self.scale: float = (float(gain.max()) * peak or 1.0) ** -0.5
        self._spectral_gain = gain / (gain.max() or 1)

    def _power(self, signals: Array) -> Floats:
        power = to_numpy(self.backend.fft.dct(signals, norm="ortho") ** 2).sum(axis=(0, 1))
        return np.asarray(scipy.ndimage.gaussian_filter1d(power, len(power) * _SMOOTHING))

    def data_of(self, signals: Array) -> Array:
        """Return signals as this operator's data, ``(frame, detector, term)``."""
        return self.backend.fft.dct(signals, norm="ortho")[..., self._band] * self.scale

    def forward(self, images: Array) -> Array:
        """Return the data of `images`."""
        return self.data_of(self._physics.forward(images * self._in_front))

    def adjoint(self, data: Array) -> Array:
        """Apply the transpose of `forward`."""
        cosines = self.backend.xp.zeros((*data.shape[:2], self._physics.samples), np.float32)
        cosines[..., self._band] = data * self.scale
        return self._physics.adjoint(self.backend.fft.idct(cosines, norm="ortho")) * self._in_front

    def gram(self) -> Array:
        """Return what is known of ``A Aᵀ`` at each frequency: here ``(term,)``, the spectral gain."""
        return self.backend.take(self._spectral_gain)
