"""Default correction of a scan in focus: calibrate, refine, judge on held-out detectors, end on the data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from typing_extensions import override

from ..calibration.transducer_estimate import Estimation, before_cleaning, needs_estimate
from ..core.arrays import Array
from ..core.choices import Device
from ..core.grid import Grid
from ..core.image import Image
from ..core.progress import Progress, part_of
from ..core.report import LEARNED, Report
from ..core.scan import Scan
from ..learning.inference.refining import RefiningModel, RefiningSolver
from ..reconstruction.field_of_view import checked_grid
from ..reconstruction.iterative.cross_validated import CrossValidatedSolver
from ..reconstruction.iterative.model_based import ModelBased, ModelBasedOptions
from .reconstruction import image_by, reconstruct
from .verdict import HeldOutScores, judged

# Where each stage of settling ends, and what all take, in further frames' worth of time. For the progress.
_ESTIMATED = 0.45
_STARTED = 0.65
_JUDGED = 0.75
_SETTLING = 3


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
    def image(self, progress: Progress | None) -> Image:
        assert self.solve
        assert self.report
        image, residual = map(self.image_of, self.solved(self.solve, part_of(progress, 0, 1), 2))
        return replace(image, report=replace(self.report, residual=replace(residual)))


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
        settled = _SETTLING / (_SETTLING + (0.2 if is_single else 1 if self.lazy else self.scan.frames))
        settling = part_of(progress, 0, settled)
        rest = part_of(progress, settled, 1)
        if not self.lazy:
            checked_grid(self.scan, self.grid)
        scan, doubts = self._calibrated(part_of(settling, 0, _ESTIMATED))
        is_estimated = scan is not self.scan
        job = _Fit(scan, self.grid, ModelBasedOptions(), self.device)
        job.settle(part_of(settling, _ESTIMATED, _STARTED))
        physical = job.solver
        assert isinstance(physical, CrossValidatedSolver)
        learned = RefiningSolver(self.model, physical, job.acquisition, is_estimated=is_estimated)
        trial = learned.trial(part_of(settling, _STARTED, _JUDGED))
        report = replace(report, doubts=(*report.doubts, *doubts))
        report = judged(report, HeldOutScores.of(physical, trial), check=self.check)

        if report.method == "auto":
            image = reconstruct(self.scan, grid=self.grid, lazy=self.lazy, device=self.device, progress=rest)
            return replace(image, report=report)
        transducer = scan.transducer if is_estimated else None
        if report.method == LEARNED:
            learned.settle(part_of(settling, _JUDGED, 1))
            job.solve = partial(learned.solve, is_settled=is_single)
            transducer = transducer and learned.refit.applied_to(transducer)
        else:
            job.solve = physical.with_residuals
        job.report = replace(report, transducer=transducer and before_cleaning(transducer, scan))
        return image_by(job, self.lazy, rest)

    def _calibrated(self, progress: Progress) -> tuple[Scan, tuple[str, ...]]:
        """Return the scan with its transducer, and any doubts of an estimate."""
        if not needs_estimate(self.scan):
            return self.scan, ()
        estimation = Estimation(self.scan, self.device, progress)
        transducer = estimation.blind()
        return self.scan.restated(transducer=transducer), estimation.doubts
