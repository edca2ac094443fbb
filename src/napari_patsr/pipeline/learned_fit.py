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
from ..kernels.blas import one_blas_thread
from ..learning.inference.model import working_grid
from ..learning.inference.refining import RefiningModel, RefiningSolver
from ..reconstruction.field_of_view import checked_grid
from ..reconstruction.iterative.cross_validated import CrossValidatedSolver
from ..reconstruction.iterative.model_based import ModelBased, ModelBasedOptions
from .reconstruction import image_by, reconstruct
from .verdict import HeldOutScores, judged

# For the progress. The trial, settling and ending on the data take as long as so many further frames; and the
# stages of the trial end here.
_TRIAL = 2.4
_SETTLING = 0.6
_ENDING = 0.2
_ESTIMATED = 0.55
_TRIED = 0.9
_START_SHARE = 0.65  # of one response's trial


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
        with one_blas_thread():  # a lazy stack's frames come after `correct` has returned
            image, residual = map(self.image_of, self.solved(self.solve, part_of(progress, 0, 1), 2))
        return replace(image, report=replace(self.report, residual=replace(residual)))


class Trial(NamedTuple):
    """A calibrated `job`, a `solver` after its first steps, and how those did on the held-out detectors.

    The `doubts` are of an estimated response.
    """

    job: _Fit
    solver: RefiningSolver
    scores: HeldOutScores | None
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class LearnedFit:
    """The work of a `model` on a clean `scan` that is in focus: first a trial, and from that the image."""

    model: RefiningModel
    scan: Scan
    grid: Grid
    check: bool
    lazy: bool
    device: Device

    @property
    def trial_share(self) -> float:
        """That of the whole time."""
        return _TRIAL / (_TRIAL + _SETTLING + self._further_frames)

    @property
    def _further_frames(self) -> float:
        if self.scan.frames == 1:
            return _ENDING
        return 1 if self.lazy else self.scan.frames

    def image(self, trial: Trial, report: Report, progress: Progress) -> Image:
        """Return the image, with the `report` of what refocusing found brought up to date."""
        job, solver, scores, doubts = trial
        settled = _SETTLING / (_SETTLING + self._further_frames)
        report = judged(replace(report, doubts=(*report.doubts, *doubts)), scores, check=self.check)
        if report.method == "auto":
            image = reconstruct(
                self.scan, grid=self.grid, lazy=self.lazy, device=self.device, progress=progress
            )
            return replace(image, report=report)

        estimate = None if job.scan is self.scan else job.scan.transducer
        if report.method == LEARNED:
            solver.settle(part_of(progress, 0, settled))
            job.solve = partial(solver.solve, is_settled=self.scan.frames == 1)
            estimate = estimate and solver.refit.applied_to(estimate)
        else:
            job.solve = solver.physical.with_residuals
        job.report = replace(report, transducer=estimate and before_cleaning(estimate, job.scan))
        return image_by(job, self.lazy, part_of(progress, settled, 1))

    def trial(self, progress: Progress) -> Trial:
        """Return the trial with the stated or the estimated response.

        Where the estimate is unsure of the polarity, or fits the scan poorly, the held-out detectors choose.
        """
        if not self.lazy:
            checked_grid(self.scan, self.grid)
        trying = part_of(progress, _ESTIMATED, _TRIED)
        if not needs_estimate(self.scan):
            return self._trial(self.scan, trying)
        estimation = Estimation(self.scan, self.device, part_of(progress, 0, _ESTIMATED))
        transducer = estimation.blind()
        trial = self._trial(self.scan.restated(transducer=transducer), trying)
        if trial.scores is None or (estimation.is_trusted and not estimation.doubts):
            return trial._replace(doubts=estimation.doubts)
        inverted = self.scan.restated(transducer=_inverted(transducer))
        other = self._trial(inverted, part_of(progress, _TRIED, 1))
        assert other.scores
        is_inverted = other.scores.learned < trial.scores.learned
        is_open = (is_inverted or estimation.doubts) and not trial.scores.tells_apart(other.scores)
        best = other if is_inverted else trial
        return best._replace(doubts=(DOUBTFUL_POLARITY,) if is_open else ())

    def _trial(self, scan: Scan, progress: Progress) -> Trial:
        job = _Fit(scan, self.grid, ModelBasedOptions(), self.device)
        job.settle(part_of(progress, 0, _START_SHARE))
        physical = job.solver
        assert isinstance(physical, CrossValidatedSolver)
        solver = RefiningSolver(self.model, physical, job.acquisition, is_estimated=scan is not self.scan)
        image = solver.trial(part_of(progress, _START_SHARE, 1))
        return Trial(job, solver, HeldOutScores.of(physical, image))


def _inverted(transducer: Transducer) -> Transducer:
    response = transducer.impulse_response
    assert response
    return replace(transducer, impulse_response=replace(response, values=tuple(-v for v in response.values)))
