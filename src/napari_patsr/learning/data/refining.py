"""What a refiner learns from: a scan's problem, an image to start from, and the truth."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ...calibration.refit import Refit
from ...core.arrays import Array, Floats, to_numpy
from ...core.grid import Grid
from ...core.medium import Medium
from ...core.progress import Progress
from ...core.scan import Scan
from ...phantoms.random_objects import SIDE
from ...phantoms.scenes import random_scene
from ...reconstruction.iterative.cross_validated import Penalty, stages
from ...reconstruction.iterative.least_squares import LeastSquares, spread_over
from ..inference.refinement import Refinement, Subset
from ..rigs import Rig
from .faults import FINER, faulty_scan

# These are judgements, with which the shipped "universal" was trained.
_FIRST_DETECTORS = (24, 48)  # that make the start: the fewest and the most, where there are more
_ESTIMATED_SHARE = 0.55  # of the responses
_BLANK_SHARE = 0.15  # of the starts
_STAGES = (3, 7)
_STAGE_STEPS = (2, 8)
_GRADIENT_STEPS = (2, 4)
_DENSE = 80  # detectors, from which those steps are the fewest


class RefiningExample(NamedTuple):
    """As in use, `few` of the detectors make the `start` and the first steps, and then `all` go on.

    Attributes
    ----------
    data, simulated
        Those of all the detectors, and the truth's by the same operator.
    """

    few: Subset
    all: Subset
    data: Array
    start: Array
    truth: Floats
    simulated: Array
    is_estimated: bool
    gradient_steps: int

    @classmethod
    def of(
        cls, scan: Scan, grid: Grid, truth: Floats, rng: np.random.Generator, *, is_estimated: bool
    ) -> Self:
        """Set up the problem of a `scan` of one frame, and make a start of random quality."""
        frame = to_numpy(scan.signals)
        problem = LeastSquares.of(frame, scan.acquisition, grid, "auto")
        data, _ = problem.data_of(frame[None])
        few = whole = Subset.of(problem, scan.acquisition)
        if (count := rng.integers(*_FIRST_DETECTORS, endpoint=True)) < len(frame) * 3 // 4:
            few = Subset.of(problem.of_detectors(spread_over(len(frame), count)), scan.acquisition)
        fidelity = few.problem.fidelity(few.problem.own(data))
        start = fidelity.zeros()
        if rng.random() > _BLANK_SHARE:
            lengths = (int(rng.integers(*limits, endpoint=True)) for limits in (_STAGES, _STAGE_STEPS))
            (start,) = deque(stages(Penalty(), fidelity, *lengths), 1)
        simulated = problem.operator.forward(problem.operator.backend.take(truth[None]))
        steps = _GRADIENT_STEPS[0] if len(frame) > _DENSE else rng.integers(*_GRADIENT_STEPS, endpoint=True)
        return cls(few, whole, data, start, truth, simulated, is_estimated, int(steps))

    def refinement(self) -> Refinement:
        """Return the iteration at its start."""
        return Refinement(self.data, self.start, Refit(self.all.problem), is_estimated=self.is_estimated)

    def gain(self, refinement: Refinement) -> float:
        """Return what takes the truth to the units of a `refinement`, whose calibration sets them."""
        problem = self.all.problem
        measured, simulated = (
            to_numpy(data)[0].view(np.complex64)
            for data in (refinement.fidelity(problem).data, self.simulated)
        )
        weights = problem.band_gains
        cross = np.abs((measured * simulated.conj()).sum(axis=0)) @ weights
        return float(cross / ((np.abs(simulated) ** 2).sum(axis=0) @ weights or 1)) or 1.0


def simulated_example(
    rig: Rig, rng: np.random.Generator, masks: Sequence[Floats], medium: Medium | None, progress: Progress
) -> RefiningExample:
    """Return a random scene on a `rig` with faults. Its truth is each pixel's mean."""
    scene = random_scene(FINER * SIDE, rng, masks)
    is_estimated = rng.random() < _ESTIMATED_SHARE
    scan = faulty_scan(scene, rig, rng, is_estimated=is_estimated, medium=medium, progress=progress)
    truth = scene.reshape(SIDE, FINER, SIDE, FINER).mean(axis=(1, 3))
    return RefiningExample.of(scan, rig.grid, truth, rng, is_estimated=is_estimated)
