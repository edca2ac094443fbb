"""What a network is shown of a scan.

"das" is the radius paper's input: delay-and-sum of 2D waves. "equalised" has two channels, both with
the pulses turned symmetric. In the first, the scan's own spectrum is replaced by a standard one as far
as the noise allows, so that rigs of any band look alike; the second keeps it. "line" is a plain
delay-and-sum image, and "dual" adds the image of the k-space method's spectrum.
"""

import math
from functools import lru_cache

import numpy as np

from ...core.arrays import Array, Floats, to_numpy
from ...core.grid import Grid
from ...core.progress import ignore
from ...core.scan import Scan
from ...kernels.device import Backend
from ...reconstruction.direct.backprojection import Projection
from ...reconstruction.direct.kspace import KSpace
from ...signals.filters import WAVE_PHASE, band_gain, padded_frequencies, phase_shift
from ...signals.noise_floor import noise_floor
from ..networks.architecture import CHANNELS, SIDE


class Spectra:
    """Frames of a clean scan by frequency, as far as pixels of `grid` can show, with symmetric pulses.

    Attributes
    ----------
    cycles
        Each frequency, in cycles a pixel.
    power
        ``(frame, frequency)``: the smoothed mean over the detectors, noise included.
    trust
        The share of `power` that is signal.
    """

    def __init__(self, signals: Array, scan: Scan, grid: Grid, backend: Backend) -> None:
        frequencies = padded_frequencies(scan.samples, scan.sampling_rate)
        self._length = 2 * (len(frequencies) - 1)
        self._samples = scan.samples
        self._backend = backend
        self._projection = Projection(scan, grid)
        signals = backend.take(signals)
        self.scales = backend.xp.maximum(abs(signals).max(axis=(1, 2), keepdims=True), 1e-30)
        # The record's end would otherwise leak into the faint ends of the band.
        taper = np.sin(np.pi / 2 * np.minimum(np.arange(scan.samples)[::-1] / (0.02 * scan.samples), 1)) ** 2
        spectra = backend.rfft(signals * (backend.take(taper.astype(np.float32)) / self.scales), self._length)
        power = to_numpy((abs(spectra) ** 2).mean(axis=1)).astype(float)
        noise = np.maximum(noise_floor(power), 1e-7 * power.max(axis=1, keepdims=True)) + 1e-30
        cycles = frequencies * grid.pixel_size / scan.sound_speed
        self.cycles = cycles[cycles < 0.7]
        self._spectra = spectra[..., : len(self.cycles)]
        self._turn = phase_shift(WAVE_PHASE[scan.waves]) * band_gain(self.cycles, 0, 0.55)
        self.power = np.exp(
            np.log(np.maximum(power[:, : len(self.cycles)], noise)) @ _smoothing(len(self.cycles))
        )
        self.trust = np.maximum(1 - 1.15 * noise / self.power, 0)

    def whitening(self) -> Floats:
        """Return the gain that gives the signal unit power at each frequency, and mutes noise and drift."""
        gain: Floats = np.sqrt(self.trust / self.power) * band_gain(self.cycles, 1 / SIDE, math.inf)
        return gain

    def image(self, gain: Floats | complex) -> Array:
        """Return the delay-and-sum images after a `gain` by frequency, or by frame and frequency."""
        gains = self._backend.take(np.atleast_2d(gain * self._turn).astype(np.complex64))[:, None]
        traces = self._backend.irfft(self._spectra * gains, self._length)[..., : self._samples]
        return self._projection(traces, self._backend, ignore)


def view(
    kind: str, signals: Array, scan: Scan, grid: Grid, backend: Backend, spectra: Spectra | None = None
) -> Floats:
    """Return a network's input, ``(frame, row, column, channel)``, from `spectra` if they are at hand."""
    if kind in ("line", "dual"):
        methods = (Projection, KSpace)[: CHANNELS[kind]]
        images = [method(scan, grid)(backend.take(signals), backend, ignore) for method in methods]
    else:
        spectra = spectra or Spectra(signals, scan, grid, backend)
        equalised = spectra.whitening() * (spectra.cycles + 0.01) ** -0.25
        gains: list[Floats | complex] = [phase_shift(-WAVE_PHASE[2])] if kind == "das" else [equalised, 1]
        images = [spectra.image(gain) for gain in gains]
    return np.stack([to_numpy(unit_peak(image)) for image in images], axis=-1)


def unit_peak(images: Array) -> Array:
    """Scale each image so that its largest magnitude is 1. A blank one stays blank."""
    return images / abs(images).max(axis=(-2, -1), keepdims=True).clip(1e-30, None)


@lru_cache(maxsize=4)
def _smoothing(count: int) -> Floats:
    """Return the matrix that averages over about a tenth of each frequency."""
    places = np.arange(count)
    weights = np.exp(-0.5 * ((places[:, None] - places) / (1.5 + 0.1 * places)) ** 2)
    return np.asarray(weights / weights.sum(axis=0))
