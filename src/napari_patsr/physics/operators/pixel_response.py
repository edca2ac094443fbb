"""The signal of one pixel at each distance, in a uniform medium.

A pixel of area A whose spectrum is rounded off by F(k) gives, at the distance r and with τ = ct,

    2D waves:  g(r, τ) = A / 2π   ∫ F(k) J₀(kr) cos(kτ) k dk
    3D waves:  g(r, τ) = Ah / 2π² ∫ F(k) sin(kr)/(kr) cos(kτ) k² dk,   for a sheet of thickness h.

F holds the pixel's own shape and the transducer's band. Attenuation multiplies it by the path's transmission.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from ...core.acquisition import Acquisition
from ...core.arrays import Floats
from ...core.transducer import BAND_EDGE, Transducer
from ...kernels.threads import parallel_for
from ..attenuation import transmission

# These keep the signals within 0.2 % of k-Wave's and of closed forms; tests/physics holds that.
_NEGLIGIBLE_GAIN = 1e-4  # of a transducer
_PULSE_LENGTH = 32  # shortest half wavelengths, after which a pixel's pulse has died down

_TERMS_AT_ONCE = 2**20  # bounds each thread's memory


@dataclass(frozen=True)
class PixelResponse:
    """The response of detectors to one pixel.

    Ideal detectors record the pixel through k-Wave's Blackman window, which falls to zero at the grid's
    Nyquist limit. That window would cut into a transducer's band, so a transducer records a uniform
    square instead, split into `refinement` × `refinement` parts that are small against its wavelengths.
    """

    pixel_size: float
    sound_speed: float
    transducer: Transducer
    waves: int
    thickness: float

    def _wavenumber(self, gain: float) -> float:
        return math.tau * self.transducer.top(gain) / self.sound_speed

    @property
    def refinement(self) -> int:
        """Into how many parts a pixel is split along each side."""
        if self.transducer.is_ideal:
            return 1
        return math.ceil(self._wavenumber(BAND_EDGE) * self.pixel_size / math.pi)

    @property
    def top(self) -> float:
        """The wavenumber above which nothing is recorded."""
        return math.pi / self.pixel_size if self.transducer.is_ideal else self._wavenumber(_NEGLIGIBLE_GAIN)

    def spectrum(self, wavenumbers: Floats) -> Floats:
        """Return A F(k) for one part of a pixel."""
        size = self.pixel_size / self.refinement
        x = wavenumbers * size
        if self.transducer.is_ideal:
            shape = 0.42 + 0.5 * np.cos(x) + 0.08 * np.cos(2 * x)  # Blackman's window
        else:
            # The disc with a square's second moment has its spectrum within 1.5 % up to x = π.
            rim = np.maximum(x, 1e-9) / math.sqrt(3)
            disc = 2 * scipy.special.j1(rim) / rim
            shape = disc * self.transducer.response(wavenumbers * self.sound_speed / math.tau)
        result: Floats = size**2 * shape
        return result

    def table(self, distances: Floats, acquisition: Acquisition, samples: int) -> Floats:
        """Return g at `distances` and an acquisition's times, with its attenuation: ``(distance, sample)``.

        The integral is a trapezoid sum, which an inverse FFT does for every τ at once. Such a sum
        repeats in τ, so its period is kept well beyond the record and the farthest pixel.
        """
        start, _ = acquisition.reach(samples)
        step = acquisition.sample_length
        travel = start + step * np.arange(samples)
        extent = np.abs(travel).max() + np.abs(distances).max() + _PULSE_LENGTH * math.pi / self.top
        fine = math.floor(self.top * step / math.pi) + 1  # steps to a sample, so that the FFT does not alias
        length = scipy.fft.next_fast_len(math.ceil(2 * extent / step) * fine, real=True)
        spacing = math.tau * fine / (length * step)
        wavenumbers = np.arange(0, self.top, spacing)
        weights = self.spectrum(wavenumbers) * wavenumbers * np.exp(1j * wavenumbers * start)
        weights = (weights * (spacing * length / 2 / math.tau)).astype(np.complex64)
        frequencies = wavenumbers * self.sound_speed / math.tau
        table = np.empty((len(distances), samples), np.float32)

        def fill(first: int, last: int) -> None:
            at_once = max(_TERMS_AT_ONCE // length, 1)
            for row in range(first, last, at_once):
                rows = slice(row, min(row + at_once, last))
                terms = self._radial(distances[rows, None], wavenumbers).astype(np.float32) * weights
                if acquisition.attenuation:
                    terms *= transmission(acquisition, distances[rows], frequencies)
                table[rows] = scipy.fft.irfft(terms, length)[:, : samples * fine : fine]

        parallel_for(fill, len(distances))
        if self.waves == 2:
            # The 2D wave's long tail wraps round. Euler and Maclaurin give what that adds at k = 0.
            scale = float(self.spectrum(np.zeros(1))[0].real) / math.tau
            table += (scale * (spacing**2 / 12 + (spacing**2 * travel) ** 2 / 240)).astype(np.float32)
            table += (scale * (spacing**2 * distances[:, None]) ** 2 / 480).astype(np.float32)
        table[:, travel < -step / 2] = 0  # before the laser shot
        return table

    def _radial(self, distances: Floats, wavenumbers: Floats) -> Floats:
        if self.waves == 2:
            return np.asarray(scipy.special.j0(distances * wavenumbers))
        return np.asarray(
            np.sinc(distances * wavenumbers / math.pi) * (wavenumbers * self.thickness / math.pi)
        )
