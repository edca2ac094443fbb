"""Total variation for a limited view by ideal detectors, as simulations have.

Nothing but noise parts such data from the exact operator, so a long fit recovers waves that only graze the
array's ends. A real transducer is never modelled well enough for that.
"""

from dataclasses import dataclass

import numpy as np

from ...core.acquisition import Acquisition
from ...core.arrays import Array
from ...core.choices import Device
from ...core.grid import Grid
from ...core.progress import Progress
from .priors import TotalVariation
from .problem import SOLVER_DAMPING, InverseProblem
from .solvers import fista

# These were chosen on the training masks. Strong total variation would erase the weakly measured vessels, and
# a faint haze could stand in for them; sparsity keeps that away.
_VARIATION = 0.015
_SPARSITY = 16 / 3
_STEPS = 400
# Noise raises the residual, and the penalties with it. Above the noise that the weights were chosen at,
# 40 dB, they are eased by this power of the excess.
_TUNED_NOISE = 1e-4
_EASING = 0.33
# Fewer steps are taken above this share of noise, where they stop helping, and above so many pixel-detector
# pairs in all, which take some seconds.
_NOISY = 3e-3
_MOST_PAIRS = 2.5e9
_FEWEST_STEPS = 60


@dataclass(frozen=True)
class IdealSolver:
    """The solver for one rig and grid. `strength` multiplies the penalty; `steps` are in place of its own."""

    acquisition: Acquisition
    grid: Grid
    device: Device
    strength: float
    steps: int | None

    def solve(self, signals: Array, progress: Progress) -> Array:
        """Return the images of `signals`, ``(frame, detector, time)``."""
        problem = InverseProblem(signals, self.acquisition, self.grid, self.device, SOLVER_DAMPING)
        easing = min((_TUNED_NOISE / (problem.noise + 1e-12)) ** _EASING, 1)
        prior = TotalVariation(problem.backend, self.strength * easing * _VARIATION, _SPARSITY)
        useful = _STEPS * min((_NOISY / (problem.noise + 1e-9)) ** 0.5, 1)
        affordable = _MOST_PAIRS / (self.grid.size * len(problem.detectors.positions))
        steps = self.steps or round(max(min(useful, affordable), _FEWEST_STEPS))
        return fista(problem.fidelity, prior, steps, progress) * np.float32(problem.unit)
