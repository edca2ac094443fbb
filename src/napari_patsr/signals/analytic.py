"""A frame reduced to the band in which its pulses are, as analytic signals.

The searches for focus and for phase both start from it. Every length is the distance that sound
travels, and the band comes from the data, so nothing here is tied to one rig's size or transducer.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.grid import Grid
from ..kernels.device import CPU
from ..kernels.rays import Rays
from .filters import band_gain
from .noise_floor import noise_floor


@dataclass(frozen=True, eq=False)
class AnalyticSignals:
    """Band-limited analytic signals.

    Attributes
    ----------
    spectra, wavenumbers
        ``(detector, wavenumber)``, with phases that count from the laser shot.
    traces
        ``(2, detector, sample)``: real and imaginary parts, from `start` on and `step` apart.
    wavelength
        At the middle of the band.
    """

    spectra: Floats
    wavenumbers: Floats
    traces: Floats
    start: float
    step: float
    wavelength: float

    @classmethod
    def of(
        cls, frame: Floats, start: float, step: float, longest: float, *, sharp: bool = False
    ) -> "AnalyticSignals":
        """Find the pulses in `frame`, whose samples begin at `start`. Waves past `longest` are drift.

        The plain band is where most of the image's energy is, and survives a real rig's imperfections.
        The `sharp` one leans to the shortest waves that stand above the noise.
        """
        samples = frame.shape[1]
        # A record that ends on a step would otherwise look like a pulse in every trace.
        taper = np.sin(np.pi / 2 * np.minimum(np.arange(samples)[::-1] / (0.01 * samples + 2), 1)) ** 2
        length = scipy.fft.next_fast_len(samples * 5 // 4, real=True)
        spectra = CPU.rfft(frame * (taper * taper[::-1]).astype(np.float32), length)
        wavenumbers = math.tau * np.fft.rfftfreq(length, step)

        power = (np.abs(spectra) ** 2).mean(axis=0, dtype=float)
        power = np.maximum(scipy.ndimage.gaussian_filter1d(power, len(power) / 300 + 1), 1e-30)
        gain = np.maximum(1 - noise_floor(power) / power, 0.01) * band_gain(
            wavenumbers, math.tau / longest, np.inf
        )
        if sharp:
            gain *= wavenumbers / wavenumbers[-1]
        # Back-projection spreads each wavenumber over a circle, so an image's energy falls as 1 / k.
        energy = np.cumsum(power * gain**2 / np.maximum(wavenumbers, wavenumbers[1]))
        middle, high = np.interp((0.5, 0.8), energy / energy[-1], wavenumbers).tolist()
        high = max(1.25 * high, 4 * math.tau / longest, wavenumbers[:9][-1])
        gain *= band_gain(wavenumbers, 0, high)

        kept = int(wavenumbers.searchsorted(1.3 * high))
        spectra = spectra[:, :kept] * gain[:kept].astype(np.float32)
        wavenumbers = wavenumbers[:kept]
        fine = scipy.fft.next_fast_len(math.ceil(length * step * high / math.tau * 10))  # ten samples a wave
        analytic = scipy.fft.ifft(spectra, fine, norm="forward")[:, : fine * samples // length + 1]
        spectra *= np.exp(-1j * wavenumbers * start).astype(np.complex64)
        traces = np.stack([analytic.real, analytic.imag])
        return cls(
            spectra, wavenumbers, traces, start, step * length / fine, math.tau / max(middle, high / 3)
        )

    def image(self, grid: Grid, positions: Floats, which: slice = slice(None), shift: float = 0) -> Floats:
        """Return the complex delay-and-sum image of some detectors, with `shift` added to every path."""
        rays = Rays.between(grid, positions[which], self.start + shift, self.step, gains=1.0)
        real, imaginary = CPU.gather(self.traces[:, which], rays).astype(float)
        return np.asarray(real + 1j * imaginary)
