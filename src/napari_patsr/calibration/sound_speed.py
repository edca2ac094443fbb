"""Refining the sound speed of a limited view.

Any speed explains such a scan with some image, but only the right one does so without negative pixels.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy

from ..core.arrays import Floats, to_numpy
from ..core.choices import Device
from ..core.grid import Grid
from ..core.planes import batches
from ..core.provenance import with_settings
from ..core.scan import Scan
from ..kernels.device import CPU, home_of
from ..reconstruction.iterative.priors import NonNegative
from ..reconstruction.iterative.problem import SOLVER_DAMPING, InverseProblem
from ..reconstruction.iterative.solvers import fista
from ..signals.artefacts import typical_frame
from ..signals.filters import apply_gain, band_gain, padded_frequencies
from ..signals.peaks import vertex
from ..signals.spectrum import with_assumed_transducer

# Judgements. 3 % covers water from room to body temperature, and most soft tissue.
_STEP = 0.005  # of the speed, between trials
_MOST_STEPS = 7
_TRIAL_ITERATIONS = 30  # of each trial's fit
_KEPT_BAND = 0.6  # of the Nyquist limit
_FEWEST_SAMPLES = 16
_FRAMES_AT_ONCE = 8
_SPLINE_DEGREE = 5  # for resampling the traces


def speed_error(scan: Scan, grid: Grid, device: Device) -> float:
    """Return the share by which the true speed exceeds a clean `scan`'s, up to 3 %.

    It is zero unless a speed 0.5 % away fits the data better, with and without its highest frequencies.
    """
    frame = typical_frame(scan)
    acquisition = with_assumed_transducer(scan).acquisition
    # Every trial must have the same samples.
    kept = scan.times < scan.times[-1] * (1 - _MOST_STEPS * _STEP)
    if kept.sum() < _FEWEST_SAMPLES:
        return 0.0

    def residuals_of(traces: Floats, trials: list[int]) -> list[float]:
        curve = scipy.interpolate.make_interp_spline(scan.times, traces, _SPLINE_DEGREE, axis=1)
        signals = np.array([_resampled(curve, scan, i * _STEP)[:, kept] for i in trials])
        fidelity = InverseProblem(signals, acquisition, grid, device, SOLVER_DAMPING).fidelity
        found = fidelity.relative_residual(fista(fidelity, NonNegative(), _TRIAL_ITERATIONS))
        return list(map(float, to_numpy(found)))

    def is_confirmed(trial: int) -> bool:
        # Stretching moves noise across the edge of the fitted band, which by itself favours a slower speed.
        top = _KEPT_BAND * min(scan.sound_speed / grid.pixel_size, scan.sampling_rate) / 2
        gain = band_gain(padded_frequencies(scan.samples, scan.sampling_rate), 0, top)
        stated, moved = residuals_of(apply_gain(frame, gain, CPU), [0, trial])
        return moved < stated

    residuals: dict[int, float] = {}
    best = 0
    while abs(best) < _MOST_STEPS:
        trials = [i for i in (best - 1, best, best + 1) if i not in residuals]
        residuals |= dict(zip(trials, residuals_of(frame, trials), strict=True))
        before, here, after = (residuals[best + i] for i in (-1, 0, 1))
        if here <= min(before, after):
            return _STEP * (best + vertex(before, here, after)) if best and is_confirmed(best) else 0.0
        best += 1 if after < before else -1
    return 0.0


def retimed(scan: Scan, error: float) -> Scan:
    """Return the signals as they would be at the scan's speed, if the true one exceeds it by `error`."""
    if not error:
        return scan
    signals = np.empty(scan.signals.shape, np.float32)
    for place, batch in batches(scan.signals, _FRAMES_AT_ONCE):
        curve = scipy.interpolate.make_interp_spline(scan.times, to_numpy(batch), _SPLINE_DEGREE, axis=2)
        signals.reshape(-1, *batch.shape[1:])[place] = _resampled(curve, scan, error)
    return with_settings(replace(scan, signals=home_of(scan.signals).take(signals)), scan.settings)


def _resampled(curve: Callable[[Floats], Floats], scan: Scan, error: float) -> Floats:
    return np.asarray(curve((scan.times / (1 + error)).clip(*scan.times[[0, -1]])), np.float32)
