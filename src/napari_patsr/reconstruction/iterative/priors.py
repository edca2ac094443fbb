"""Priors for the solvers."""

import numpy as np

from ...core.arrays import Array
from ...kernels.device import Backend
from .data_fidelity import dot

# The dual step of total variation is stable up to 1 / ‖∇‖², and ‖∇‖² ≤ 8 on a 2D grid (Chambolle, 2004).
_DUAL_STEP = 1 / 8
_SPARSITY_KNEE = 3  # the penalty on a pixel flattens above this fraction, 1 / 3, of the bright level


class NonNegative:
    """Pressure is never negative."""

    def proximal(self, target: Array, images: Array, rms_residual: Array) -> Array:
        """See `Prior`."""
        return target.clip(0, None)


class Tikhonov:
    """Non-negative images of small norm. The `weight` is in units of the largest eigenvalue."""

    def __init__(self, weight: float) -> None:
        self._shrink = np.float32(1 / (1 + weight))

    def proximal(self, target: Array, images: Array, rms_residual: Array) -> Array:
        """See `Prior`."""
        return target.clip(0, None) * self._shrink


class TotalVariation:
    """Non-negative images of little total variation, and if asked sparse ones.

    Each call takes one step of the dual iteration of Beck and Teboulle (IEEE Trans. Image Process. 18, 2419,
    2009), so one instance serves one run. The sparsity term ``Σ log(1 + 3x / level)`` is met by reweighting
    (Candès, Wakin and Boyd, 2008). Both weights multiply the RMS residual, as in the square-root lasso, so
    they settle at the level of the noise and of whatever else the operator cannot explain. A residual
    counts up to `largest_residual`.
    """

    def __init__(
        self, backend: Backend, weight: float, sparsity: float = 0.0, largest_residual: Array = np.inf
    ) -> None:
        self._xp = backend.xp
        self._weight = weight
        self._sparsity = sparsity
        self._largest_residual = largest_residual
        self._dual: Array = None  # a vector at each pixel, no longer than the weight

    def proximal(self, target: Array, images: Array, rms_residual: Array) -> Array:
        """See `Prior`."""
        xp = self._xp
        if self._dual is None:
            self._dual = xp.zeros((2, *target.shape), np.float32)
        dual = self._dual
        rms_residual = xp.minimum(rms_residual, self._largest_residual)
        if self._sparsity:
            level = bright_level(images)
            target = target - self._sparsity * rms_residual * level / (level + _SPARSITY_KNEE * images)
        primal = xp.maximum(target + _divergence(dual), 0)
        dual[0, :, :-1] += (primal[:, 1:] - primal[:, :-1]) * _DUAL_STEP
        dual[1, :, :, :-1] += (primal[:, :, 1:] - primal[:, :, :-1]) * _DUAL_STEP
        bound = self._weight * rms_residual + np.float32(1e-15)
        dual *= bound / xp.maximum(xp.sqrt(dual[0] ** 2 + dual[1] ** 2), bound)
        return xp.maximum(target + _divergence(dual), 0)


def bright_level(images: Array) -> Array:
    """Return the typical value of each image's bright pixels, Σx⁴ / Σx³. It is never zero."""
    cubes = images * images * images
    return dot(cubes, images) / (cubes.sum(axis=(1, 2), keepdims=True) + np.finfo(images.dtype).tiny) + 1e-15


def _divergence(dual: Array) -> Array:
    total = dual[0] + dual[1]
    total[:, 1:] -= dual[0, :, :-1]
    total[:, :, 1:] -= dual[1, :, :, :-1]
    return total
