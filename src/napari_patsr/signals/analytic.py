"""A frame reduced to the band in which its pulses are, as analytic signals.

The searches for focus and for phase both start from it. Every length is the distance that sound
travels, and the band comes from the data, so nothing here is tied to one rig's size or transducer.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.grid import Grid
from ..kernels.device import CPU
from ..kernels.rays import Rays
from .filters import band_gain
from .noise_floor import noise_floor

# These were set by trial, with those of calibration/focus_search.py.
_TAPER_SHARE = 0.01  # of the record, at each end, and two samples more
_SMOOTHING = 1 / 300  # of the spectrum's length, and one term more
_LEAST_GAIN = 0.01  # of the Wiener filter
_UPPER_ENERGY = 0.8  # The band ends where the image has this share of its energy,
_UPPER_MARGIN = 1.25  # times this.
_NARROWEST_RATIO = 4  # of the band's upper end to its lower
_FEWEST_TERMS = 9
_LOWEST_MIDDLE = 1 / 3  # of the upper end
_ROLL_OFF = 1.3  # times the upper end, where `band_gain` has fallen to 1.5 %
_SAMPLES_PER_WAVE = 10  # at the upper end; linear interpolation then loses 3 %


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
        rise = np.minimum(np.arange(samples)[::-1] / (_TAPER_SHARE * samples + 2), 1)
        taper = np.sin(np.pi / 2 * rise) ** 2
        length = scipy.fft.next_fast_len(samples * 5 // 4, real=True)
        spectra = CPU.rfft(frame * (taper * taper[::-1]).astype(np.float32), length)
        wavenumbers = math.tau * np.fft.rfftfreq(length, step)

        power = (np.abs(spectra) ** 2).mean(axis=0, dtype=float)
        power = np.maximum(scipy.ndimage.gaussian_filter1d(power, len(power) * _SMOOTHING + 1), 1e-30)
        gain = np.maximum(1 - noise_floor(power) / power, _LEAST_GAIN)
        gain *= band_gain(wavenumbers, math.tau / longest, np.inf)
        if sharp:
            gain *= wavenumbers / wavenumbers[-1]
        # Back-projection spreads each wavenumber over a circle, so an image's energy falls as 1 / k.
        energy = np.cumsum(power * gain**2 / np.maximum(wavenumbers, wavenumbers[1]))
        middle, high = np.interp((0.5, _UPPER_ENERGY), energy / energy[-1], wavenumbers).tolist()
        high = max(
            _UPPER_MARGIN * high, _NARROWEST_RATIO * math.tau / longest, wavenumbers[:_FEWEST_TERMS][-1]
        )
        gain *= band_gain(wavenumbers, 0, high)

        kept = int(wavenumbers.searchsorted(_ROLL_OFF * high))
        spectra = spectra[:, :kept] * gain[:kept].astype(np.float32)
        wavenumbers = wavenumbers[:kept]
        fine = scipy.fft.next_fast_len(math.ceil(length * step * high / math.tau * _SAMPLES_PER_WAVE))
        analytic = scipy.fft.ifft(spectra, fine, norm="forward")[:, : fine * samples // length + 1]
        spectra *= np.exp(-1j * wavenumbers * start).astype(np.complex64)
        traces = np.stack([analytic.real, analytic.imag])
        wavelength = math.tau / max(middle, _LOWEST_MIDDLE * high)
        return cls(spectra, wavenumbers, traces, start, step * length / fine, wavelength)

    @cached_property
    def energy(self) -> Floats:
        """At each sample, summed over the detectors."""
        return np.asarray(np.einsum("pds,pds->s", self.traces, self.traces), float)

    @property
    def travel(self) -> Floats:
        """How far sound has travelled at each sample."""
        return self.start + self.step * np.arange(self.traces.shape[-1])

    def image(self, grid: Grid, positions: Floats, which: slice = slice(None), shift: float = 0) -> Floats:
        """Return the complex delay-and-sum image of some detectors, with `shift` added to every path."""
        rays = Rays.between(grid, positions[which], self.start + shift, self.step, gains=1.0)
        real, imaginary = CPU.gather(self.traces[:, which], rays).astype(float)
        return np.asarray(real + 1j * imaginary)
