"""From some frames of a scan to what a solver needs: an operator, its data and a preconditioner."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats, to_numpy
from ...core.choices import Device
from ...core.grid import Grid
from ...physics.operators.selection import fastest_operator
from ...signals.filters import WAVE_PHASE, phase_shifted
from ...signals.noise_floor import noise_floor
from .data_fidelity import DataFidelity
from .preconditioner import preconditioner_for
from .solvers import conjugate_gradient

# The preconditioner's least damping, as a share of the largest eigenvalue. The shipped unrolled model was
# trained with the first, and the weights of total variation were chosen with the second.
LEARNED_DAMPING = 3e-3
SOLVER_DAMPING = 3e-2
_NOISE_DAMPING = 3  # the damping rises to so many times the noise's share of the power,
_DAMPING_RATIO = 4  # in steps of this factor, so that frames of like noise share a preconditioner
# The record is cut this far past the farthest pixel, which leaves room for its pulse: a share, and pixels.
_SPARE_SHARE = 1.06
_SPARE_PIXELS = 8
# Images explain the data if they leave under so many times the noise, and this share of the power besides.
# They were set on training masks. "recurrent" nearly always passes on its own kind of object,
# and fails on finer, dense or faint ones, which it gets wrong.
_NOISE_TOLERANCE = 1.3
_MODEL_ERROR = 2.5e-4


class InverseProblem:
    """The images on a `grid` that explain some frames of a clean scan.

    Parameters
    ----------
    signals
        ``(frame, detector, time)``.
    acquisition
        With the transducer to assume. Waves of unknown kind are taken as 3D.
    damping
        Of the preconditioner, at least. Noise raises it.

    Attributes
    ----------
    fidelity
        What a solver descends.
    noise
        The noise's power over the signal's.
    unit
        Images here are in this unit, which keeps sums of squares in range whatever the digitiser's scale.
    """

    def __init__(
        self,
        signals: Array,
        acquisition: Acquisition,
        grid: Grid,
        device: Device = "auto",
        damping: float = LEARNED_DAMPING,
    ) -> None:
        self.grid = grid
        self.detectors = acquisition.detectors
        farthest = (
            _SPARE_SHARE * grid.distances(self.detectors.positions)[1] + _SPARE_PIXELS * grid.pixel_size
        )
        start, _ = acquisition.reach(signals.shape[-1])
        samples = int(np.clip((farthest - start) / acquisition.sample_length, 4, signals.shape[-1]))
        assumed = replace(acquisition, waves=acquisition.waves or 3, phase=None)
        operator = fastest_operator(grid, assumed, samples, device)
        self.backend = backend = operator.backend
        signals = backend.take(signals)
        self.unit = (float(abs(signals).max()) or 1.0) * operator.scale
        signals = signals * (operator.scale / self.unit)
        if acquisition.waves is None:  # cleaning left its pulses symmetric
            signals = phase_shifted(signals, -WAVE_PHASE[assumed.waves], backend)
        signals = signals[..., :samples]
        power = to_numpy((backend.fft.dct(signals)[..., 1:] ** 2).mean(axis=(0, 1)))
        self.noise = float(noise_floor(power).item() / (power.mean() or 1))
        raises = round(math.log(max(_NOISE_DAMPING * self.noise / damping, 1), _DAMPING_RATIO))
        self._preconditioner = preconditioner_for(operator, damping * _DAMPING_RATIO**raises)
        data = operator.data_of(signals / operator.scale)
        self.fidelity = DataFidelity(operator, data, self._preconditioner)

    def unexplained(self, images: Floats) -> tuple[Floats, bool]:
        """Return images of what some `images` leave of the data, and whether that is only the noise.

        The images, given and returned, are in the signals' units and not in `unit`.
        """
        unit = np.float32(self.unit)
        fidelity = self.fidelity
        simulated = fidelity.operator.forward(self.backend.take(images / unit))
        residual = fidelity.data - simulated
        left = float((residual * residual).sum())
        power = float((fidelity.data * fidelity.data).sum())
        is_noise = left <= (_NOISE_TOLERANCE * self.noise + _MODEL_ERROR) * power
        return to_numpy(fidelity.unexplained(simulated)) * unit, is_noise

    def least_changes(self, images: Array) -> tuple[Array, Array]:
        """Return the first and the last of a few steps toward the least change that explains the data.

        The shipped unrolled model was trained on exactly these. A linear array's operator is fast enough
        for twice as many steps as the others.
        """
        preconditioner = self._preconditioner
        estimates = conjugate_gradient(
            self.fidelity.operator, self.fidelity.residual(images), preconditioner, preconditioner.damping / 3
        )
        first, *_, last = islice(estimates, 4 if preconditioner.couples_detectors else 2)
        return first, last
