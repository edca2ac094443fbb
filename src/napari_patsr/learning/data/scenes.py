"""Training examples for a real probe: tiles of a scene that fills its field.

A tile then holds the artefacts of its neighbours, and may be far fainter than they are, as in use.
"""

import itertools
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.grid import Grid
from ...core.medium import Medium
from ...core.progress import Progress
from ...core.scan import Scan
from ...core.transducer import Transducer
from ...kernels.device import Backend
from ...phantoms.random_objects import SIDE
from ...signals.filters import apply_gain, band_gain, padded_frequencies
from ..networks.inputs import DECONVOLVED, Frames
from ..rigs import Rig
from .scans import training_scan

# All are judgements, with which "dudounet-probe" was trained.
_MOST_EMPTY = 0.6  # of a scene's tiles
_EMPTY = 0.01  # their brightness
_LEAST_BRIGHTNESS = 0.25  # of the others
_MOST_SHIFT = 24  # pixels: to either side, and twice that downward

# The probes of a varied rig.
_FREQUENCY_FACTORS = (0.45, 1.5)  # of the stated centre
_BANDWIDTHS = (0.55, 1.3)
_MOST_ORDER = 3  # of Butterworth's band-pass
_FILLS = (0.6, 0.95)  # an element's width over the pitch
_RESPONSE_SAMPLES = 256

# What calibration leaves. The first two are standard deviations, for errors of the middle size.
_PHASE_ERRORS = (0.2, 0.0, 0.1)  # radians, by power of the octaves from the centre; a slope is mostly a delay
_GAIN_ERRORS = (0.0, 0.2, 0.1)  # nepers, likewise
_ERROR_OCTAVES = 1.5  # beyond so many, the errors stay as they are
_ELEMENT_GAIN_ERROR = 0.05


def scene_tiles(
    objects: Floats,
    rig: Rig,
    rng: np.random.Generator,
    backend: Backend,
    *,
    medium: Medium | None,
    progress: Progress,
) -> tuple[Floats, Floats]:
    """Lay `objects` side by side in the rig's field, in as many scenes as they fill, and scan those.

    Return each object's inputs and truth, both ``(example, row, column, channel)``. A whole scene has a
    peak of 1.
    """
    rows, columns = (max(length // SIDE, 1) for length in rig.grid.shape)
    spans = ([slice(i * SIDE, (i + 1) * SIDE) for i in range(count)] for count in (rows, columns))
    places = list(itertools.product(*spans))
    inputs = []
    truths = []
    for some in np.array_split(objects, -(-len(objects) // len(places))):
        used = [places[i] for i in rng.permutation(len(places))[: len(some)]]
        scene = np.zeros((rows * SIDE, columns * SIDE), np.float32)
        for place, one, brightness in zip(used, some, _brightnesses(len(some), rng), strict=True):
            scene[place] = one * brightness
        drawn = _drawn(replace(rig, grid=replace(rig.grid, shape=scene.shape)), rng)
        scan = training_scan(
            scene[None], drawn, rng, backend, medium=medium, cleaning_errors=False, progress=progress
        )
        scan = _miscalibrated(scan, rng, backend)
        (channels,) = DECONVOLVED.of(Frames(scan.signals, scan, drawn.grid, backend))
        inputs += [channels[place] for place in used]
        truths += [scene[place] / scene.max() for place in used]
    return np.array(inputs), np.array(truths)[..., None]


def _brightnesses(count: int, rng: np.random.Generator) -> Floats:
    """Return those of a scene's tiles. At least one is not empty."""
    is_empty = rng.random(count) < rng.uniform(0, _MOST_EMPTY)
    is_empty[rng.integers(count)] = False
    return np.where(is_empty, _EMPTY, rng.uniform(_LEAST_BRIGHTNESS, 1, count))


def _drawn(rig: Rig, rng: np.random.Generator) -> Rig:
    """Return a varied rig with another band and element width, and its field moved a little."""
    line = rig.detectors.line
    frequency = rig.center_frequency
    if not (rig.varied and line and frequency):
        return rig
    grid = rig.grid
    x, y = grid.center + grid.pixel_size * _MOST_SHIFT * rng.uniform((-1, 0), (1, 2))
    centre = frequency * np.exp(rng.uniform(*np.log(_FREQUENCY_FACTORS)))
    frequencies = np.fft.rfftfreq(_RESPONSE_SAMPLES, 1 / rig.sampling_rate)[1:]
    detuning = (frequencies / centre - centre / frequencies) / rng.uniform(*_BANDWIDTHS)
    gain = (1 + detuning ** (2 * rng.integers(1, _MOST_ORDER + 1))) ** -0.5
    # The inputs hold nothing finer than their pixels, and that would be slow to simulate.
    gain *= band_gain(frequencies, 0, rig.sound_speed / (2 * grid.pixel_size))
    # The phase is left out, as deconvolution would undo it.
    pulse = np.fft.fftshift(np.fft.irfft(np.append(0, gain)))
    width = line.pitch * rng.uniform(*_FILLS)
    transducer = Transducer.measured(pulse, rig.sampling_rate, _RESPONSE_SAMPLES // 2, width)
    acquisition = replace(rig.acquisition, transducer=transducer)
    return replace(rig, acquisition=acquisition, grid=Grid(grid.shape, grid.pixel_size, (x, y)))


def _miscalibrated(scan: Scan, rng: np.random.Generator, backend: Backend) -> Scan:
    """Give a scan uneven elements, and a response that differs from the stated one as an estimate does."""
    gains = rng.normal(1, _ELEMENT_GAIN_ERROR, (scan.signals.shape[-2], 1))
    signals = scan.signals * backend.take(gains.astype(np.float32))
    if centre := scan.transducer and scan.transducer.center_frequency:
        ratios = padded_frequencies(scan.samples, scan.sampling_rate) / centre
        octaves = np.log2(ratios.clip(2**-_ERROR_OCTAVES, 2**_ERROR_OCTAVES))
        errors = rng.uniform(0, 2) * (rng.normal(0, _GAIN_ERRORS) + 1j * rng.normal(0, _PHASE_ERRORS))
        signals = apply_gain(signals, np.exp(np.polynomial.polynomial.polyval(octaves, errors)), backend)
    return replace(scan, signals=signals)
