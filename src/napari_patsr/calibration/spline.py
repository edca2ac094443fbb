"""Cubic splines that are fitted a step at a time, for the logarithm of a response."""

import math

import numpy as np
import scipy

from ..core.arrays import Floats

# Judgements.
_LONGEST_STEP = 0.3  # of a coefficient, in radians or nepers
_FEWEST_SPANS = 6

# Chosen on the simulated rigs of tests/rigs.py, with the other numbers of response_fit.py.
OCTAVE_KNEE = 0.15  # of the mean frequency: below it, hertz count alike and not octaves


class Spline:
    """So many cubic splines over ascending `places`, with knots about `spacing` apart, at first zero."""

    def __init__(self, places: Floats, spacing: float, count: int, most_spans: int = 24) -> None:
        length = places[-1] - places[0]
        spans = int(np.clip(math.ceil(length / spacing), _FEWEST_SPANS, most_spans))
        self._knots = places[0] + np.arange(-3, spans + 4) * length / spans
        self._coefficients = np.zeros((count, spans + 3))
        self.basis = self._basis_at(places)
        self.penalty = np.zeros((spans + 3, spans + 3))

    def roughness(self, *weights: float) -> Floats:
        """Return the penalty with `weights` on the squared coefficients, and on their differences in turn."""
        identity = np.eye(len(self.penalty))
        differences = (np.diff(identity, order, axis=0) for order in range(len(weights)))
        return np.asarray(sum(w * one.T @ one for w, one in zip(weights, differences, strict=True)))

    @property
    def values(self) -> Floats:
        """At its own places."""
        return np.asarray(self._coefficients @ self.basis.T)

    def at(self, places: Floats) -> Floats:
        """Return the values at other `places`."""
        return np.asarray(self._coefficients @ self._basis_at(places).T)

    def descend(self, descent: Floats, curvature: Floats) -> None:
        """Take Newton's step, given a cost's `descent` (minus its gradient) and `curvature` at each place."""
        hessian = self.basis.T @ (curvature[..., None] * self.basis) + self.penalty
        downhill = descent @ self.basis - self._coefficients @ self.penalty
        step = np.linalg.solve(hessian, downhill[..., None])[..., 0]
        self._coefficients += step.clip(-_LONGEST_STEP, _LONGEST_STEP)

    def limit(self, ceilings: Floats) -> None:
        """Keep each spline under its ceiling."""
        self._coefficients = np.minimum(self._coefficients, ceilings[:, None])

    def _basis_at(self, places: Floats) -> Floats:
        return np.asarray(scipy.interpolate.BSpline.design_matrix(places, self._knots, 3, True).toarray())
