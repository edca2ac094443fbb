"""Solvers. They know an operator only by its protocol, and treat each frame of a stack on its own."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ...core.arrays import Array
from ...core.progress import Progress, ignore
from ...physics.operators.protocol import LinearOperator
from .data_fidelity import DataFidelity, dot

# Judgements. A step is cut to this much under what the curvature allows, so one cut is nearly always enough.
_BACKTRACK_MARGIN = 1.1
_MOST_BACKTRACKS = 8


class Iterate(NamedTuple):
    """A solver's last images, the RMS of their residual, and each pixel's step over the usual one."""

    images: Array
    rms_residual: Array
    step: Array


class Prior(Protocol):
    """What is believed of an image besides the data."""

    def proximal(self, target: Array, last: Iterate) -> Array:
        """Return the images nearest to `target` that the prior favours, given the `last` iterate."""


class Fista:
    """Accelerated proximal gradient descent, from `start` or from zero.

    Beck and Teboulle, SIAM J. Imaging Sci. 2, 183 (2009), with the momentum ``k / (k + 3)`` and backtracking.
    The data are linear in the images, so only those that the prior returns, which are often sparse, are
    simulated. The same difference of data gives the curvature that backtracking needs.

    Attributes
    ----------
    fidelity, prior
        Either may be replaced between steps, if the operator stays.
    images, simulated
        The last iterate, and its data.
    simulated_extrapolated
        The data of the extrapolated point, from which the next step starts.
    """

    def __init__(self, fidelity: DataFidelity, prior: Prior, start: Array = None) -> None:
        xp = fidelity.operator.backend.xp
        self.fidelity = fidelity
        self.prior = prior
        self.images = fidelity.zeros() if start is None else start
        self.simulated = xp.zeros_like(fidelity.data) if start is None else fidelity.operator.forward(start)
        self.simulated_extrapolated = self.simulated
        self._extrapolated = self.images
        self._shortening = xp.ones((len(self.images), 1, 1), np.float32)
        self._steps = 0

    def run(self, steps: int, progress: Progress = ignore) -> Array:
        """Take so many more `steps`, and return the images."""
        for k in range(steps):
            self.step()
            progress((k + 1) / steps)
        return self.images

    def with_residuals(self) -> Array:
        """Return the images and what they leave unexplained, ``(2, frame, row, column)``."""
        xp = self.fidelity.operator.backend.xp
        return xp.stack([self.images, self.fidelity.unexplained(self.simulated)])

    def step(self) -> None:
        """Take one step."""
        fidelity = self.fidelity
        extrapolated = self._extrapolated
        downhill, rms_residual = fidelity.gradient_step(self.simulated_extrapolated)
        for _ in range(_MOST_BACKTRACKS):
            last = Iterate(self.images, rms_residual, self._shortening * fidelity.preconditioner.pixel_steps)
            images = self.prior.proximal(extrapolated + last.step * downhill, last)
            simulated = fidelity.operator.forward(images)
            overshoot = self._shortening * fidelity.curvature(
                images - extrapolated, simulated - self.simulated_extrapolated
            )
            if not (too_long := overshoot > 1).any():
                break
            self._shortening = self._shortening / (1 + too_long * (_BACKTRACK_MARGIN * overshoot - 1))
        momentum = self._steps / (self._steps + 3)
        self._extrapolated = images + momentum * (images - self.images)
        self.simulated_extrapolated = simulated + momentum * (simulated - self.simulated)
        self.images = images
        self.simulated = simulated
        self._steps += 1


def fista(fidelity: DataFidelity, prior: Prior, steps: int, progress: Progress = ignore) -> Array:
    """Return the images after so many `steps` of `Fista` from zero."""
    return Fista(fidelity, prior).run(steps, progress)


def conjugate_gradient(
    operator: LinearOperator, data: Array, precondition: Callable[[Array], Array], damping: float
) -> Iterator[Array]:
    """Yield ever better estimates of ``Aᵀ (A Aᵀ + λ)⁻¹ y``: the least image that explains the `data`.

    These are the steps of preconditioned conjugate gradients (Hestenes and Stiefel, 1952). They never end.
    """
    residual = data
    direction = precondition(residual)
    rho = dot(residual, direction)
    images = 0.0
    while True:
        back_projected = operator.adjoint(direction)
        alpha = rho / (dot(back_projected, back_projected) + damping * dot(direction, direction) + 1e-30)
        images = images + alpha * back_projected
        yield images
        residual = residual - alpha * (operator.forward(back_projected) + damping * direction)
        weighted = precondition(residual)
        previous_rho = rho
        rho = dot(residual, weighted)
        direction = weighted + rho / (previous_rho + 1e-30) * direction


def least_squares_changes(fidelity: DataFidelity, residual: Array) -> Iterator[Array]:
    """Yield ever better changes of the images, to explain a `residual` of the data.

    These are conjugate gradients on the normal equations (CGLS), from no change. They never end.
    """
    operator = fidelity.operator
    weights = fidelity.preconditioner
    change = direction = 0.0
    rho = 1.0
    while True:
        downhill = operator.adjoint(weights(residual))
        scaled = downhill * weights.pixel_steps
        previous_rho = rho
        rho = dot(downhill, scaled)
        direction = scaled + rho / (previous_rho + 1e-30) * direction
        simulated = operator.forward(direction)
        alpha = rho / (dot(simulated, weights(simulated)) + 1e-30)
        change = change + alpha * direction
        yield change
        residual = residual - alpha * simulated
