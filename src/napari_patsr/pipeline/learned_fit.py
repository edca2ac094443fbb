"""Default correction of a scan in focus: calibrate, refine, judge on held-out detectors, end on the data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from typing_extensions import override

from ..calibration.transducer_estimate import DOUBTFUL_POLARITY, Estimation, before_cleaning, needs_estimate
from ..core.arrays import Array
from ..core.choices import Device
from ..core.grid import Grid
from ..core.image import Image
from ..core.progress import Progress, part_of
from ..core.report import LEARNED, Report
from ..core.scan import Scan
from ..core.transducer import Transducer
from ..learning.inference.model import working_grid
from ..learning.inference.refining import RefiningModel, RefiningSolver
from ..reconstruction.field_of_view import checked_grid
from ..reconstruction.iterative.cross_validated import CrossValidatedSolver
from ..reconstruction.iterative.model_based import ModelBased, ModelBasedOptions
from .reconstruction import image_by, reconstruct
from .verdict import HeldOutScores, judged

# For the progress. Settling and ending on the data take as long as so many further frames; and the stages of
# settling end here.
_SETTLING = 3
_ENDING = 0.2
_ESTIMATED = 0.45
_TRIED = 0.75
_RETRIED = 0.8
_START_SHARE = 0.65  # of a trial


@dataclass(eq=False)
class _Fit(ModelBased):
    """A model-based job that is given what to `solve` with, and a `report`, which gets the residual."""

    solve: Callable[[Array, Progress], Array] | None = field(default=None, repr=False)
    report: Report | None = None

    @property
    @override
    def _is_exact(self) -> bool:
        return False  # the network knows only the convolution operator

    @override
    def _working_grid(self) -> Grid:
        grid = super()._working_grid()
        return working_grid(*grid.shape, grid.pixel_size, grid.center)

    @override
    def image(self, progress: Progress | None) -> Image:
        assert self.solve
        assert self.report
        image, residual = map(self.image_of, self.solved(self.solve, part_of(progress, 0, 1), 2))
        return replace(image, report=replace(self.report, residual=replace(residual)))


class _Trial(NamedTuple):
    """A calibrated `job`, a `solver` after its first steps, and how those did on the held-out detectors."""

    job: _Fit
    solver: RefiningSolver
    scores: HeldOutScores | None


@dataclass(frozen=True)
class LearnedFit:
    """The work of a `model` on a clean `scan` that is in focus."""

    model: RefiningModel
    scan: Scan
    grid: Grid
    check: bool
    lazy: bool
    device: Device

    def image(self, report: Report, progress: Progress) -> Image:
        """Return the image, with the `report` of what refocusing found brought up to date."""
        is_single = self.scan.frames == 1
        frames = _ENDING if is_single else 1 if self.lazy else self.scan.frames
        settled = _SETTLING / (_SETTLING + frames)
        settling = part_of(progress, 0, settled)
        rest = part_of(progress, settled, 1)
        if not self.lazy:
            checked_grid(self.scan, self.grid)
        (job, solver, scores), doubts = self._best_trial(settling)
        report = judged(replace(report, doubts=(*report.doubts, *doubts)), scores, check=self.check)
        if report.method == "auto":
            image = reconstruct(self.scan, grid=self.grid, lazy=self.lazy, device=self.device, progress=rest)
            return replace(image, report=report)

        estimate = None if job.scan is self.scan else job.scan.transducer
        if report.method == LEARNED:
            solver.settle(part_of(settling, _RETRIED, 1))
            job.solve = partial(solver.solve, is_settled=is_single)
            estimate = estimate and solver.refit.applied_to(estimate)
        else:
            job.solve = solver.physical.with_residuals
        job.report = replace(report, transducer=estimate and before_cleaning(estimate, job.scan))
        return image_by(job, self.lazy, rest)

    def _best_trial(self, progress: Progress) -> tuple[_Trial, tuple[str, ...]]:
        """Return the trial with the stated or the estimated response, and any doubts of an estimate.

        Where the estimate is unsure of the polarity, or fits the scan poorly, the held-out detectors choose.
        """
        trying = part_of(progress, _ESTIMATED, _TRIED)
        if not needs_estimate(self.scan):
            return self._trial(self.scan, trying), ()
        estimation = Estimation(self.scan, self.device, part_of(progress, 0, _ESTIMATED))
        transducer = estimation.blind()
        trial = self._trial(self.scan.restated(transducer=transducer), trying)
        if trial.scores is None or (estimation.is_trusted and not estimation.doubts):
            return trial, estimation.doubts
        inverted = self.scan.restated(transducer=_inverted(transducer))
        other = self._trial(inverted, part_of(progress, _TRIED, _RETRIED))
        assert other.scores
        is_inverted = other.scores.learned < trial.scores.learned
        is_open = (is_inverted or estimation.doubts) and not trial.scores.tells_apart(other.scores)
        return other if is_inverted else trial, (DOUBTFUL_POLARITY,) if is_open else ()

    def _trial(self, scan: Scan, progress: Progress) -> _Trial:
        job = _Fit(scan, self.grid, ModelBasedOptions(), self.device)
        job.settle(part_of(progress, 0, _START_SHARE))
        physical = job.solver
        assert isinstance(physical, CrossValidatedSolver)
        solver = RefiningSolver(self.model, physical, job.acquisition, is_estimated=scan is not self.scan)
        image = solver.trial(part_of(progress, _START_SHARE, 1))
        return _Trial(job, solver, HeldOutScores.of(physical, image))


def _inverted(transducer: Transducer) -> Transducer:
    response = transducer.impulse_response
    assert response
    return replace(transducer, impulse_response=replace(response, values=tuple(-v for v in response.values)))
