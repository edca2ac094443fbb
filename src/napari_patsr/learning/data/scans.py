"""Training scans: simulated, with the noise and the errors of a real rig."""

from dataclasses import replace

import numpy as np

from ...calibration.manual import calibrate
from ...core.arrays import Array, Floats
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.progress import Progress
from ...core.scan import Scan
from ...kernels.device import Backend
from ...physics.simulation import simulate
from ...signals.artefacts import without_offset
from ...signals.filters import apply_gain, band_gain, padded_frequencies, phase_shift
from ..rigs import Rig

# Judgements, with which the shipped models were trained.
_WRONG_SPEED_SHARE = 0.25  # of the scans
_FOCUS_ERROR = 0.05  # pixels: the standard deviation of the radius that autofocus finds
_PHASE_ERROR = 4  # degrees: that of the phase that cleaning finds
_NO_OFFSET_SHARE = 0.6  # of the scans, whose traces lose their mean
# The longest wave that is left, in pixels. Each is as likely: no limit, about the 50 kHz that cleaning
# removes by default, at pixels of 0.16 mm, or any in a range.
_UNFILTERED = 1e6
_DRIFT_REMOVED = 190
_HIGH_PASSED = (15, 100)


def training_scan(
    truths: Floats,
    rig: Rig,
    rng: np.random.Generator,
    backend: Backend,
    *,
    medium: Medium | None,
    cleaning_errors: bool,
    progress: Progress,
) -> Scan:
    """Scan `truths` on a drawn `rig`, with its noise and its errors of sound speed and radius."""
    true_speed = rig.sound_speed
    if rig.speed_error and rng.random() < _WRONG_SPEED_SHARE:
        true_speed *= 1 + rig.speed_error * rng.triangular(-1, 0, 1)
    scan = simulate(
        Image(backend.take(truths), rig.grid),
        acquisition=rig.acquisition,
        samples=rig.samples,
        sound_speed=true_speed,
        medium=medium,
        progress=progress,
    ).restated(sound_speed=rig.sound_speed)
    signals = scan.signals
    signals += _noise_for(signals, rig.snr, rng, backend)
    if cleaning_errors:
        signals = _as_cleaned(signals, scan, rig.grid, rng, backend)
    if circle := scan.detectors.circle:
        error = rng.uniform(-1, 1) * rig.radius_error * circle.radius
        error += rng.normal(0, _FOCUS_ERROR) * rig.grid.pixel_size
        scan = calibrate(scan, radius=circle.radius + error)
    return replace(scan, signals=signals)


def _noise_for(signals: Array, snr: tuple[float, float], rng: np.random.Generator, backend: Backend) -> Array:
    """Return one draw of white noise, at a level of its own for each frame."""
    xp = backend.xp
    levels = 10 ** (-rng.uniform(*snr, (len(signals), 1, 1)) / 20)
    noise = xp.random.default_rng(int(rng.integers(2**31))).standard_normal(
        signals.shape[1:], dtype=np.float32
    )
    amplitudes = xp.sqrt((signals**2).mean(axis=(1, 2), keepdims=True))
    return noise * (backend.take(levels.astype(np.float32)) * amplitudes)


def _as_cleaned(signals: Array, scan: Scan, grid: Grid, rng: np.random.Generator, backend: Backend) -> Array:
    """Leave what cleaning leaves: a phase that is slightly off, and the longest waves missing."""
    longest = grid.pixel_size * rng.choice((_UNFILTERED, _DRIFT_REMOVED, rng.uniform(*_HIGH_PASSED)))
    gain = band_gain(padded_frequencies(scan.samples, scan.sampling_rate), scan.sound_speed / longest, np.inf)
    if rng.random() < _NO_OFFSET_SHARE:
        signals = without_offset(signals, backend.xp)
    return apply_gain(signals, gain * phase_shift(rng.normal(0, _PHASE_ERROR)), backend)
