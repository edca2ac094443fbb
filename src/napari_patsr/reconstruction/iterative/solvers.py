"""Solvers. They know an operator only by its protocol, and treat each frame of a stack on its own."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from ...core.arrays import Array
from ...core.progress import Progress
from ...physics.operators.protocol import LinearOperator
from .data_fidelity import DataFidelity, dot

# Judgements. A step is cut to this much under what the curvature allows, so one cut is nearly always enough.
_BACKTRACK_MARGIN = 1.1
_MOST_BACKTRACKS = 8


class Prior(Protocol):
    """What is believed of an image besides the data."""

    def proximal(self, target: Array, images: Array, rms_residual: Array) -> Array:
        """Return the images nearest to `target` that the prior favours.

        It may adapt its strength to the last `images`, and to what they leave of the data.
        """


def fista(
    fidelity: DataFidelity, prior: Prior, steps: int, progress: Progress | None = None, start: Array = None
) -> Array:
    """Return the images after so many `steps` of accelerated proximal gradient descent, from `start` or zero.

    Beck and Teboulle, SIAM J. Imaging Sci. 2, 183 (2009), with the momentum ``k / (k + 3)`` and backtracking.
    The residual is linear in the images, so only those that the prior returns, which are often sparse, are
    simulated. The same difference of residuals gives the curvature that backtracking needs.
    """
    images = extrapolated = fidelity.zeros() if start is None else start
    residual = extrapolated_residual = fidelity.data if start is None else fidelity.residual(start)
    shortening = fidelity.operator.backend.xp.ones((len(images), 1, 1), np.float32)
    for k in range(steps):
        step, rms_residual = fidelity.gradient_step(extrapolated_residual)
        previous = images
        previous_residual = residual
        for _ in range(_MOST_BACKTRACKS):
            images = prior.proximal(extrapolated + shortening * step, previous, shortening * rms_residual)
            residual = fidelity.residual(images)
            overshoot = shortening * fidelity.curvature(
                images - extrapolated, residual - extrapolated_residual
            )
            if not (too_long := overshoot > 1).any():
                break
            shortening = shortening / (1 + too_long * (_BACKTRACK_MARGIN * overshoot - 1))
        momentum = k / (k + 3)
        extrapolated = images + momentum * (images - previous)
        extrapolated_residual = residual + momentum * (residual - previous_residual)
        if progress:
            progress((k + 1) / steps)
    return images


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
