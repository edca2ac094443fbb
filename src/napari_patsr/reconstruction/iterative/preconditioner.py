"""Weights F on the data that approximate ``(A Aᵀ + λ)⁻¹``.

They raise the weakly measured frequencies, as far as the damping λ allows, so that one gradient step mends
all that the rig records about equally. Where the operator tells how it couples the detectors, as a linear
array's does, F also brings out the waves that only graze the array's ends, which carry much of what a
limited view would lose.
"""

import math
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import scipy

from ...core.arrays import Array, to_numpy
from ...kernels.products import Matrices
from ...physics.operators.band_limited import BandLimitedOperator
from ...physics.operators.protocol import LinearOperator, white_noise_image

_POWER_STEPS = 12
_POWER_MARGIN = 1.05  # power iteration approaches the largest eigenvalue from below
# Judgements.
_NEIGHBOURHOOD = 1 / 10  # of the grid's side
_LOCAL_MARGIN = 1.5  # the largest eigenvalue there, over the growth of noise
_LONGEST_STEP = 3  # over the typical one
_UNMEASURED = 1e-8  # of the peak power; beyond the record's reach, say


class SpectralWeights(NamedTuple):
    """An F that is one gain for each value of the data, and the steps to take along ``Aᵀ F r``.

    Attributes
    ----------
    step_length, pixel_steps
        That of a typical pixel, and each pixel's over that. A solver shortens them where it must.
    """

    gains: Array
    step_length: float
    pixel_steps: Array

    @property
    def margin(self) -> float:
        """How many times shorter a step is than one that would undo a typical error."""
        return _LOCAL_MARGIN

    @classmethod
    def of(cls, operator: LinearOperator, gains: Array) -> Self:
        """Measure how stiff the problem is about each pixel, as the growth of noise under ``Aᵀ F A``.

        Where many detectors lie in one direction, as beside a line, they record the same waves. One step for
        all pixels would have to be as short as it must be there.
        """
        image = white_noise_image(operator)
        size = math.ceil(_NEIGHBOURHOOD * math.sqrt(operator.grid.size))
        powers = []
        for _ in range(2):
            image = operator.adjoint(operator.forward(image) * gains)
            power = to_numpy(image[0]).astype(float) ** 2
            powers.append(scipy.ndimage.uniform_filter(scipy.ndimage.uniform_filter(power, size), size))
        once, twice = powers
        floor = _UNMEASURED * once.max()
        is_measured = once > floor
        if not is_measured.any():
            return cls(gains, 1.0, 1.0)
        growth = np.sqrt(np.abs(twice) / np.maximum(once, floor))
        typical = float(np.median(growth[is_measured]))
        steps = typical / np.maximum(growth, typical / _LONGEST_STEP)
        return cls(gains, 1 / (_LOCAL_MARGIN * typical), operator.backend.take(steps.astype(np.float32)))

    def __call__(self, data: Array) -> Array:
        """Return F times `data`, ``(frame, detector, value)``."""
        return data * self.gains


class Preconditioner:
    """F, for an `operator` and what is known of its ``A Aᵀ``.

    Parameters
    ----------
    gram
        For each term of the data: a gain, or a matrix between the detectors.

    Attributes
    ----------
    couples_detectors
        Whether `gram` held matrices.
    step_length
        The longest step that is safe along ``Aᵀ F r``.
    """

    pixel_steps = 1.0  # all alike
    margin = _POWER_MARGIN

    def __init__(self, operator: LinearOperator, gram: Array, damping: float) -> None:
        xp = operator.backend.xp
        self.damping = damping
        self.couples_detectors = gram.ndim == 3
        if self.couples_detectors:
            self._inverse = Matrices(xp.linalg.inv(gram + damping * xp.eye(gram.shape[-1], dtype=np.float32)))
        else:
            self._gain = (1 / (gram + damping)).astype(np.float32)
        image = white_noise_image(operator)
        for _ in range(_POWER_STEPS):
            image = operator.adjoint(self(operator.forward(image / (xp.linalg.norm(image) + 1e-30))))
        self.step_length = 1 / (_POWER_MARGIN * float(xp.linalg.norm(image)) + 1e-30)

    def __call__(self, data: Array) -> Array:
        """Return F times `data`, ``(frame, detector, term)``."""
        if self.couples_detectors:
            return self._inverse.times(data.transpose(2, 0, 1)).transpose(1, 2, 0)
        return data * self._gain


_KEPT: WeakKeyDictionary[BandLimitedOperator, dict[float, Preconditioner]] = WeakKeyDictionary()


def preconditioner_for(operator: BandLimitedOperator, damping: float) -> Preconditioner:
    """Return an operator's preconditioner, which is kept for as long as the operator is."""
    kept = _KEPT.setdefault(operator, {})
    if damping not in kept:
        kept[damping] = Preconditioner(operator, operator.gram(), damping)
    return kept[damping]
