"""Training scans of a scene, with the faults of a real rig and the errors that calibration leaves."""

import math
from dataclasses import replace

import numpy as np
import scipy

from ...core.arrays import Floats, to_numpy
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.progress import Progress
from ...core.scan import Scan
from ...core.transducer import Transducer
from ...phantoms.scenes import log_uniform
from ...physics.simulation import simulate
from ..rigs import Rig

FINER = 2  # a scene's pixels along one of the image's

# Every chance and range in this file is a judgement. The shipped "universal" was trained on them. The errors
# of a response are as large as those of `estimate_transducer` on the simulated rigs of tests/rigs.py.
_ROUGH_SHARE = 0.22  # of the scans, which are as far from their operator as measured ones
_WRONG_SPEED_SHARE = 0.2  # of a line's scans
_SPEED_ERROR = 0.0015  # its standard deviation, over the stated speed
_STATED_RESPONSE_ERROR = 0.12  # over that of an estimate
_ROUGH_RESPONSE_ERROR = 0.5  # likewise
_ESTIMATE_FLOORS = (1e-3, 1e-2)  # of the peak gain
_ESTIMATED_WIDTHS = (0.85, 1.15)  # of a line's elements, over the true one
_CLUTTER_LEVELS = (0.1, 1.2)  # over the signals
_COLOURED_SHARE = 0.6  # of the rough scans, whose noise is not white,
_MOST_EXTRA_NOISE = 15  # and stronger by up to so many dB
_OCTAVE_KNEE = 0.15  # of the mean frequency: below it, hertz count alike and not octaves


