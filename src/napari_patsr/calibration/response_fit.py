"""Blind deconvolution: an image and a smooth change of the transducer's response, fitted together.

The logarithm of the change is a cubic spline in the frequency. Before each step of FISTA it takes one step of
Gauss-Newton toward the data of the extrapolated image, so the solver's momentum carries both.

Least squares alone would explain any scan by a blurred image and no blur in the transducer. A likelihood has
one more term, the logarithm of the filter's determinant (as in Bell and Sejnowski, Neural Comput. 7, 1129,
1995). With it, the amplitude rests where each measured octave loses as much to the penalty as the next.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, to_numpy
from ..core.progress import Progress
from ..reconstruction.iterative.data_fidelity import DataFidelity
from ..reconstruction.iterative.least_squares import LeastSquares
from ..reconstruction.iterative.priors import TotalVariation, total_variation
from ..reconstruction.iterative.solvers import Fista
from .spline import OCTAVE_KNEE, Spline

# These were chosen on the simulated rigs of tests/rigs.py, with seed 0. The penalties on the spline are over
# the weighted power of the data.
_SPARSITY = 0.25
_KNOT_SPACING = 0.2  # of the mean frequency
_LOG_KNOT_SPACING = 0.25  # of the amplitude's, which is a spline in the logarithm of the frequency
_SLOPE_PENALTY = 0.02  # on the phase, over that on its curvature
_AMPLITUDE_STIFFNESS = 2e-3
_AMPLITUDE_RIDGE = 1e-3
_PHASE_ONLY_STEPS = 8  # a first image is too rough to tell amplitudes
# Of the amplitude, beside its mean. Raising it hides what the penalty dislikes, such as the smooth bulk of
# the measured mouse, which then comes out hollow. The simulated rigs need no more than this.
_LARGEST_RISE = 1.5
# A fit that leaves more than this share of the data knows less of the amplitude than the spectrum does.
TRUSTED_RESIDUAL = 0.13


@dataclass(frozen=True)
class Schedule:
    """How a fit is run.

    Attributes
    ----------
    variation
        The weight of the image's total variation at the end, over its RMS.
    easing
        How many times that it starts at.
    stiffness
        The penalty on the phase's curvature.
    delay_penalty
        That on the mean delay, in radians at the mean frequency.
    """

    steps: int
    variation: float
    stiffness: float
    delay_penalty: float = 0.0
    fits_amplitude: bool = True
    easing: float = 1.0


class Fitted(NamedTuple):
    """For each start: the response; its cost, least for the best; the share of the data left; the image."""

    responses: Floats
    costs: Floats
    residuals: Floats
    images: Floats


class ResponseFit:
    """Fits to one `frame`, from some starts side by side.

    Parameters
    ----------
    problem
        Its operator has the `amplitude`, and no phase.
    frequencies, amplitude, starts
        The responses to start from are ``(start, frequency)``.
    """

    def __init__(
        self,
        problem: LeastSquares,
        frame: Floats,
        frequencies: Floats,
        amplitude: Floats,
        starts: Floats,
        schedule: Schedule,
    ) -> None:
        self._problem = problem
        self._starts = starts
        self._schedule = schedule
        self._terms = problem.data_of(frame[None])[0].view(np.complex64)
        own = problem.operator.frequencies
        assumed = np.interp(own, frequencies, amplitude)
        self._first_changes = np.array([np.interp(own, frequencies, start) for start in starts]) / assumed

        self._band = band = assumed**2 / (assumed**2).sum()
        ratios = own / (band @ own)
        self._octaves = 1 / (ratios + OCTAVE_KNEE)
        self._ratios = np.minimum(frequencies, own[-1]) / (band @ own)
        # A delay is a straight line in the phase, and a filter's flank one in the logarithms.
        self._phase = Spline(ratios, _KNOT_SPACING, len(starts))
        self._amplitude = Spline(np.log(ratios + OCTAVE_KNEE), _LOG_KNOT_SPACING, len(starts))
        delay = band @ np.gradient(self._phase.basis, ratios, axis=0)
        self._phase.penalty = schedule.delay_penalty * np.outer(delay, delay) + self._phase.roughness(
            1e-9, _SLOPE_PENALTY * schedule.stiffness, schedule.stiffness
        )
        self._amplitude.penalty = self._amplitude.roughness(_AMPLITUDE_RIDGE, 0, _AMPLITUDE_STIFFNESS)

    def run(self, progress: Progress) -> Fitted:
        """Return the responses at the starts' frequencies. Beyond the operator's, the change stays level."""
        schedule = self._schedule
        fidelity = self._fidelity()
        prior = TotalVariation(fidelity.operator.backend, schedule.variation, _SPARSITY, fidelity.rms_image)
        solver = Fista(fidelity, prior)
        for step in range(1, schedule.steps + 1):
            prior.weight = schedule.variation * schedule.easing ** (1 - step / schedule.steps)
            solver.step()
            self._refit(solver, with_amplitude=schedule.fits_amplitude and step > _PHASE_ONLY_STEPS)
            solver.fidelity = fidelity = self._fidelity()
            prior.scale = fidelity.rms_image
            progress(step / schedule.steps)
        # The solver's own objective, less its sparsity, which would favour a hollow disc.
        penalty = 2 * schedule.variation * total_variation(solver.images) / (prior.scale + 1e-30)
        residuals = to_numpy(fidelity.relative_residual(solver.images))
        costs = residuals + to_numpy(penalty).ravel() / fidelity.operator.grid.size
        trust = 1 / (1 + (residuals[:, None] / TRUSTED_RESIDUAL) ** 4)
        amplitude = trust * self._amplitude.at(np.log(self._ratios + OCTAVE_KNEE))
        change = np.exp(amplitude + 1j * self._phase.at(self._ratios))
        return Fitted(self._starts * change, costs, residuals, to_numpy(solver.images))

    def _change(self) -> Floats:
        """Return each response over the operator's, ``(start, term)``."""
        return np.asarray(self._first_changes * np.exp(self._amplitude.values + 1j * self._phase.values))

    def _gains(self) -> Floats:
        """Return the weights of data from which that change has been taken out."""
        power = np.abs(self._change()) ** 2
        power /= (power * self._problem.gram).max(axis=1, keepdims=True)
        return np.asarray(power / (power * self._problem.gram + self._problem.damping))

    def _fidelity(self) -> DataFidelity:
        problem = self._problem
        undoing = problem.operator.backend.take((1 / self._change()[:, None]).astype(np.complex64))
        weights = problem.weights._replace(gains=problem.for_values(self._gains()[:, None]))
        return DataFidelity(problem.operator, (self._terms * undoing).view(np.float32), weights)

    def _refit(self, solver: Fista, *, with_amplitude: bool) -> None:
        measured, simulated = (
            data.view(np.complex64) for data in (solver.fidelity.data, solver.simulated_extrapolated)
        )
        gains = self._gains()
        cross = gains * to_numpy((measured * simulated.conj()).sum(axis=1))
        total = np.abs(cross).sum(axis=1, keepdims=True) + np.finfo(float).tiny
        cross /= total
        self._phase.descend(cross.imag, np.abs(cross))
        if with_amplitude:
            lost = cross.real - gains * to_numpy((abs(simulated) ** 2).sum(axis=1)) / total
            shares = gains * self._problem.gram * self._octaves
            lost -= shares * lost.sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
            self._amplitude.descend(lost, np.abs(cross))
            self._amplitude.limit(self._amplitude.values @ self._band + math.log(_LARGEST_RISE))
