"""Default correction of a scan in focus: calibrate, refine, judge on held-out detectors, end on the data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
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
from ..kernels.blas import one_blas_thread
from ..learning.inference.model import working_grid
from ..learning.inference.refining import RefiningModel, RefiningSolver
from ..reconstruction.field_of_view import checked_grid, default_grid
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
_TRIED = 0.8  # of the rest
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

    Those `scores` are on the job's grid; the verdict goes by the `deciding` ones. The `doubts` are of an
    estimated response.
    """

    job: _Fit
    solver: RefiningSolver
    scores: HeldOutScores | None
    deciding: HeldOutScores | None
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
        job, solver, _, deciding, doubts = trial
        settled = _SETTLING / (_SETTLING + self._further_frames)
        report = judged(replace(report, doubts=(*report.doubts, *doubts)), deciding, check=self.check)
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

        Scores shift with the stray sound that a grid takes in. So all but a clear pass is decided on the
        default grid, whatever field is to be shown.
        """
        if not self.lazy:
            checked_grid(self.scan, self.grid)
        trying = part_of(progress, _ESTIMATED, 1)
        if not needs_estimate(self.scan):
            return self._known_polarity(self.scan, trying)
        estimation = Estimation(self.scan, self.device, part_of(progress, 0, _ESTIMATED))
        estimated = self.scan.restated(transducer=estimation.blind())
        if estimation.is_trusted and not estimation.doubts:
            return self._known_polarity(estimated, trying)
        return self._either_polarity(estimated, estimation.doubts, trying)

    @cached_property
    def _default_grid(self) -> Grid:
        return default_grid(self.scan)

    def _known_polarity(self, scan: Scan, progress: Progress) -> Trial:
        trial = self._trial(scan, self.grid, part_of(progress, 0, _TRIED))
        if trial.scores is None or trial.scores.is_clear or not self.check or self.grid == self._default_grid:
            return trial
        deciding = self._trial(scan, self._default_grid, part_of(progress, _TRIED, 1))
        return trial._replace(deciding=deciding.scores)

    def _either_polarity(self, scan: Scan, doubts: tuple[str, ...], progress: Progress) -> Trial:
        """Let the held-out detectors choose between an estimated response and its inverse."""
        first, second, last = (part_of(progress, third / 3, (third + 1) / 3) for third in range(3))
        best = self._trial(scan, self._default_grid, first)
        if scores := best.scores:
            other = self._trial(_inverted(scan), self._default_grid, second)
            assert other.scores
            is_inverted = other.scores.learned < scores.learned
            is_open = (is_inverted or doubts) and not scores.tells_apart(other.scores)
            doubts = (DOUBTFUL_POLARITY,) if is_open else ()
            best = other if is_inverted else best
        shown = best if self.grid == self._default_grid else self._trial(best.job.scan, self.grid, last)
        return shown._replace(deciding=best.scores, doubts=doubts)

    def _trial(self, scan: Scan, grid: Grid, progress: Progress) -> Trial:
        job = _Fit(scan, grid, ModelBasedOptions(), self.device)
        job.settle(part_of(progress, 0, _START_SHARE))
        physical = job.solver
        assert isinstance(physical, CrossValidatedSolver)
        solver = RefiningSolver(self.model, physical, job.acquisition, is_estimated=scan is not self.scan)
        image = solver.trial(part_of(progress, _START_SHARE, 1))
        scores = HeldOutScores.of(physical, image)
        return Trial(job, solver, scores, scores)


def _inverted(scan: Scan) -> Scan:
    response = scan.acquisition.impulse_response
    assert scan.transducer
    assert response
    response = replace(response, values=tuple(-value for value in response.values))
    return scan.restated(transducer=replace(scan.transducer, impulse_response=response))
