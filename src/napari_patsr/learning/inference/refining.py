"""The model for any rig: a refiner takes turns with the operator, from a model-based image to the data."""

import copy
from dataclasses import dataclass

import numpy as np

from ...calibration.refit import Refit
from ...core.acquisition import Acquisition
from ...core.arrays import Array, require_finite
from ...core.progress import Progress, ignore, part_for, part_of
from ...reconstruction.iterative.cross_validated import CrossValidatedSolver
from ...reconstruction.iterative.priors import TotalVariation
from ...reconstruction.iterative.solvers import Fista
from ..networks.inputs import REFINEMENT
from .model import StoredModel
from .refinement import Refinement, Subset
from .runtime import run_network

UNIVERSAL = "universal"  # the shipped one

_FIRST_STEPS = 3  # with the few detectors
_LAST_STEPS = 4  # with all
_GRADIENT_STEPS = 3
_DENSE = 128  # detectors, above which there is one gradient step fewer
_FINAL_STEPS = 4
_VARIATION = 0.3
_SPARSITY = 0.25
_DAMPING = 1
_START_SHARE = 0.2  # of a frame's progress
_FINAL_SHARE = 0.15


class RefiningModel(StoredModel):
    """A stored refiner."""

    network_inputs = (REFINEMENT,)

    def step(self, refinement: Refinement, subset: Subset) -> None:
        """Improve a frame's image once, with the detectors of a `subset`."""
        problem = subset.problem
        features, conditions = refinement.inputs(subset, _GRADIENT_STEPS - (len(problem.detectors) > _DENSE))
        _, rows, columns, _ = features.shape
        stride = self.architecture.stride
        if rows % stride or columns % stride:
            features = np.pad(features, [(0, 0), (0, -rows % stride), (0, -columns % stride), (0, 0)], "edge")
        (output,) = run_network(self.folder, problem.operator.backend, [features, conditions])
        require_finite("model's prediction", output)
        refinement.update(subset, output[:, :rows, :columns])


@dataclass(eq=False)
class RefiningSolver:
    """A `model` at work on one rig and grid, which a `physical` solver gives its starts.

    The frame that settled that solver settles the response and the gains for all.

    Attributes
    ----------
    is_estimated
        Whether the response is, and so is to be refined.
    """

    model: RefiningModel
    physical: CrossValidatedSolver
    acquisition: Acquisition
    is_estimated: bool

    def __post_init__(self) -> None:
        physical = self.physical
        self._all = Subset.of(physical.problem, self.acquisition)
        self._few = Subset.of(physical.few, self.acquisition)
        self.refit = Refit(physical.problem)
        start = physical.start(physical.few, physical.data, ignore)
        self._settling = Refinement(physical.data, start, self.refit, is_estimated=self.is_estimated)

    def without_held_out(self, progress: Progress) -> Array:
        """Take the settling frame's first steps, and return its image, which owes nothing to the judge."""
        self._iterate(self._settling, self._few, _FIRST_STEPS, progress)
        return self._settling.image

    def settle(self, progress: Progress) -> None:
        """Take its other steps."""
        self._iterate(self._settling, self._all, _LAST_STEPS, progress)

    def solve(self, signals: Array, progress: Progress, *, is_settled: bool) -> Array:
        """Return the images of `signals` and their residuals, ``(2, frame, row, column)``.

        The one frame of a scan `is_settled` already.
        """
        problem = self.physical.problem
        xp = problem.operator.backend.xp
        data, units = problem.data_of(signals)
        refinements = (
            [self._settling] if is_settled else self._refined(data, part_of(progress, 0, 1 - _FINAL_SHARE))
        )
        fidelity = problem.fidelity(xp.concatenate([one.fidelity(problem).data for one in refinements]))
        predicted = xp.concatenate([one.image for one in refinements]) * abs(data).any(
            axis=(1, 2), keepdims=True
        )
        prior = TotalVariation(
            problem.operator.backend,
            _VARIATION,
            _SPARSITY,
            base=predicted,
            is_joint=self.physical.penalty.is_joint,
        )
        solver = Fista(fidelity, prior, predicted)
        solver.run(_FINAL_STEPS, part_of(progress, 0 if is_settled else 1 - _FINAL_SHARE, 1))
        return solver.with_residuals() * units

    def _refined(self, data: Array, progress: Progress) -> list[Refinement]:
        starts = self.physical.start(
            self._few.problem, self.refit.undone(self._all.problem, data), part_of(progress, 0, _START_SHARE)
        )
        refinements = []
        for i in range(len(data)):
            frame = slice(i, i + 1)
            own = part_for(part_of(progress, _START_SHARE, 1), frame, len(data))
            refinement = Refinement(data[frame], starts[frame], copy.deepcopy(self.refit), is_estimated=False)
            self._iterate(refinement, self._few, _FIRST_STEPS, part_of(own, 0, 0.5))
            self._iterate(refinement, self._all, _LAST_STEPS, part_of(own, 0.5, 1))
            refinements.append(refinement)
        return refinements

    def _iterate(self, refinement: Refinement, subset: Subset, steps: int, progress: Progress) -> None:
        for step in range(steps):
            self.model.step(refinement, subset)
            progress((step + 1) / steps)
