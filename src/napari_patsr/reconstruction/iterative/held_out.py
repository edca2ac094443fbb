"""Cross-validation: some detectors make an image, and others judge it."""

import numpy as np
import scipy

from ...core.arrays import Array, Floats, to_numpy
from .least_squares import LeastSquares, fourier_terms, spread_over

# Judgements of accuracy against time.
_MOST_USED = 64  # so many record all of the long waves, which converge last
_MOST_HELD_OUT = 32
_HELD_OUT_SHARE = 1 / 8  # of an array that has none to spare
_FILTER_SMOOTHING = 1 / 20  # of the number of frequencies


def split(count: int) -> tuple[Floats, Floats]:
    """Return the detectors to use and those to hold out, of so many. Under 8, none is held out."""
    held_out = spread_over(count, min(max(int(count * _HELD_OUT_SHARE), count - _MOST_USED), _MOST_HELD_OUT))
    rest = np.delete(np.arange(count), held_out)
    return rest[spread_over(len(rest), _MOST_USED)], held_out


class HeldOut:
    """The judge of images of one frame: the `problem` of the held-out detectors, and their `data`."""

    def __init__(self, problem: LeastSquares, data: Array) -> None:
        self._problem = problem
        self._data = data

    def residual(self, image: Array) -> float:
        """Return the weighted power that an `image`, ``(1, row, column)``, leaves of a typical trace.

        The mean is geometric, since one detector may have the only view of a straight vessel.
        """
        residual = self._data - self._problem.operator.forward(image)
        powers = to_numpy((residual * residual * self._problem.gains).sum(axis=2))
        return float(np.exp(np.log(powers + np.finfo(np.float32).tiny).mean()))

    def unexplained(self, image: Array) -> float:
        """Return the share of the weighted power that is left once one smooth filter is fitted to all traces.

        That forgives a gain, a band and a phase, so images of any method compare. Frequencies that hold
        only noise do not count.
        """
        problem = self._problem
        signal_share = np.maximum(1 - problem.noise / (problem.power + np.finfo(float).tiny), 0)
        weights = np.sqrt(to_numpy(problem.gains)[::2]) * signal_share
        measured = fourier_terms(self._data) * weights.astype(float)
        simulated = fourier_terms(problem.operator.forward(image)) * weights.astype(float)
        cross = _smooth_cross_spectrum(measured, simulated)
        power = _smooth_cross_spectrum(simulated, simulated).real
        residual = measured - simulated * cross / (power + np.finfo(float).tiny)
        return float(np.vdot(residual, residual).real / (np.vdot(measured, measured).real or 1))


def _smooth_cross_spectrum(first: Floats, second: Floats) -> Floats:
    """Return the cross-spectrum of two sets of terms, ``(detector, frequency)``, summed and smoothed."""
    cross = (first * second.conj()).sum(axis=0)
    return np.asarray(scipy.ndimage.gaussian_filter1d(cross, _FILTER_SMOOTHING * len(cross)))
