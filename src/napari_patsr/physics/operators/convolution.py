"""The operator of model-based reconstruction: a histogram of distances, convolved with one pulse.

A point of area A at the distance r gives a signal whose transform over τ = ct is

    3D waves:  A h ik / 4πr · exp(−ikr) H(k)        for a sheet of thickness h
    2D waves:  A √(ik / 8πr) · exp(−ikr) H(k)       a wavelength or more from the detector

where H is the transducer's response. Only the delay and the spreading depend on r, so no table is needed. Up
to the grid's Nyquist limit points stand exactly for a band-limited image, so no pixel is split.
Attenuation depends on both r and k. It is a sum of a few products, each of which takes one more FFT.
"""

import copy
import math
from collections.abc import Iterable
from functools import reduce
from operator import iadd
from typing import Self

import numpy as np
import scipy

from ...core.acquisition import Acquisition
from ...core.aperture import Circle
from ...core.arrays import Array, Floats, smooth_step
from ...core.choices import Device
from ...core.grid import Grid
from ...core.traces import analytic_signal
from ...core.transducer import BAND_EDGE, Transducer
from ...kernels.device import backend_for
from ...kernels.rays import ExtraPath
from ..attenuation import separated_transmission
from ..travel_times import extra_path_of
from .faces import BAND_POINTS, Accuracy, Bins, Faces, distances_to_faces
from .uniform import SHEET, require_reach, rows_in_front

# These keep the data within 3 % of the exact operator's; the tests hold that.
_BINS_PER_HALF_WAVE = 3  # at the highest frequency
_FACE_TOLERANCE = 0.03  # from the worst angle and distance
_ATTENUATION_TOLERANCE = 0.01
# Judgements.
_MARGIN = 24  # shortest half waves at each end of the window, besides the pulse
_NEAR_SHARE = 0.08  # of the field's side: so near a face, its model may be less exact
_FADE = 4  # shortest half waves over which the ends of the record are faded
# Of the power that a pulse spreads outside the band where the record cuts it. From 0.03 to 0.3 did alike on
# cut records of the simulated rigs of tests/rigs.py, with seed 0.
_CUT_SHARE = 0.03
# The share of the paths that must be cut for that. Where only corners are, their own shorter steps suffice.
_DEEP_CUT = 0.1
_PROBES = 24  # places along each side of the grid, to find that share


