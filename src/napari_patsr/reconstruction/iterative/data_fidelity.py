"""How far images are from explaining their data: what the iterative methods descend."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Array
from ...physics.operators.protocol import LinearOperator
from .preconditioner import Preconditioner, SpectralWeights

_ROUNDING = 1e-9  # of the data's power: well above what float32 loses in a sum over the pixels


def dot(first: Array, second: Array) -> Array:
    """Return the inner product of each pair of frames, as ``(frame, 1, 1)``."""
    return (first * second).sum(axis=(1, 2), keepdims=True)


@dataclass(frozen=True, eq=False)
class DataFidelity:
    """``rᵀ F r`` for each frame, where ``r = y − A x`` is the residual and F the preconditioner."""

    operator: LinearOperator
    data: Array
    preconditioner: Preconditioner | SpectralWeights

    def zeros(self) -> Array:
        """Return a blank image for each frame."""
        return self.operator.backend.xp.zeros((len(self.data), *self.operator.grid.shape), np.float32)

    def residual(self, images: Array) -> Array:
        """Return what `images` leave of the data."""
        return self.data - self.operator.forward(images)

    def gradient_step(self, simulated: Array) -> tuple[Array, Array]:
        """Return the step downhill from images whose data are `simulated`, and the RMS of their residual."""
        residual = self.data - simulated
        weighted = self.preconditioner(residual)
        step = self.operator.adjoint(weighted) * self.preconditioner.step_length
        return step, abs(dot(residual, weighted) / self.operator.grid.size) ** 0.5

    def unexplained(self, simulated: Array) -> Array:
        """Return images of what those whose data are `simulated` leave, at about its own brightness."""
        weights = self.preconditioner
        return self.gradient_step(simulated)[0] * weights.pixel_steps * np.float32(weights.margin)

    def curvature(self, change: Array, simulated: Array) -> Array:
        """Return the curvature along a `change` of the images, times the step length. Over 1, it overshoots.

        `simulated` is the data of that change. What is too small for float32 to tell counts as flat.
        """
        rise = dot(simulated, self.preconditioner(simulated)) - _ROUNDING * self._blank
        length = dot(change, change / self.preconditioner.pixel_steps)
        return self.preconditioner.step_length * rise / (length + 1e-30)

    @cached_property
    def _blank(self) -> Array:
        """The fidelity of a blank image."""
        return dot(self.data, self.preconditioner(self.data))

    @property
    def rms_image(self) -> Array:
        """About the RMS of the part of each image that the data record."""
        return abs(self._blank * self.preconditioner.step_length / self.operator.grid.size) ** 0.5

    def relative_residual(self, images: Array) -> Array:
        """Return each frame's fidelity over that of a blank image."""
        residual = self.residual(images)
        return (dot(residual, self.preconditioner(residual)) / (self._blank + 1e-30)).ravel()

    def best_gains(self, images: Array) -> Array:
        """Return what each of `images` is best multiplied by. It is never negative."""
        simulated = self.operator.forward(images)
        weighted = self.preconditioner(simulated)
        return dot(weighted, self.data).clip(0, None) / (dot(weighted, simulated) + 1e-30)
