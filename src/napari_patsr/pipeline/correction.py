"""Correcting a scan or an image with a trained network."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from ..calibration.autofocus import Focus, autofocus, best_focus
from ..calibration.cleaning import ensure_clean
from ..calibration.manual import calibrate
from ..calibration.sound_speed import retimed
from ..core.choices import Device
from ..core.errors import PatsrError, check_type
from ..core.findings import Findings
from ..core.grid import Grid
from ..core.image import Image
from ..core.options import Option, Options
from ..core.planes import Index
from ..core.progress import Progress, ignore, part_of
from ..core.provenance import with_settings
from ..core.report import Report
from ..core.scan import Scan, require_scan
from ..core.stacks import frames_of, lazy_image
from ..io.paths import PathLike
from ..kernels.blas import one_blas_thread
from ..kernels.device import memory_guard
from ..learning.inference.errors import UnsuitableModelError
from ..learning.inference.model import FocusedScan, Model
from ..learning.inference.prediction import image_from_image, image_from_scan
from ..learning.inference.refining import RefiningModel
from ..learning.inference.registry import load_model
from ..learning.options import as_text
from ..learning.store.catalogue import UNIVERSAL, reference_to
from ..reconstruction.field_of_view import default_grid
from .contested_focus import Contest
from .learned_fit import LearnedFit

_FOCUS_SHARE = 0.1  # of the progress, for cleaning and focusing
_RIGHT_RADIUS = 40e-6  # metres of error, a quarter of the radius paper's pixel: a judgement


@dataclass(frozen=True)
class CorrectionOptions(Options):
    """The options of `correct`."""

    model: Annotated[
        str | None,
        Option("Model", "A shipped one, such as universal or dudounet, one you trained, or a folder"),
    ] = None
    refocus: Annotated[
        bool, Option("Refocus first", "Find the radius, the span, the sound speed or a body from the scan")
    ] = True
    check: Annotated[
        bool, Option("Check against the data", "Give the physical image if that predicts the scan better")
    ] = True


def correct(
    source: Scan | Image,
    *,
    model: PathLike | None = None,
    grid: Grid | None = None,
    refocus: bool = True,
    check: bool = True,
    lazy: bool = False,
    device: Device = "auto",
    progress: Progress | None = None,
) -> Image:
    """Make the best picture of a scan from any rig, or correct a back-projected image.

    By default the scan is focused and calibrated, the model "universal" takes turns with its operator, and a
    last fit ends on the data. If the model-based image or the back-projection predicts held-out detectors
    better, that is the image. A model that was trained from "universal" works alike. Any other named model
    gives its prediction alone, or raises.

    Parameters
    ----------
    source
        A scan, raw or clean, or a ring's delay-and-sum image. Leading axes are kept.
    model
        A name from `models`, or a model's folder. By default "universal"; but "unetc+dunet" for an image,
        or a wrong radius that is not refocused, and "recurrent" for one frame of the ideal probe that it
        knows, if its image explains the data down to the noise.
        The result's settings add a digest to a model of your own, as in ``"my-rig@3f2a9c1d0b7e"``. Given
        like that, a model with other weights is refused.
    grid
        Where to put pixels. By default an image's own grid, or `default_grid`; a prediction alone has the
        model's pixels.
    refocus
        Whether to find first the radius, the span, the sound speed or a body, as far as the scan bears them
        out. A prediction alone gets no body. Without that, the papers' models are their methods alone.
    check
        Whether to withhold a prediction that contradicts the scan, or comes from a model that does not
        suit it. What the detectors did not record cannot be checked.
    lazy
        Whether a scan's frames are to be a Dask array, each corrected when it is asked for. The report is
        then one frame's, and a later prediction alone that fails the check raises.
    device
        "auto", "cpu" or "cuda".
    progress
        Called with the fraction done. An exception raised in it stops the work.

    Returns
    -------
    Image
        Of shape ``(..., row, column)``. Its `report` tells which method made it, what was calibrated and
        how it fared in the check, and has a `residual` image of what is left unexplained.

    References
    ----------
    The scanning-radius paper (doi:10.1364/BOE.501277), for "dunet" and "unetc+dunet". The limited-view
    paper (Zhang, Lan, Yang, Guo, Gao and Gao), for "dudounet" and "dudounet-probe". docs/citing.md has both.

    Examples
    --------
    >>> truth = pat.phantom("vasculature", 77)
    >>> scan = pat.simulate(truth, transducer=pat.Transducer(2.25e6), snr=45, seed=0)
    >>> image = pat.correct(pat.calibrate(scan, radius=48e-3), grid=truth.grid)
    >>> image.report.verdict, pat.compare(image, truth).correlation > 0.97
    ('consistent', True)
    """
    options = CorrectionOptions.checked(model=as_text(model), refocus=refocus, check=check)
    if not isinstance(source, Image):
        require_scan(source)
    if grid is not None:
        check_type("grid", grid, Grid)
        grid.require_fit()
    loaded = load_model(model or _default_model(source, options))
    recorded = options.arguments() | {"model": reference_to(model) if model else None}
    progress = progress or ignore
    with memory_guard():
        if isinstance(source, Image):
            if isinstance(loaded, RefiningModel):
                raise loaded.needs_scan()
            image = image_from_image(loaded, source.linear(), grid or source.grid, device)
            findings = source.findings
        else:
            image, findings = _ScanCorrection(loaded, grid, options, lazy, device, progress).run(source)
    progress(1)
    record = source.settings.then("correct", model=recorded.pop("model"), grid=image.grid, **recorded)
    assert image.report is not None
    image = replace(image, report=replace(image.report, findings=findings))
    return with_settings(image, replace(record, findings=findings))


def _default_model(source: Scan | Image, options: CorrectionOptions) -> str:
    if isinstance(source, Image):
        return "unetc+dunet"
    if not source.detectors.has_opposing_views:
        return "recurrent" if source.frames == 1 else UNIVERSAL  # which alone keeps frames in proportion
    return UNIVERSAL if options.refocus else "unetc+dunet"


class _Focus(NamedTuple):
    """A clean scan, with what refocusing found or why it found nothing.

    Where a search can be misled, there is a `contest` with the scan as it was stated.
    """

    scan: FocusedScan
    radius: float | None = None
    sound_speed: float | None = None
    body_speed: float | None = None
    span: float | None = None
    doubts: tuple[str, ...] = ()
    failure: str | None = None
    contest: Contest | None = None

    @property
    def confirms_radius(self) -> bool:
        """Whether a search that was not to move the radius found it right."""
        given, found = (scan.detectors.circle for scan in self.scan)
        if self.scan.given is self.scan.in_focus or given is None or found is None:
            return False
        return abs(given.radius - found.radius) < _RIGHT_RADIUS

    def refocused(self) -> "_Focus":
        """Return the same with any radius that was found, though it was not to be moved."""
        given, in_focus = self.scan
        circle = in_focus.detectors.circle
        if given is in_focus or circle is None:
            return self
        return self._replace(scan=FocusedScan(in_focus, in_focus), radius=circle.radius)

    def told_in(self, report: Report) -> Report:
        found = {
            name: getattr(self, name) for name in ("radius", "sound_speed", "body_speed", "span", "doubts")
        }
        verdict = "doubtful" if self.doubts and report.verdict == "consistent" else report.verdict
        return replace(report, verdict=verdict, **found)


@dataclass(frozen=True)
class _ScanCorrection:
    """The correction of a scan, with the arguments of `correct`."""

    model: Model | RefiningModel
    grid: Grid | None
    options: CorrectionOptions
    lazy: bool
    device: Device
    progress: Progress

    def run(self, scan: Scan) -> tuple[Image, Findings]:
        focus = self._focus(scan)
        findings = focus.scan.given.findings
        findings = replace(findings, no_focus=True) if focus.failure else findings
        self.progress(_FOCUS_SHARE)
        return self._image(focus, part_of(self.progress, _FOCUS_SHARE, 1)), findings

    def _image(self, focus: _Focus, progress: Progress) -> Image:
        if isinstance(self.model, RefiningModel):
            return self._fit(self.model, focus, progress)
        prepared = focus._replace(scan=self.model.prepared(focus.scan, self.device))
        incompatibility = self._incompatibility(self.model, prepared)
        if self.options.model:
            if incompatibility:
                raise UnsuitableModelError(incompatibility)
            return self._predict(self.model, prepared, progress)
        if not incompatibility and not focus.confirms_radius:
            try:
                return self._predict(self.model, prepared, progress)
            except UnsuitableModelError:
                focus = focus.refocused()
        universal = load_model(UNIVERSAL)
        assert isinstance(universal, RefiningModel)
        return self._fit(universal, focus, progress)

    @one_blas_thread()
    def _fit(self, model: RefiningModel, focus: _Focus, progress: Progress) -> Image:
        fit = self._learned_fit(model, focus.scan.given)
        tried = fit.trial_share
        contest = focus.contest
        halfway = tried / 2 if contest else tried
        trial = fit.trial(part_of(progress, 0, halfway))
        if contest and trial.scores and trial.deciding and contest.is_needed(trial.deciding):
            stated = ensure_clean(contest.stated, device=self.device)
            rival_fit = self._learned_fit(model, stated)
            rival = rival_fit.trial(part_of(progress, halfway, tried))
            assert rival.scores
            doubts = focus.doubts + contest.doubts_after(rival.scores, trial.scores)
            if contest.stated_wins(rival.scores, trial.scores):
                fit = rival_fit
                trial = rival
                focus = _Focus(FocusedScan(stated, stated))
            else:
                focus = focus._replace(doubts=doubts)
        return fit.image(trial, focus.told_in(Report("unchecked", model.name)), part_of(progress, tried, 1))

    def _learned_fit(self, model: RefiningModel, scan: Scan) -> LearnedFit:
        grid = self.grid or default_grid(scan)
        return LearnedFit(model, scan, grid, self.options.check, self.lazy, self.device)

    @one_blas_thread()
    def _focus(self, scan: Scan) -> _Focus:
        refocus = self.options.refocus
        failure = None
        try:
            found = self._search(scan)
        except PatsrError as error:
            found = None
            failure = str(error) if refocus else None
        if found is None:
            scan = ensure_clean(scan, device=self.device)
            return _Focus(FocusedScan(scan, scan), failure=failure)
        if not refocus:
            return _Focus(FocusedScan(calibrate(found.scan, detectors=scan.detectors), found.scan))
        speed = None if found.sound_speed == scan.sound_speed else found.sound_speed
        radius = None if speed else found.radius
        return _Focus(
            FocusedScan(found.scan, found.scan),
            radius,
            speed,
            found.body_speed,
            found.span,
            found.doubts,
            contest=Contest.of(found, scan),
        )

    def _search(self, scan: Scan) -> Focus | None:
        options = self.options
        # A model with a medium knows its rig, and tissue would mislead the search.
        if self.model.medium or scan.medium:
            return None
        if isinstance(self.model, RefiningModel) or (options.refocus and not options.model):
            return best_focus(scan, self.device) if options.refocus else None
        # Another named model is to predict, which it cannot through a medium.
        if scan.detectors.has_opposing_views and (options.refocus or options.check or scan.phase is None):
            return autofocus(scan, solve=None if options.refocus else "radius", device=self.device)
        return None

    def _incompatibility(self, model: Model, focus: _Focus) -> str | None:
        if focus.scan.given.medium and not model.medium:
            return f"The model {model.name!r} knows only one sound speed."
        if self.options.model and not self.options.check:
            return None
        if incompatibility := model.incompatibility(focus.scan.in_focus):
            return (
                f"The model {model.name!r} does not suit this scan: {incompatibility}. "
                "Leave the model out, or train one for the scan."
            )
        return focus.failure

    def _predict(self, model: Model, focus: _Focus, progress: Progress) -> Image:
        given, in_focus = focus.scan
        grid = self.grid or model.default_grid(given)
        refocus = self.options.refocus and model.medium is None
        plan = model.plan(given, grid, self.device, refocus=refocus)
        if plan.speed_error:
            focus = focus._replace(sound_speed=given.sound_speed * (1 + plan.speed_error))

        def image_of(scan: FocusedScan, progress: Progress) -> Image:
            nonlocal model
            scan = scan.map(lambda one: retimed(one, plan.speed_error))
            image = image_from_scan(
                model,
                scan,
                plan.grid,
                grid,
                check=self.options.check,
                must_explain=not self.options.model,
                device=self.device,
                progress=progress,
            )
            assert image.report is not None
            model = replace(model, family=image.report.family)  # one specialist serves a stack
            return replace(image, report=focus.told_in(image.report))

        if not self.lazy:
            return image_of(focus.scan, progress)
        readers = {scan: frames_of(scan) for scan in (given, in_focus)}

        def image_at(index: Index) -> Image:
            return image_of(focus.scan.map(lambda scan: readers[scan](index)), ignore)

        return lazy_image(given, image_at)
