"""The weighted least-squares problem of a rig on a grid, for all of its detectors or for some."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats, to_numpy
from ...core.choices import Device
from ...core.grid import Grid
from ...physics.operators.convolution import ConvolutionOperator
from ...signals.noise_floor import noise_spectrum
from .data_fidelity import DataFidelity
from .preconditioner import SpectralWeights

# These were chosen on the simulated rigs of tests/rigs.py, with seed 0, from 8 to 38 dB.
LEAST_DAMPING = 3e-5  # of the largest eigenvalue
_NOISE_DAMPING = 4  # times the noise's power over the signal's
_SPECTRUM_KNEE = 0.1  # of the mean frequency: above it, an object's amplitude is taken to fall as 1 / f

_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """An operator, and the weight of each frequency in a fit: Wiener's, for the noise of a typical frame.

    Attributes
    ----------
    detectors
        The numbers of the traces that it is about.
    power, noise
        Of the signals, and of their noise, at the operator's frequencies.
    least_damping
        How weak a frequency is still believed, as its eigenvalue over the largest.
    """

    operator: ConvolutionOperator
    detectors: Floats
    power: Floats
    noise: Floats
    least_damping: float
    sound_speed: float

    @classmethod
    def of(
        cls,
        frame: Floats,
        acquisition: Acquisition,
        grid: Grid,
        device: Device,
        least_damping: float = LEAST_DAMPING,
    ) -> Self:
        """Return the problem of clean signals like `frame`. Waves of unknown kind are taken as 3D."""
        operator = ConvolutionOperator(grid, acquisition, frame.shape[-1], device)
        cycles, *spectra = noise_spectrum(frame)
        power, noise = (
            np.interp(operator.frequencies, cycles * acquisition.sampling_rate, s) for s in spectra
        )
        return cls(operator, np.arange(len(frame)), power, noise, least_damping, acquisition.sound_speed)

    def of_detectors(self, chosen: Floats) -> Self:
        """Return the problem of some of its detectors, counted from 0."""
        return replace(self, operator=self.operator.of_detectors(chosen), detectors=self.detectors[chosen])

    def data_of(self, signals: Array) -> tuple[Array, Array]:
        """Return the data of `signals`, ``(frame, detector, time)``, and the unit of each frame's image.

        Those units keep sums of squares in range, whatever the digitiser's scale.
        """
        backend = self.operator.backend
        signals = backend.take(signals)
        peaks = abs(signals).max(axis=(1, 2), keepdims=True)
        peaks = (peaks + (peaks == 0)).astype(np.float32)
        data = self.operator.data_of(signals[:, backend.take(self.detectors)] / peaks)
        return data / np.float32(self.operator.scale), peaks * np.float32(self.operator.scale)

    def own(self, data: Array) -> Array:
        """Return its own detectors' part of the `data` of all."""
        return data[:, self.operator.backend.take(self.detectors)]

    def fidelity(self, data: Array) -> DataFidelity:
        """Return what a solver descends."""
        return DataFidelity(self.operator, data, self.weights)

    @cached_property
    def gram(self) -> Floats:
        """The typical eigenvalue of ``A Aᵀ`` at each frequency, over the largest."""
        return np.asarray(to_numpy(self.operator.gram())[::2], float)

    @cached_property
    def damping(self) -> Floats:
        """What is added to each eigenvalue before it is inverted."""
        frequencies = self.operator.frequencies
        shares = self.gram / (self.gram.sum() or 1)
        noise = self.noise * (shares @ self.gram) / (shares @ self.power or 1)
        fall = (frequencies / (shares @ frequencies or 1) + _SPECTRUM_KNEE) ** 2
        return np.asarray(self.least_damping + _NOISE_DAMPING * noise * fall)

    @cached_property
    def gains(self) -> Array:
        """F, for each value of the data."""
        return self.for_values(1 / (self.gram + self.damping))

    @cached_property
    def band_gains(self) -> Floats:
        """F for each frequency, faded where the damping rules. Noise there would outweigh any residual."""
        return np.asarray(self.gram**2 / (self.gram + self.damping) ** 3)

    def power_in_band(self, data: Array) -> Floats:
        """Return the power of each trace of `data` under the `band_gains`, as ``(frame, detector)``."""
        return np.asarray(to_numpy(data * data) @ np.repeat(self.band_gains, 2).astype(np.float32), float)

    @cached_property
    def weights(self) -> SpectralWeights:
        """F, with its step length."""
        return SpectralWeights.of(self.operator, self.gains)

    def for_values(self, gains: Floats) -> Array:
        """Return real `gains` by frequency as gains for the real and the imaginary part of each term."""
        return self.operator.backend.take(np.repeat(gains, 2, axis=-1).astype(np.float32))


def fourier_terms(data: Array) -> Floats:
    """Return the `data` of one frame as complex terms, ``(detector, frequency)``, on the host."""
    return np.asarray(to_numpy(data)[0].view(np.complex64))


def spread_over(count: int, chosen: int) -> Floats:
    """Return so many `chosen` numbers under `count`, one from each equal run, or all if there are no more.

    They lie unevenly within their runs, so that they make no grating lobes and opposite detectors differ.
    """
    chosen = min(chosen, count)
    edges = np.arange(chosen + 1) * count // max(chosen, 1)
    return np.asarray(edges[:-1] + ((np.arange(chosen) + 1) * _GOLDEN % 1 * np.diff(edges)).astype(int))
