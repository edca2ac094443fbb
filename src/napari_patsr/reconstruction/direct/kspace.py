"""The frequency-wavenumber method for a line (Köstli et al., Phys. Med. Biol. 46, 1863, 2001).

With Q(kx, k) the signals' Fourier transform along the line and cosine transform in τ = ct,

    p₀(kx, z) = 4/π ∫ (kz / k) Q(kx, k) cos(kz z) dkz,    k² = kx² + kz².

The last two transforms are matrix products, so the image lands on any grid without resampling.
"""

import math
from functools import lru_cache

import numpy as np
import scipy
from typing_extensions import override

from ...core.arrays import Array, require_memory
from ...core.detectors import Line
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.progress import Progress
from ...core.scan import Scan
from ...kernels.device import Backend
from ...physics.operators.uniform import require_reach
from ...signals.gaps import gap_filler
from .filter_and_sum import EnvelopeOptions, FilterAndSum, Summation, by_parts

# Judgements, which the comparison with k-Wave's kspaceLineRecon in the tests bears out.
_SPARE_SHARE = 1.1  # The record is cut at this times the farthest pixel's distance,
_SPARE_SAMPLES = 16  # and so many samples more.
_TIME_PADDING = 4  # times the record, which makes linear interpolation of its spectrum accurate
_DEPTH_PADDING = 1.5  # times the greatest depth, so that the image does not wrap


class KSpaceMethod(FilterAndSum[EnvelopeOptions]):
    """The frequency-wavenumber method."""

    name = "kspace"
    label = "k-space (a line)"
    is_quantitative = True

    @override
    def summation(self) -> Summation:
        return by_parts(KSpace(self.scan, self.grid))


class KSpace:
    """The transform for a scan's linear array, onto one grid."""

    def __init__(self, scan: Scan, grid: Grid) -> None:
        if (line := scan.detectors.line) is None:
            raise PatsrError('"kspace" needs evenly spaced detectors on a line along x. Use another method.')
        distances = grid.distances(scan.detectors.positions)
        require_reach(scan.reach, distances)
        needed = int((_SPARE_SHARE * distances[1] - scan.reach[0]) / scan.sample_length) + _SPARE_SAMPLES
        samples = min(needed, scan.samples)
        self._filler = None if line.is_complete else gap_filler(line.slots, line.elements)
        self._rig = (
            Line(line.pitch, line.elements, line.center),
            grid,
            scan.reach[0],
            scan.sample_length,
            samples,
        )

    def __call__(self, traces: Array, backend: Backend, progress: Progress) -> Array:
        """Return the images of `traces`, ``(frame, detector, time)``."""
        if self._filler is not None:
            traces = backend.take(self._filler) @ traces
        images = _plan(*self._rig, backend).images(traces)
        progress(1)
        return images


class _Plan:
    """The tables for one line, grid and time base. `across` is kx, and `down` is kz."""

    def __init__(
        self, line: Line, grid: Grid, start: float, step: float, samples: int, backend: Backend
    ) -> None:
        x = grid.x - line.positions[0, 0]
        depths = grid.y - line.center[1]
        travel = start + step * np.arange(samples)
        padded = math.ceil(_TIME_PADDING * max(travel[-1], -start) / step) + _TIME_PADDING
        self._times = scipy.fft.next_fast_len(padded, real=True)
        width = max(x[-1], line.pitch * len(line.positions)) - min(x[0], 0)
        self._places = 2 * scipy.fft.next_fast_len(math.ceil(width / line.pitch), real=True)
        top = math.pi / max(step, grid.pixel_size)
        spacing = math.tau / (self._times * step)
        across = math.tau * np.fft.rfftfreq(self._places, line.pitch)
        across = across[across <= top]
        down_step = math.pi / (_DEPTH_PADDING * max(travel[-1], depths[-1], top**-1))
        down = np.arange(down_step / 2, top, down_step)
        require_memory(
            64 * len(across) * len(down), "This grid's spectrum", "Use larger pixels or a smaller field."
        )
        k = np.hypot(across[:, None], down)
        self._kept = min(int(k.max() / spacing) + 2, self._times // 2 + 1)
        lower = np.minimum(k // spacing, self._kept - 2)
        part = k / spacing - lower
        gain = down / k * (part <= 1)
        # Linear interpolation in k fades the later samples by sinc², which is undone beforehand.
        window = np.clip(0.5 + travel / step, 0, 1) / np.sinc(travel / (self._times * step)) ** 2
        twice = np.where((across > 0) & (across < 0.9999 * math.pi / line.pitch), 2, 1) / self._places
        along = twice[:, None] * np.exp(1j * across[:, None] * x)
        deep = np.cos(down[:, None] * depths) * (depths >= 0) * (4 / math.pi * down_step * step)
        self._backend = backend
        self._lower = backend.take((lower + self._kept * np.arange(len(across))[:, None]).astype(np.int32))
        delay = np.exp(-1j * spacing * np.arange(self._kept) * start)
        self._delay = backend.take(delay.astype(np.complex64))
        self._window, self._near, self._far, self._deep, self._along = (
            backend.take(array.astype(np.float32))
            for array in (window, gain * (1 - part), gain * part, deep, np.vstack([along.real, -along.imag]))
        )

    def images(self, traces: Array) -> Array:
        backend = self._backend
        xp = self._backend.xp
        spectra = backend.rfft(traces[..., : len(self._window)] * self._window, self._times)
        spectra = backend.rfft((spectra[..., : self._kept] * self._delay).real, self._places, axis=1)
        flat = spectra[:, : len(self._lower)].reshape(len(traces), -1)
        mapped = flat.take(self._lower, axis=1) * self._near + flat.take(self._lower + 1, axis=1) * self._far
        return (xp.concatenate([mapped.real, mapped.imag], axis=1) @ self._deep).swapaxes(1, 2) @ self._along


_plan = lru_cache(maxsize=2)(_Plan)
