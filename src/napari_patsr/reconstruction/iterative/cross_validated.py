"""Regularised least squares whose strength is chosen on held-out detectors.

The penalty starts strong and is halved in stages, each starting from the last one's image. That converges
faster than a weak penalty alone would, and passes every strength on the way, so judging them costs nothing.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...core.arrays import Array
from ...core.progress import Progress, ignore, part_of
from .data_fidelity import DataFidelity
from .held_out import HeldOut, split
from .least_squares import LeastSquares
from .priors import Tikhonov, TotalVariation
from .solvers import Fista

Regulariser = Literal["tv", "tikhonov"]

# These were chosen on the simulated rigs of tests/rigs.py, with seed 0, from 10 to 38 dB.
_STRONGEST = {"tv": 0.4, "tikhonov": 0.1}
_SPARSITY = 0.25
_STAGES = 8
_USUAL_STAGE = 4  # for too few detectors to hold any out
# A weaker penalty keeps more texture, so it wins while its residual is this near the least.
_TOLERANCE = 1.005

# Judgements of accuracy against time.
_SPARSE_ARRAY = 64  # detectors, at most
_STAGE_STEPS = 9
_FINAL_STEPS = 10  # with all the detectors
STEPS = _STAGES * _STAGE_STEPS + _FINAL_STEPS  # at most
_STAGES_SHARE = 0.5  # of the progress


class Penalty(NamedTuple):
    """A `regulariser`, and whether the frames that are solved together are one object's wavelengths."""

    regulariser: Regulariser = "tv"
    is_joint: bool = False

    def prior(self, fidelity: DataFidelity) -> Tikhonov | TotalVariation:
        """Return the prior for one run, as yet of no weight."""
        if self.regulariser == "tikhonov":
            return Tikhonov(0)
        backend = fidelity.operator.backend
        return TotalVariation(backend, 0, _SPARSITY, fidelity.rms_image, is_joint=self.is_joint)

    def weight(self, stage: int) -> float:
        """Return its weight at a `stage`, counted from 0."""
        return _STRONGEST[self.regulariser] * 0.5**stage


def stages(
    penalty: Penalty, fidelity: DataFidelity, count: int, steps: int, progress: Progress = ignore
) -> Iterator[Array]:
    """Yield the images after each of `count` stages of so many `steps`, under an ever weaker `penalty`."""
    prior = penalty.prior(fidelity)
    solver = Fista(fidelity, prior)
    for stage in range(count):
        prior.weight = penalty.weight(stage)
        yield solver.run(steps, part_of(progress, stage / count, (stage + 1) / count))


class CrossValidatedSolver:
    """The solver for one rig and grid. One frame settles the strength for all.

    Parameters
    ----------
    frame
        ``(detector, time)``, clean.
    strength
        Multiplies the penalty that is chosen, in the last stage.
    steps
        Every stage is scaled by this over `STEPS`, and has one step at least.

    Attributes
    ----------
    data
        Of that frame, for all the detectors.
    few
        The problem of the detectors that the strength is chosen with.
    judge
        The held-out detectors of that frame, if there are any.
    judged
        The image of that frame by the `few`, at the chosen strength, if there is a judge.
    """

    def __init__(
        self,
        problem: LeastSquares,
        frame: Array,
        penalty: Penalty,
        strength: float,
        steps: int,
        progress: Progress,
    ) -> None:
        self.grid = problem.operator.grid
        self.problem = problem
        self.penalty = penalty
        self._strength = strength
        self._stage_steps = math.ceil(_STAGE_STEPS * steps / STEPS)
        self._final_steps = math.ceil(_FINAL_STEPS * steps / STEPS)
        used, held_out = split(len(problem.detectors))
        self.few = problem.of_detectors(used)
        self._stage = _USUAL_STAGE
        self.data, _ = problem.data_of(frame[None])
        self.judge: HeldOut | None = None
        self.judged: Array = None
        if len(held_out):
            judging = problem.of_detectors(held_out)
            self.judge = HeldOut(judging, judging.own(self.data))
            self._choose(self.judge, progress)

    def solve(self, signals: Array, progress: Progress) -> Array:
        """Return the images of `signals`, ``(frame, detector, time)``."""
        solver, units = self._solved(signals, progress)
        return solver.images * units

    def with_residuals(self, signals: Array, progress: Progress) -> Array:
        """Return the same and what they leave unexplained, ``(2, frame, row, column)``."""
        solver, units = self._solved(signals, progress)
        return solver.with_residuals() * units

    def _solved(self, signals: Array, progress: Progress) -> tuple[Fista, Array]:
        data, units = self.problem.data_of(signals)
        # A sparse array can spare no detector, so once the strength is chosen its stages are run with all.
        early = self.problem if len(self.problem.detectors) <= _SPARSE_ARRAY else self.few
        images = self.start(early, data, part_of(progress, 0, _STAGES_SHARE))
        fidelity = self.problem.fidelity(data)
        prior = self.penalty.prior(fidelity)
        # More detectors average more of the error away.
        share = len(self.few.detectors) / len(self.problem.detectors)
        prior.weight = self.penalty.weight(self._stage) * self._strength * math.sqrt(share)
        solver = Fista(fidelity, prior, images)
        solver.run(self._final_steps, part_of(progress, _STAGES_SHARE, 1))
        return solver, units

    def start(self, problem: LeastSquares, data: Array, progress: Progress) -> Array:
        """Return the images at the chosen strength, by the detectors of a `problem`, of the `data` of all."""
        if problem is self.few and self.judge and _is_same(data, self.data):
            return self.judged
        fidelity = problem.fidelity(problem.own(data))
        *_, images = stages(self.penalty, fidelity, self._stage + 1, self._stage_steps, progress)
        return images

    def back_projection(self) -> Array:
        """Return that of the frame by the `few`, with the band undone as far as the noise allows."""
        return self.few.operator.adjoint(self.few.weights(self.few.own(self.data)))

    def _choose(self, judge: HeldOut, progress: Progress) -> None:
        fidelity = self.few.fidelity(self.few.own(self.data))
        least = math.inf
        for stage, image in enumerate(stages(self.penalty, fidelity, _STAGES, self._stage_steps, progress)):
            residual = judge.residual(image)
            if residual > _TOLERANCE * least:
                break
            least = min(least, residual)
            self._stage = stage
            self.judged = image


def _is_same(data: Array, other: Array) -> bool:
    """Tell whether two sets of data are the very same numbers."""
    return data.shape == other.shape and bool((data == other).all())
