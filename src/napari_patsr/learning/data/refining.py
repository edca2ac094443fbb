"""What a refiner learns from: a scan's problem, an image to start from, and the truth."""

from collections import deque
from typing import NamedTuple, Self

import numpy as np

from ...calibration.refit import Refit
from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats
from ...core.grid import Grid
from ...core.medium import Medium
from ...core.progress import Progress
from ...core.scan import Scan
from ...phantoms.random_objects import SIDE
from ...reconstruction.iterative.cross_validated import Penalty, stages
from ...reconstruction.iterative.least_squares import LeastSquares, fourier_terms, spread_over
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


class SimulatedCase(NamedTuple):
    """An example as a worker can send it: a `scan` of one frame, and the random numbers to go on with."""

    scan: Scan
    grid: Grid
    truth: Floats
    is_estimated: bool
    rng: np.random.Generator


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
    def of(cls, case: SimulatedCase) -> Self:
        """Set up the problem of a simulated scan, and make a start of random quality."""
        scan, grid, truth, is_estimated, rng = case
        frame = scan.signals
        problem = LeastSquares.of(frame, scan.acquisition, grid, "auto")
        data, _ = problem.data_of(frame[None])
        whole = Subset.of(problem, scan.acquisition)
        few = first_detectors(whole, scan.acquisition, rng)
        start = random_start(few.problem, data, rng)
        simulated = problem.operator.forward(problem.operator.backend.take(truth[None]))
        steps = gradient_steps_for(len(frame), rng)
        return cls(few, whole, data, start, truth, simulated, is_estimated, steps)

    def refinement(self) -> Refinement:
        """Return the iteration at its start."""
        return Refinement(self.data, self.start, Refit(self.all.problem), is_estimated=self.is_estimated)

    def gain(self, refinement: Refinement) -> float:
        """Return what takes the truth to the units of a `refinement`, whose calibration sets them."""
        problem = self.all.problem
        measured = fourier_terms(refinement.fidelity(problem).data)
        simulated = fourier_terms(self.simulated)
        weights = problem.band_gains
        cross = np.abs((measured * simulated.conj()).sum(axis=0)) @ weights
        power = (np.abs(simulated) ** 2).sum(axis=0) @ weights
        return float(cross / (power or 1)) or 1.0


def first_detectors(whole: Subset, acquisition: Acquisition, rng: np.random.Generator) -> Subset:
    """Return a random few of some detectors, or all of them if they are few already."""
    count = rng.integers(*_FIRST_DETECTORS, endpoint=True)
    total = len(whole.problem.detectors)
    if count >= total * 3 // 4:
        return whole
    return Subset.of(whole.problem.of_detectors(spread_over(total, int(count))), acquisition)


def random_start(problem: LeastSquares, data: Array, rng: np.random.Generator) -> Array:
    """Return a model-based image of random quality by a `problem`'s detectors, from the `data` of all."""
    fidelity = problem.fidelity(problem.own(data))
    if rng.random() <= _BLANK_SHARE:
        return fidelity.zeros()
    count = int(rng.integers(*_STAGES, endpoint=True))
    steps = int(rng.integers(*_STAGE_STEPS, endpoint=True))
    return deque(stages(Penalty(), fidelity, count, steps), 1).pop()


def gradient_steps_for(detectors: int, rng: np.random.Generator) -> int:
    """Return how many steps of conjugate gradients go into each state of an example."""
    return _GRADIENT_STEPS[0] if detectors > _DENSE else int(rng.integers(*_GRADIENT_STEPS, endpoint=True))


def simulated_case(
    scene: Floats, rig: Rig, rng: np.random.Generator, medium: Medium | None, progress: Progress
) -> SimulatedCase:
    """Scan a `scene`, `FINER` than the grid, on a `rig` with faults. The truth is each pixel's mean."""
    is_estimated = rng.random() < _ESTIMATED_SHARE
    scan = faulty_scan(scene, rig, rng, is_estimated=is_estimated, medium=medium, progress=progress)
    truth = scene.reshape(SIDE, FINER, SIDE, FINER).mean(axis=(1, 3))
    return SimulatedCase(scan, rig.grid, truth, is_estimated, rng)
