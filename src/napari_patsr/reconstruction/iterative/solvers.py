"""Solvers. They know an operator only by its protocol, and treat each frame of a stack on its own."""

from collections.abc import Callable, Iterator
from typing import Protocol

from ...core.arrays import Array
from ...core.progress import Progress
from ...physics.operators.protocol import LinearOperator
from .data_fidelity import DataFidelity, dot


class Prior(Protocol):
    """What is believed of an image besides the data."""

    def proximal(self, target: Array, images: Array, rms_residual: Array) -> Array:
        """Return the images nearest to `target` that the prior favours.

        It may adapt its strength to the last `images`, and to what they leave of the data.
        """


def fista(fidelity: DataFidelity, prior: Prior, steps: int, progress: Progress | None = None) -> Array:
    """Return the images after so many `steps` of accelerated proximal gradient descent from zero.

    Beck and Teboulle, SIAM J. Imaging Sci. 2, 183 (2009), with the momentum ``k / (k + 3)``.
    """
    images = extrapolated = fidelity.zeros()
    for k in range(steps):
        step, rms_residual = fidelity.gradient_step(extrapolated)
        previous = images
        images = prior.proximal(extrapolated + step, previous, rms_residual)
        extrapolated = images + k / (k + 3) * (images - previous)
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
