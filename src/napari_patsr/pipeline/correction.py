"""Correcting a scan or an image with a trained network."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

from ..calibration.autofocus import autofocus
from ..calibration.cleaning import clean
from ..calibration.manual import calibrate
from ..calibration.sound_speed import retimed, speed_error
from ..core.choices import Device
from ..core.errors import PatsrError, check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.options import Option, Options
from ..core.progress import Progress, ignore, part_of
from ..core.provenance import with_settings
from ..core.report import Report
from ..core.scan import Scan, require_scan
from ..core.stacks import frames_of, lazy_image, representative
from ..io.paths import PathLike
from ..kernels.device import memory_guard
from ..learning.inference.errors import UnsuitableModelError
from ..learning.inference.model import Model
from ..learning.inference.prediction import answer_image, answer_scan
from ..signals.artefacts import typical_frame
from ..signals.spectrum import with_assumed_transducer
from .reconstruction import reconstruct


@dataclass(frozen=True)
class CorrectionOptions(Options):
    """The options of `correct`."""

    model: Annotated[
        str | None,
        Option("Model", "focused, unetc+dunet, dunet, recurrent, dudounet, one you trained, or a folder"),
    ] = None
    refocus: Annotated[
        bool, Option("Refocus first", "Find a ring's radius, or refine a limited view's sound speed")
    ] = True
    check: Annotated[
        bool, Option("Check against the data", "Withhold a prediction that contradicts the scan")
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
    """Correct a scan, or a back-projected image, with a trained network.

    The result's `report` says what it is. With no `model` named, an answer that fails the check gives
    way to the best physical reconstruction, which for a limited view is "tv"; a named model raises instead.

    Parameters
    ----------
    model
        A name from `models`, or a model's folder. By default "recurrent" for a limited view (a line, or
        an arc of 180° or less), "focused" for another scan that is refocused, and otherwise "unetc+dunet".
    grid
        Where to put pixels. By default an image's own grid, or the model's pixels on the scan's field.
    refocus
        Whether to find a ring's radius first, or to refine a limited view's sound speed. Without that,
        this is the papers' methods alone.
    check
        Whether to withhold an answer that contradicts the scan, or comes from a model that does not
        suit it. What the detectors cannot hear cannot be checked.
    lazy
        Whether a scan's frames are to be a Dask array, each corrected when it is asked for. The report is
        then the first frame's, and a later frame that fails the check raises.
    device
        "auto", "cpu" or "cuda".
    progress
        Called with the fraction done.
    """
    if not isinstance(source, Image):
        require_scan(source)
    if grid is not None:
        check_type("grid", grid, Grid)
        grid.require_fit()
    if isinstance(source, Scan) and not source.detectors.has_opposing_views:
        network = Model.named(model or "recurrent")
    else:
        network = Model.named(model or ("focused" if refocus and isinstance(source, Scan) else "unetc+dunet"))
    progress = progress or ignore
    with memory_guard():
        if isinstance(source, Image):
            image = answer_image(source, network, grid or source.grid, device)
        else:
            # A model with a medium knows its rig, and tissue would mislead the search.
            job = _Job(network, grid, refocus and network.medium is None, check, lazy, device, progress)
            image = job.run(source, fall_back=model is None)
    progress(1)
    off = {name: False for name, value in (("refocus", refocus), ("check", check)) if not value}
    return with_settings(
        image, source.settings.then("correct", model=model and str(model), grid=image.grid, **off)
    )


class _Views(NamedTuple):
    """A clean scan in focus and as a network is shown it, with the radius found or why none was."""

    focused: Scan
    shown: Scan
    radius: float | None = None
    trouble: str | None = None


@dataclass(frozen=True)
class _Job:
    """The correction of a scan, with the arguments of `correct`."""

    model: Model
    grid: Grid | None
    refocus: bool
    check: bool
    lazy: bool
    device: Device
    progress: Progress

    def run(self, scan: Scan, *, fall_back: bool) -> Image:
        views = self._views(scan)
        if self.model.limited:  # which is checked against what it is shown
            views = views._replace(shown=(banded := with_assumed_transducer(views.shown)), focused=banded)
        self.progress(0.1)
        try:
            if self.check:
                self._require_fit(views)
            return self._answer(views)
        except UnsuitableModelError as error:
            if not fall_back:
                raise
            report = Report("physical", self.model.name, str(error), radius=views.radius)
        how: dict[str, Any] = {"grid": self.grid, "lazy": self.lazy, "device": self.device}
        how["method"] = "auto" if scan.detectors.has_opposing_views else "tv"
        return replace(
            reconstruct(views.focused, **how, progress=part_of(self.progress, 0.1, 1)), report=report
        )

    def _views(self, scan: Scan) -> _Views:
        trouble = None
        wanted = self.refocus or self.check or scan.phase is None
        if wanted and scan.detectors.has_opposing_views and self.model.medium is None:
            try:
                focus = autofocus(scan, device=self.device)
            except PatsrError as error:
                trouble = str(error) if self.refocus else None
            else:
                if self.refocus:
                    return _Views(focus.scan, focus.scan, focus.radius)
                return _Views(focus.scan, calibrate(focus.scan, detectors=scan.detectors))
        scan = scan if scan.cleaned else clean(scan, device=self.device)
        return _Views(scan, scan, trouble=trouble)

    def _require_fit(self, views: _Views) -> None:
        rig = self.model.card.recipe.rig
        name = self.model.name
        if rig and (incompatibility := rig.incompatibility(views.focused)):
            raise UnsuitableModelError(
                f"The model {name!r} does not suit this scan: {incompatibility}. Train one for the scan."
            )
        if views.trouble:
            raise UnsuitableModelError(views.trouble)

    def _answer(self, views: _Views) -> Image:
        focused, shown, radius, _ = views
        model = self.model
        device = self.device
        grid = self.grid or model.field(shown)
        slip = 0.0
        if model.limited:
            typical = representative(shown, typical_frame(shown))
            if self.refocus and not shown.detectors.has_opposing_views:
                slip = speed_error(typical, model.field(shown), device)
            working = model.limited_grid_for(grid, retimed(typical, slip), device)
        else:
            working = model.grid_for(grid)

        def answer(seen: Scan, sharp: Scan | None, progress: Progress = ignore) -> Image:
            nonlocal model
            seen = retimed(seen, slip)
            image = answer_scan(seen, sharp or seen, model, working, grid, self.check, device, progress)
            assert image.report is not None
            model = replace(model, family=image.report.family)  # one specialist serves a stack
            speed = shown.sound_speed * (1 + slip) if slip else None
            return replace(image, report=replace(image.report, radius=radius, sound_speed=speed))

        if not self.lazy:
            return answer(shown, None if focused is shown else focused, self.progress)
        frame = frames_of(shown)
        in_focus = None if focused is shown else frames_of(focused)
        return lazy_image(shown, lambda index: answer(frame(index), in_focus(index) if in_focus else None))