def faulty_scan(
    scene: Floats,
    rig: Rig,
    rng: np.random.Generator,
    *,
    is_estimated: bool,
    medium: Medium | None,
    progress: Progress,
) -> Scan:
    """Scan a `scene` that is `FINER` than the grid of a `rig`. The scan states the rig, but not its faults.

    The response is further off if it `is_estimated`.
    """
    stated = rig.acquisition
    transducer = stated.transducer or Transducer()
    speed_error = rng.normal(0, _SPEED_ERROR) if rng.random() < _WRONG_SPEED_SHARE else 0
    true_speed = stated.sound_speed * (1 + speed_error) if rig.detectors.line else stated.sound_speed
    source = Image(scene, Grid(scene.shape, rig.grid.pixel_size / FINER, rig.grid.center))
    made = simulate(
        source,
        acquisition=stated,
        samples=rig.samples,
        sound_speed=true_speed,
        medium=medium,
        progress=progress,
    )
    length = scipy.fft.next_fast_len(rig.samples * 5 // 4, real=True)
    frequencies = np.fft.rfftfreq(length, 1 / rig.sampling_rate)
    terms = scipy.fft.rfft(to_numpy(made.signals), length)
    power = (np.abs(terms) ** 2).sum(axis=0, dtype=float) + np.finfo(float).tiny
    ratios = frequencies / np.average(frequencies, weights=power)

    is_rough = rng.random() < _ROUGH_SHARE
    stated_error = _ROUGH_RESPONSE_ERROR if is_rough else _STATED_RESPONSE_ERROR
    terms *= _response_error(ratios, power, rng, 1 if is_estimated else stated_error)
    if is_estimated:  # an estimate has a floor, where the true gain goes on falling
        gains = np.abs(transducer.response(frequencies))
        terms *= gains / np.hypot(gains, log_uniform(rng, *_ESTIMATE_FLOORS))
    terms *= _channel_errors(len(terms), ratios, rng, is_rough=is_rough)
    signals = scipy.fft.irfft(terms, length)[:, : rig.samples]
    if is_rough:
        signals += log_uniform(rng, *_CLUTTER_LEVELS) * _clutter(signals, rng)
    snr = (rig.snr[0] + rig.snr[1]) / 2 + (rig.snr[1] - rig.snr[0]) / 2 * rng.triangular(-1, 0, 1)
    noise = rng.standard_normal(signals.shape, np.float32)
    if is_rough and rng.random() < _COLOURED_SHARE:
        coloured = scipy.fft.rfft(noise, length) * _noise_spectrum(ratios, rng)
        noise = scipy.fft.irfft(coloured, length)[:, : rig.samples]
        snr -= rng.uniform(0, _MOST_EXTRA_NOISE)
    signals += signals.std() * 10 ** (-snr / 20) * noise / noise.std()
    if is_estimated and transducer.width:
        width = transducer.width * rng.uniform(*_ESTIMATED_WIDTHS) if rig.detectors.line else 0.0
        stated = replace(stated, transducer=replace(transducer, width=width))
    return replace(made, signals=signals, acquisition=replace(stated, phase=0.0))


def _response_error(ratios: Floats, power: Floats, rng: np.random.Generator, size: float) -> Floats:
    """Return a smooth gain at frequencies with these `ratios` to the mean. It has next to no delay."""
    size *= log_uniform(rng, 0.4, 1.6)
    octaves = np.log(ratios + _OCTAVE_KNEE)
    amplitude = rng.normal(0, 0.25) * octaves + 0.12 * _smooth_noise(octaves, 0.8, rng)
    amplitude += 0.04 * _smooth_noise(octaves, 0.2, rng)
    phase = rng.normal(0, 0.12) + 0.12 * _smooth_noise(octaves, 0.5, rng)
    phase -= ratios * np.average(phase * ratios, weights=power) / np.average(ratios**2, weights=power)
    phase += rng.normal(0, 0.04) * ratios
    return np.asarray(np.exp(size * (amplitude + 1j * phase)))


def _channel_errors(count: int, ratios: Floats, rng: np.random.Generator, *, is_rough: bool) -> Floats:
    """Return each channel's own gain and delay, ``(detector, frequency)``. Tissue delays neighbours alike."""
    spread = rng.uniform(0.05, 0.25) if is_rough else rng.uniform(0, 0.09)
    gains = np.exp(rng.normal(0, spread, (count, 1)))
    if not is_rough and rng.random() < 0.75:
        return gains
    along = np.linspace(0, 1, count)
    radians = log_uniform(rng, 0.1, 0.6) if is_rough else log_uniform(rng, 0.02, 0.15)
    delays = _smooth_noise(along, 0.04, rng) + rng.normal(0, rng.random(), count)
    return np.asarray(gains * np.exp(1j * radians * (delays - delays.mean())[:, None] * ratios))


def _noise_spectrum(ratios: Floats, rng: np.random.Generator) -> Floats:
    """Return the spectrum of an amplifier's noise, which may drift."""
    octaves = np.log(ratios + _OCTAVE_KNEE)
    return np.asarray(np.exp(0.4 * _smooth_noise(octaves, 0.7, rng) - rng.uniform(0, 1) * octaves))


def _smooth_noise(places: Floats, length: float, rng: np.random.Generator) -> Floats:
    """Return a random curve of unit power at some `places`, which is smooth over a `length`."""
    wavenumbers = rng.normal(0, 1 / length, (8, 1))
    return np.asarray(np.cos(wavenumbers * places + rng.uniform(0, math.tau, (8, 1))).sum(axis=0) / 2)


def _clutter(signals: Floats, rng: np.random.Generator) -> Floats:
    """Return signals that no source in the plane explains, as echoes and sources beside the plane give."""
    count, samples = signals.shape
    shifts = _smooth_noise(np.linspace(0, 1, count), log_uniform(rng, 0.01, 0.2), rng)
    shifts = shifts * log_uniform(rng, 3, 30)
    times = np.arange(samples) - np.rint(shifts + rng.uniform(0, 0.15) * samples).astype(int)[:, None]
    return np.take_along_axis(signals[::-1], times % samples, axis=1)
