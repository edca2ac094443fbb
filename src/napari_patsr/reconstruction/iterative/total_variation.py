"""The method "tv": the non-negative image of least total variation that explains the signals."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from typing_extensions import override

from ...core.arrays import Array, to_numpy
from ...core.image import Image
from ...core.options import Option
from ...core.planes import batches
from ...core.progress import Progress, part_for
from ...core.resampling import resample
from ...core.scan import Scan
from ...core.units import Range
from ...signals.spectrum import with_assumed_transducer
from ..method import Method, MethodOptions
from .priors import TotalVariation
from .problem import SOLVER_DAMPING, InverseProblem
from .solvers import fista
from .working_grid import working_grid


class _Tuning(NamedTuple):
    variation: float
    sparsity: float
    steps: int


# The weights were chosen on the training masks. Without opposing views, strong total variation would erase
# the weakly measured vessels, and a faint haze could stand in for them; sparsity keeps that away.
_FULL_VIEW = _Tuning(variation=0.15, sparsity=0.0, steps=150)
_LIMITED_VIEW = _Tuning(variation=0.015, sparsity=0.08, steps=400)
# Noise raises the residual, and the penalties with it. Above the noise that a limited view's weights were
# chosen at, 40 dB, they are eased by this power of the excess.
_TUNED_NOISE = 1e-4
_EASING = 0.33
# Fewer steps are taken above this share of noise, where they stop helping, and above so many pixel-detector
# pairs in all, which take some seconds.
_NOISY = 3e-3
_MOST_PAIRS = 2.5e9
_FEWEST_STEPS = 60
_FRAMES_AT_ONCE = 4


@dataclass(frozen=True)
class IterativeOptions(MethodOptions):
    """The options that every iterative method has."""

    strength: Annotated[
        float,
        Option("Strength", "Of the regularisation, as a multiple of the default", Range(0, 1e4), step=0.5),
    ] = 1.0
    steps: Annotated[
        int | None, Option("Iterations", "The number of iterations", Range(1, 10**6), noun="number of steps")
    ] = None


class TotalVariationMethod(Method[IterativeOptions]):
    """FISTA on ``rᵀ F r + μ TV``, for any geometry."""

    name = "tv"
    label = "Total variation"
    options_class = IterativeOptions
    needs_clean_scan = True
    is_quick = False
    is_quantitative = True

    @classmethod
    @override
    def for_whole_stack(cls, scan: Scan) -> Scan:
        return with_assumed_transducer(scan)

    @override
    def frames(self, progress: Progress | None) -> Array:
        scan = with_assumed_transducer(self.scan)
        working = working_grid(scan, self.grid, self.device)
        images = np.empty((scan.frames, *self.grid.shape), np.float32)
        for place, batch in batches(scan.signals, _FRAMES_AT_ONCE):
            problem = InverseProblem(batch, scan.acquisition, working, self.device, SOLVER_DAMPING)
            found = self._solve(problem, part_for(progress, place, scan.frames))
            images[place] = resample(Image(to_numpy(found) * np.float32(problem.unit), working), self.grid)
        return images

    def _solve(self, problem: InverseProblem, progress: Progress) -> Array:
        tuning = _FULL_VIEW if problem.detectors.has_opposing_views else _LIMITED_VIEW
        strength = self.options.strength
        if tuning.sparsity:
            strength *= min((_TUNED_NOISE / (problem.noise + 1e-12)) ** _EASING, 1)
        prior = TotalVariation(problem.backend, strength * tuning.variation, strength * tuning.sparsity)
        useful = tuning.steps * min((_NOISY / (problem.noise + 1e-9)) ** 0.5, 1)
        affordable = _MOST_PAIRS / (problem.grid.size * len(problem.detectors.positions))
        steps = self.options.steps or round(max(min(useful, affordable), _FEWEST_STEPS))
        return fista(problem.fidelity, prior, steps, progress)
