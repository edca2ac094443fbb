"""Random rigs of every kind about one field. Only lengths in pixels matter, so all share a pixel size."""

import math

import numpy as np

from ...core.acquisition import Acquisition
from ...core.arrays import Floats
from ...core.detectors import Detectors, Line, Ring
from ...core.geometry import Geometry
from ...core.grid import Grid
from ...core.transducer import Transducer
from ...core.units import WATER
from ...phantoms.random_objects import SIDE
from ...phantoms.scenes import log_uniform
from ..rigs import Rig

# Every chance and range in this file is a judgement of what labs have. The shipped "universal" was trained on
# them.
_PIXEL_SIZE = 0.1e-3
_SIDE = SIDE * _PIXEL_SIZE
_NYQUIST = WATER / (2 * _PIXEL_SIZE)
_SAMPLING_RATE = 20e6
_CENTRES = (0.18, 0.72)  # of the band, over the grid's Nyquist limit
_LAYOUTS = {"line": 0.3, "arc": 0.3, "ring": 0.32, "irregular": 0.08}
_MOST_DETECTORS = 128  # as densely as twice so many surround a field of twice the side
_QUIET = 0.3 * _SIDE  # of travel, at each end of a record
_RESPONSE_SAMPLES = 256


def random_rig(rng: np.random.Generator, snr: tuple[float, float]) -> Rig:
    """Return a line, an arc, a ring or an irregular array, with any band and perhaps dead channels."""
    centre = log_uniform(rng, *_CENTRES) * _NYQUIST
    wavelength = WATER / centre
    layout = rng.choice(list(_LAYOUTS), p=list(_LAYOUTS.values()))
    if layout == "line":
        line = _line(rng, wavelength)
        width = rng.uniform(0.7, 0.95) * line.pitch
        detectors: Geometry = line
    else:
        width = rng.uniform(0, 1.3) * wavelength if rng.random() < 0.8 else 0.0
        detectors = _irregular(rng) if layout == "irregular" else _curved(rng, is_arc=layout == "arc")
    if rng.random() < 0.2:
        detectors = _with_dead_channels(detectors, rng)
    grid = Grid((SIDE, SIDE), _PIXEL_SIZE)
    nearest, farthest = grid.distances(detectors.positions)
    start = max(nearest - _QUIET, 0)
    acquisition = Acquisition(
        detectors,
        _SAMPLING_RATE,
        time_offset=start / WATER,
        transducer=_transducer(rng, centre, width),
        waves=2 if rng.random() < 0.2 else 3,
    )
    samples = math.ceil((farthest + _QUIET - start) / acquisition.sample_length)
    return Rig(acquisition=acquisition, grid=grid, samples=samples, snr=snr)


def _line(rng: np.random.Generator, wavelength: float) -> Line:
    pitch = max(log_uniform(rng, 0.4, 1.5) * wavelength, _PIXEL_SIZE)
    count = int(np.clip(log_uniform(rng, 0.8, 2.6) * _SIDE / pitch, 16, _MOST_DETECTORS))
    stand_off = log_uniform(rng, 0.03, 0.5)
    return Line(pitch, count, (rng.normal(0, 0.05) * _SIDE, -(0.5 + stand_off) * _SIDE))


def _curved(rng: np.random.Generator, *, is_arc: bool) -> Ring:
    if is_arc:
        span = rng.uniform(80, 200)
    elif rng.random() < 0.3:
        span = rng.uniform(200, 340)
    else:
        span = 360
    count = round(log_uniform(rng, 16 if is_arc else 11, _MOST_DETECTORS))
    middle = rng.uniform(0, 360) if rng.random() < 0.5 else -90
    return Ring(log_uniform(rng, 0.8, 3.5) * _SIDE, count, middle - span / 2, span)


def _irregular(rng: np.random.Generator) -> Detectors:
    count = round(log_uniform(rng, 16, _MOST_DETECTORS))
    angles = np.sort(rng.uniform(0, rng.uniform(2, math.tau), count)) + rng.uniform(0, math.tau)
    outward = np.column_stack([np.cos(angles), np.sin(angles)])
    radii = log_uniform(rng, 0.9, 2.5) * _SIDE * rng.uniform(1, 1.3, (count, 1))
    return Detectors(radii * outward, normals=-outward)


def _with_dead_channels(detectors: Geometry, rng: np.random.Generator) -> Geometry:
    count = len(detectors.positions)
    dead = math.ceil(rng.uniform(0, 0.2) * count)
    first = rng.integers(count - dead)
    is_block = rng.random() < 0.4
    return detectors.with_dead(range(first, first + dead) if is_block else rng.permutation(count)[:dead])


def _transducer(rng: np.random.Generator, centre: float, width: float) -> Transducer:
    """Return a band of no phase. An operator undoes a known phase exactly, so only its errors matter."""
    frequencies = np.fft.rfftfreq(_RESPONSE_SAMPLES, 1 / _SAMPLING_RATE)
    ratios = np.maximum(frequencies / centre, 1e-6)
    kind = rng.random()
    if kind < 0.55:
        gains = _butterworth(ratios, log_uniform(rng, 1.25, 2.6), rng.choice([1, 2, 2, 2, 3]))
    elif kind < 0.8:
        gains = Transducer(centre, rng.uniform(0.5, 1.2)).response(frequencies)
    elif kind < 0.88:
        gains = _butterworth(ratios / 0.6, 1.3, 2) + rng.uniform(0.3, 1) * _butterworth(ratios / 1.4, 1.25, 2)
    else:  # ideal detectors, as far as a simulation's pixels send anything
        gains = np.exp(-2 * (frequencies / _NYQUIST / rng.uniform(0.5, 1)) ** 2)
    top = _SAMPLING_RATE / 2
    pulse = np.fft.fftshift(np.fft.irfft(gains * np.clip(5 * (1 - frequencies / top), 0, 1)))
    return Transducer.measured(pulse, _SAMPLING_RATE, _RESPONSE_SAMPLES // 2, width)


def _butterworth(ratios: Floats, edge: float, order: int) -> Floats:
    """Return the gain of a band from 1 / `edge` to `edge`, at these `ratios` to its centre."""
    return np.asarray(1 / np.sqrt(1 + ((ratios - 1 / ratios) / (edge - 1 / edge)) ** (2 * order)))
