"""The one contract between the physics and the solvers."""

from typing import Protocol

import numpy as np

from ...core.arrays import Array
from ...core.grid import Grid
from ...kernels.device import Backend


class LinearOperator(Protocol):
    """A linear map A from images on a grid to data, with its exact transpose.

    Images are ``(frame, row, column)`` and data ``(frame, detector, value)``, both float32 on the `backend`.
    For any two, ``⟨forward(x), y⟩ = ⟨x, adjoint(y)⟩``.
    """

    @property
    def grid(self) -> Grid:
        """Where the images' pixels lie."""

    @property
    def backend(self) -> Backend:
        """The device that does the work."""

    def forward(self, images: Array, /) -> Array:
        """Return A x."""

    def adjoint(self, data: Array, /) -> Array:
        """Return Aᵀ y."""


def white_noise_image(operator: LinearOperator) -> Array:
    """Return one frame with every spatial frequency in it, and always the same, to probe an operator with."""
    noise = np.random.default_rng(0).standard_normal((1, *operator.grid.shape), np.float32)
    return operator.backend.take(noise)
