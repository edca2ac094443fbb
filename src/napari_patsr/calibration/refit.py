"""The channels' gains and the transducer's response, refitted to an image as it improves."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Array, Floats, to_numpy
from ..core.traces import tukey
from ..core.transducer import Transducer
from ..reconstruction.iterative.least_squares import LeastSquares
from .spline import OCTAVE_KNEE, Spline

# A fit moves the less, the more of the data is unexplained: the residual's power is added to the curvature,
# times the caution. The response's numbers were chosen on the simulated rigs of tests/rigs.py, with the seeds
# 0 and 100 to 144. Coarser knots leave the ripple that a lone disc's spectrum puts into an estimate, and that
# draws rings around the disc. The gains' are judgements.
_RESPONSE_CAUTION = 3
_KNOT_SPACING = 0.06  # in the logarithm of the frequency
_MOST_SPANS = 64
_PENALTIES = (1e-4, 0, 1.5e-4)  # on the spline, its slope and its curvature, over the weighted power
_GAIN_CAUTION = 5
_LEAST_POWER = 0.05  # of the mean detector's, so that one with little signal keeps its gain
_GAINS = (0.5, 2)
_TAPER = 0.2  # of an impulse response, so that its ends stay at zero


class Refit:
    """What a `problem`'s operator lacks, for one frame. Both parts leave the overall gain at 1.

    Attributes
    ----------
    gains
        Of each trace.
    response
        The true response over the operator's, at its frequencies.
    """

    def __init__(self, problem: LeastSquares) -> None:
        frequencies = problem.operator.frequencies
        self._weights = problem.band_gains
        self._middle = np.average(frequencies, weights=problem.gram + np.finfo(float).tiny) or 1
        self._top = frequencies[-1]
        # Its two curves are the log-amplitude and the phase.
        self._spline = Spline(self._octaves(frequencies), _KNOT_SPACING, 2, _MOST_SPANS)
        self._spline.penalty = self._spline.roughness(*_PENALTIES)
        self.gains = np.ones(len(problem.detectors))
        self.response = np.ones(len(frequencies), complex)

    def _octaves(self, frequencies: Floats) -> Floats:
        return np.asarray(np.log(np.minimum(frequencies, self._top) / self._middle + OCTAVE_KNEE))

    def applied_to(self, transducer: Transducer) -> Transducer:
        """Return the operator's `transducer` with its `response`, which stays level beyond the operator's."""
        pulse = transducer.impulse_response
        assert pulse
        count = len(pulse.values)
        amplitude, phase = self._spline.at(self._octaves(np.fft.rfftfreq(count, 1 / pulse.sampling_rate)))
        values = np.fft.irfft(np.fft.rfft(pulse.values) * np.exp(amplitude + 1j * phase), count)
        tapered = values * tukey(count, _TAPER, periodic=True)
        return replace(transducer, impulse_response=replace(pulse, values=tuple(tapered)))

    def undone(self, problem: LeastSquares, data: Array) -> Array:
        """Return the `data` of a `problem`'s detectors as the operator's own rig would have recorded them."""
        factors = 1 / (self.gains[problem.detectors, None] * self.response)
        terms = data.view(np.complex64) * problem.operator.backend.take(factors.astype(np.complex64))
        return terms.view(np.float32)

    def update(self, problem: LeastSquares, data: Array, simulated: Array, *, with_response: bool) -> None:
        """Take a step from the `simulated` data toward the measured `data`, which are not `undone`."""
        model = to_numpy(simulated)[0].view(np.complex64)
        residual = to_numpy(self.undone(problem, data))[0].view(np.complex64) - model
        cross = self._weights * residual * model.conj()
        power = self._weights * (model.real**2 + model.imag**2)
        unexplained = self._weights * (residual.real**2 + residual.imag**2)
        if not (total := float(power.sum())) > 0:
            return
        self._update_gains(
            problem.detectors, cross.real.sum(axis=1), power.sum(axis=1), unexplained.sum(axis=1)
        )
        if with_response:
            self._update_response(*(part.sum(axis=0) / total for part in (cross, power, unexplained)))

    def _update_gains(self, detectors: Floats, cross: Floats, power: Floats, unexplained: Floats) -> None:
        ridge = _GAIN_CAUTION * unexplained + _LEAST_POWER * power.mean()
        cross = cross - power * cross.sum() / power.sum()
        gains = (self.gains[detectors] * (power + cross) + ridge) / (power + ridge)
        self.gains[detectors] = np.clip(gains / np.average(gains, weights=power), *_GAINS)

    def _update_response(self, cross: Floats, power: Floats, unexplained: Floats) -> None:
        descent = np.array([cross.real - power * cross.real.sum(), cross.imag])
        self._spline.descend(descent, np.array([power + _RESPONSE_CAUTION * unexplained] * 2))
        amplitude, phase = self._spline.values
        self.response = np.exp(amplitude - power @ amplitude + 1j * phase)
