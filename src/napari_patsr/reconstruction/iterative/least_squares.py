"""The weighted least-squares problem of some frames, on the convolution operator."""

import copy
import math
from typing import Self

import numpy as np

from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats
from ...core.choices import Device
from ...core.grid import Grid
from ...physics.operators.convolution import ConvolutionOperator
from .data_fidelity import DataFidelity
from .preconditioner import Preconditioner

_POWER_STEPS = 2  # give a first step length; the solver shortens it where it must
_GOLDEN = (math.sqrt(5) - 1) / 2


class LeastSquares:
    """An operator and its data.

    Parameters
    ----------
    signals
        ``(frame, detector, time)``, clean.
    acquisition
        With the transducer to assume. Waves of unknown kind are taken as 3D.

    Attributes
    ----------
    data
        The signals as the operator's data.
    unit
        Images here are in this unit, which keeps sums of squares in range whatever the digitiser's scale.
    """

    def __init__(self, signals: Array, acquisition: Acquisition, grid: Grid, device: Device) -> None:
        self.operator = operator = ConvolutionOperator(grid, acquisition, signals.shape[-1], device)
        self.backend = operator.backend
        signals = self.backend.take(signals)
        peak = float(abs(signals).max()) or 1.0
        self.unit = peak * operator.scale
        self.data = operator.data_of(signals / peak) / np.float32(operator.scale)

    @property
    def detectors(self) -> int:
        """Their number."""
        return int(self.data.shape[1])

    def thinned(self, most: int) -> Self:
        """Return the problem of at `most` so many detectors, spread over the array."""
        if self.detectors <= most:
            return self
        chosen = _spread_over(self.detectors, most)
        other = copy.copy(self)
        other.operator = self.operator.of_detectors(chosen)
        other.data = self.data[:, self.backend.take(chosen)]
        return other

    def fidelity(self, damping: float) -> DataFidelity:
        """Return what a solver descends. `damping` is the preconditioner's, over the largest eigenvalue."""
        operator = self.operator
        return DataFidelity(
            operator, self.data, Preconditioner(operator, operator.gram(), damping, _POWER_STEPS)
        )


def _spread_over(count: int, chosen: int) -> Floats:
    """Return so many `chosen` numbers under `count`, one from each equal run.

    They lie unevenly within their runs, so that they make no grating lobes and opposite detectors differ.
    """
    edges = np.arange(chosen + 1) * count // chosen
    return np.asarray(edges[:-1] + (np.arange(chosen) * _GOLDEN % 1 * np.diff(edges)).astype(int))