class ConvolutionOperator:
    """From an image to the Fourier terms of each trace, for any rig.

    The traces are cut to the times at which the pixels' pulses arrive, and multiplied by a time gain that
    undoes their spreading. The data are ``(frame, detector, value)``, with the real and imaginary part of
    each term side by side. The medium is uniform, but for the delays of the acquisition's own, or of an
    `extra_path` in their place.

    Attributes
    ----------
    frequencies
        Of the terms, in hertz.
    scale
        What signals are multiplied by.
    """

    def __init__(
        self,
        grid: Grid,
        acquisition: Acquisition,
        samples: int,
        device: Device,
        extra_path: ExtraPath | None = None,
    ) -> None:
        self.grid = grid
        self.backend = backend = backend_for(device)
        extra_path = extra_path or extra_path_of(acquisition, grid)
        transducer = acquisition.transducer or Transducer()
        detectors = acquisition.detectors
        speed = acquisition.sound_speed
        step = acquisition.sample_length
        half_wave = max(grid.pixel_size, step, speed / (2 * transducer.top(BAND_EDGE)))
        nearest, farthest = distances_to_faces(grid, detectors, transducer.width)
        if extra_path is not None:
            nearest += float(extra_path.values.min())
            farthest += float(extra_path.values.max())
        start, end = acquisition.reach(samples)
        require_reach((start, end), (nearest, farthest))
        fade_length = _FADE * half_wave
        unrecorded = _share_outside(grid, detectors.positions, start + fade_length, end - fade_length)

        # The window is whole samples, so that one FFT of a trace gives the same terms as one of a histogram.
        before, after = (speed * time + _MARGIN * half_wave for time in transducer.extent)
        nearest = max(nearest, start - after)
        farthest = min(farthest, end + before)
        self._first_sample = math.floor((nearest - before - start) / step)
        self._samples = scipy.fft.next_fast_len(
            math.ceil((farthest + after - start) / step) - self._first_sample, real=True
        )
        origin = start + self._first_sample * step
        length = self._samples * step
        self._terms = min(math.ceil(length / (2 * half_wave)), self._samples // 2)
        self.frequencies = frequencies = np.arange(self._terms) * speed / length
        self._bins = scipy.fft.next_fast_len(math.ceil(_BINS_PER_HALF_WAVE * length / half_wave), real=True)
        power = 0.5 if acquisition.waves == 2 else 1.0
        wavenumbers = np.linspace(0, math.pi / half_wave, BAND_POINTS)
        amplitudes = wavenumbers**power * np.abs(transducer.response(wavenumbers * speed / math.tau))
        self._faces = Faces(
            grid,
            detectors,
            transducer.width,
            Bins(origin, length / self._bins, self._bins),
            Accuracy(
                wavenumbers, amplitudes, _FACE_TOLERANCE, _NEAR_SHARE * max(grid.shape) * grid.pixel_size
            ),
            backend,
            acquisition.trace_gains,
            extra_path,
        )

        middle = (nearest + farthest) / 2

        def time_gain(distances: Floats) -> Floats:
            return np.asarray((np.maximum(distances, _MARGIN * half_wave) / middle) ** power)

        def window(count: int) -> Floats:
            travel = origin + np.arange(count) * length / count
            inside = np.minimum(travel - max(start, origin), min(end, origin + length) - travel)
            return np.asarray(time_gain(travel) * smooth_step(inside / fade_length))

        distances = origin + np.arange(self._bins) * length / self._bins
        in_reach = (distances > nearest - half_wave) & (distances < farthest + half_wave)
        self._coarse = 2 * scipy.fft.next_fast_len(self._terms + 1, real=True)
        self._record_window = backend.take(window(self._samples).astype(np.float32))
        self._window = backend.take(window(self._coarse).astype(np.float32))
        self._in_front = backend.take(rows_in_front(detectors, grid))

        # Sharing a pixel linearly between two bins blurs by sinc², which is undone here.
        ik = 1j * math.tau * frequencies / speed
        wave = np.sqrt(ik / (8 * math.pi * middle)) if power < 1 else SHEET * ik / (4 * math.pi * middle)
        binning = np.sinc(np.arange(self._terms) / self._bins) ** 2
        pulse = wave * transducer.response(frequencies) * grid.pixel_size**2 / length / binning
        self.scale: float = 1 / (float(np.abs(pulse).max()) or 1)
        spreading = in_reach * (middle / np.maximum(distances, half_wave)) ** power
        by_distance, by_frequency = separated_transmission(
            acquisition, distances, frequencies, pulse, _ATTENUATION_TOLERANCE
        )
        pulses = by_frequency * pulse * self.scale
        self._pulses = backend.take(pulses.astype(np.complex64))
        self._spreadings = backend.take((by_distance * spreading).astype(np.float32))
        products = (by_distance * in_reach) @ by_distance.T / max(in_reach.sum(), 1)
        self._power = (products @ pulses * pulses.conj()).real.sum(axis=0)  # the mean over the distances
        # A straight array's fit converges without this, and the measured wires come out hazier with it.
        if unrecorded and detectors.facing is None:
            share = _CUT_SHARE * min(unrecorded / _DEEP_CUT, 1) ** 2
            self._power = np.maximum(self._power, share * _when_cut(self._power, fade_length / length))
        self._overlap = _overlap(grid, detectors.positions, frequencies / speed)

    def of_detectors(self, chosen: Floats) -> Self:
        """Return the same operator for some of its detectors."""
        other = copy.copy(self)
        other._faces = self._faces.of_detectors(chosen)
        other._overlap = self._overlap * other._faces.detectors / self._faces.detectors
        return other

    def gram(self) -> Array:
        """Return the typical eigenvalue of ``A Aᵀ`` for each value of the data, over the largest."""
        gain = self._power * np.minimum(1 + self._overlap, self._faces.detectors)
        return self.backend.take(np.repeat(gain / (gain.max() or 1), 2))

    def data_of(self, signals: Array) -> Array:
        """Return signals, ``(frame, detector, time)``, as this operator's data."""
        backend = self.backend
        first = max(self._first_sample, 0)
        recorded = signals[..., first : self._first_sample + self._samples]
        traces = backend.xp.zeros((*signals.shape[:2], self._samples), np.float32)
        traces[..., first - self._first_sample :][..., : recorded.shape[-1]] = recorded
        terms = backend.rfft(traces * self._record_window)[..., : self._terms]
        return self._as_data(terms * np.float32(self.scale / self._samples))

    def forward(self, images: Array) -> Array:
        """Return the data of `images`."""
        backend = self.backend
        histograms = self._faces.spread(images * self._in_front)
        terms = _total(
            backend.rfft(histograms * spreading)[..., : self._terms] * pulse
            for spreading, pulse in zip(self._spreadings, self._pulses, strict=True)
        )
        return self._as_data(self._windowed(terms))

    def adjoint(self, data: Array) -> Array:
        """Apply the transpose of `forward`."""
        backend = self.backend
        terms = backend.xp.ascontiguousarray(data).view(np.complex64).copy()
        terms[..., 0] = 0
        terms = self._windowed(terms) * np.float32(self._bins / 2)
        histograms = _total(
            backend.irfft(terms * pulse.conj(), self._bins) * spreading
            for spreading, pulse in zip(self._spreadings, self._pulses, strict=True)
        )
        return self._faces.gather(histograms) * self._in_front

    def _windowed(self, terms: Array) -> Array:
        traces = self.backend.irfft(terms, self._coarse)
        return self.backend.rfft(traces * self._window)[..., : self._terms]

    def _as_data(self, terms: Array) -> Array:
        terms = self.backend.xp.ascontiguousarray(terms)
        terms[..., 0] = 0  # a trace's offset is the digitiser's
        return terms.view(np.float32)


def _total(parts: Iterable[Array]) -> Array:
    """Add arrays into the first, which `sum` would copy."""
    return reduce(iadd, parts)


def _share_outside(grid: Grid, positions: Floats, shortest: float, longest: float) -> float:
    """Return about what share of the paths from the pixels to the detectors is not between two lengths."""
    x, y = (np.linspace(places[0], places[-1], _PROBES) for places in (grid.x, grid.y))
    paths = np.hypot(x - positions[:, 0, None, None], y[:, None] - positions[:, 1, None, None])
    return float(((paths < shortest) | (paths > longest)).mean())


def _when_cut(power: Floats, fade_share: float) -> Floats:
    """Return the `power` of a pulse that is cut at its peak, by a fade over a share of the window.

    It reaches far outside the band. A fit that took those frequencies for weakly measured ones would raise
    them, and then need steps a hundred times shorter.
    """
    pulse = analytic_signal(np.fft.fftshift(np.fft.irfft(np.sqrt(np.abs(power)), 2 * len(power))))
    cut = pulse * smooth_step(np.linspace(-0.5, 0.5, len(pulse), endpoint=False) / fade_share + 0.5)
    return np.asarray((np.abs(np.fft.rfft([cut.real, cut.imag])[:, :-1]) ** 2).sum(axis=0))


def _overlap(grid: Grid, positions: Floats, cycles: Floats) -> Floats:
    """Return how many other detectors record the same plane wave as each, at so many `cycles` a metre.

    A grid of width D tells waves apart whose directions differ by a wavelength over D.
    """
    x, y = (positions - grid.center).T
    _, span = Circle((0, 0), 1, np.arctan2(y, x)).opening()
    density = len(positions) / np.clip(span, 1e-3, math.pi)  # opposite detectors record the same waves
    return np.asarray(density / np.maximum(cycles * max(grid.shape) * grid.pixel_size, 1e-3))
